"""Questions about a model: linear analysis, comparison with data, fits and sweeps."""
