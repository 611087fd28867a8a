"""Files in and out: model files, data tables, SPICE and exports."""
