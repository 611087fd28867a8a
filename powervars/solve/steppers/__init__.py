"""Time stepping on a compiled model. Importing this package alone does not import numba."""

FIXED = ("euler", "midpoint", "rk4", "backward_euler", "symplectic_euler", "leapfrog")
SCIPY = ("RK45", "DOP853", "Radau", "BDF", "LSODA")
METHODS = (*FIXED, *SCIPY)
