import numpy as np
from scipy.integrate import solve_ivp


def rates(t: float, x: np.ndarray) -> list[float]:
    current = (3 * np.sin(880 * np.pi * t) - x[0] - x[1]) / 2200
    return [current / 4.7e-7, (current - 2e-12 * np.sinh(x[1] / 0.025)) / 2e-10]


found = solve_ivp(rates, (0, 0.02), [0, 0], "LSODA", np.linspace(0, 0.02, 1001), rtol=1e-7, atol=1e-9)
print(found.y[1, -1])
