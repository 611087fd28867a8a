"""Files in and out: model files, data tables, SPICE and exports."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from powervars.network.network import Network


def read_network(path: str | PathLike[str]) -> "Network":
    """A name that ends in .toml is a model file, and any other a SPICE netlist."""
    from powervars.formats.model_file import read_model
    from powervars.formats.spice.reader import read_netlist

    return read_model(Path(path)) if Path(path).suffix.lower() == ".toml" else read_netlist(path)
