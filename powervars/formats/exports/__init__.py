"""A model for other tools: a Python script, a Modelica model or an FMU."""

from os import PathLike
from pathlib import Path

from elements.core.errors import PowervarsError
from powervars.formats.exports.fmu import write_fmu
from powervars.formats.exports.modelica import write_modelica
from powervars.formats.exports.program import program_of
from powervars.formats.exports.script import write_script
from powervars.solve.model import CompiledModel

_WRITERS = {".py": write_script, ".mo": write_modelica, ".fmu": write_fmu}


def export(compiled: CompiledModel, path: str | PathLike[str]) -> None:
    """Write the format that the ending of `path` names."""
    ending = Path(path).suffix.lower() if isinstance(path, str | PathLike) else ""
    if ending not in _WRITERS:
        raise PowervarsError(
            f"Cannot tell what to export from the name {str(path)!r}. "
            "End it in .py for a Python script, .mo for a Modelica model or .fmu for an FMU."
        )
    _WRITERS[ending](program_of(compiled), Path(path))
