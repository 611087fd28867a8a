"""Poles in the complex plane."""

from typing import Any

from numpy.typing import NDArray

from powervars.plot.figures import panels


def plot_poles(poles: NDArray[Any], ax: Any = None) -> Any:
    [axes] = panels(1, "poles", ax)
    axes.axhline(0, color="0.4", linewidth=0.8)
    axes.axvline(0, color="0.4", linewidth=0.8)
    axes.plot(poles.real, poles.imag, "x", markersize=9, markeredgewidth=2)
    axes.update_datalim([(0, 0)])
    axes.margins(0.1)
    axes.set(xlabel="real part [1/s]", ylabel="imaginary part [rad/s]")
    return axes
