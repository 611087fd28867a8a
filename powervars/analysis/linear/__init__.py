"""Operating points, state space, transfer functions, poles and responses."""
