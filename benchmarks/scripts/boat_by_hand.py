import numpy as np
from scipy.integrate import solve_ivp


def rates(t: float, x: np.ndarray) -> list[float]:
    thrust, pull = 900 * (1 - np.exp(-t / 8)), 150 * x[2] + 60 * x[2] ** 3
    return [(thrust - 35 * x[0] * abs(x[0]) - pull) / 1400, (pull - 12 * x[1] * abs(x[1])) / 220, x[0] - x[1]]


found = solve_ivp(rates, (0, 60), [0, 0, 0], "DOP853", np.linspace(0, 60, 1001), rtol=1e-8, atol=1e-10)
print(found.y[1, -1])
