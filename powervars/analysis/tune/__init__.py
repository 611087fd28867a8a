"""Values that meet a specification."""
