"""Many runs of one model."""
