"""Finds the compiled form of a module that has entry points, and makes whatever is missing of it.

The package ships each as LLVM IR for no particular processor. The first run makes machine code of that, and
keeps it in the user's cache. If the sources have changed, the IR is built again and kept there too. A file's
name holds a hash of all that it was made from, so none is ever out of date, and installations can share them.
"""

import hashlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from elements.core.errors import PowervarsError
from elements.core.files import cache_folder, replacing

if TYPE_CHECKING:
    from powervars.codegen.engine import Code

_ROOT = Path(__file__).parents[2]
SHIPPED = Path(__file__).with_name("ir")
_IMPORT = re.compile(r"\nfrom ((?:powervars|elements)\.[\w.]+) import (\([^)]*|.*)")
_ENTRY = re.compile(r"\n@(?:brief_)?entry_point\n")
_TRANSLATION = "powervars.codegen.translation"
_KEPT_SECONDS = 30 * 86400


def hashed(*parts: str) -> str:
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()[:16]


@cache
def _source(module: str) -> tuple[str, list[str]]:
    """A hash of a module's text, and the modules that it imports. Like Python, this reads it once."""
    file = getattr(sys.modules.get(module), "__file__", None) or f"{_ROOT / module.replace('.', '/')}.py"
    if file.endswith("__init__.py") or not os.path.exists(file):
        file = f"{_ROOT / module.replace('.', '/')}/__init__.py"
    text, imports = Path(file).read_text("utf-8"), []
    for home, names in _IMPORT.findall(text):
        imports.append(home)
        if (folder := _ROOT / home.replace(".", "/")).is_dir():
            imports += [f"{home}.{n}" for n in re.findall(r"\w+", names) if (folder / f"{n}.py").exists()]
    return hashed(text), imports


def _digest_of_sources(module: str) -> str:
    found = [module, _TRANSLATION]
    for each in found:
        found += [name for name in dict.fromkeys(_source(each)[1]) if name not in found]
    return hashed(*(_source(each)[0] for each in sorted(found)))


def _cache() -> Path:
    return cache_folder() / "steppers"


def _read(path: Path) -> bytes | None:
    """The compression has a checksum, so a damaged file counts as missing."""
    with suppress(OSError, zlib.error):
        return zlib.decompress(path.read_bytes())
    return None


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as scratch:
        scratch.write_bytes(zlib.compress(content))


def _keep(name: str, content: bytes) -> None:
    """Cache it if the folder can be written, and clear out what is old."""
    with suppress(OSError, PowervarsError):
        _write(_cache() / name, content)
        for path in _cache().glob("*.z"):
            if path.stat().st_mtime < time.time() - _KEPT_SECONDS:
                path.unlink()


def kept_code(stem: str, text: Callable[[], str], effort: int) -> "Code":
    """From the cache, or else compiled and put there. `stem` has a hash of whatever the text depends on."""
    from powervars.codegen import engine

    name = f"{stem}-{hashed(engine.description())}.o.z"
    if not (compiled := _read(_cache() / name)):
        _keep(name, compiled := engine.object_file(text(), effort))
    return engine.Code(compiled)


class CompilationUnit:
    """The entry points of one module, with all that they call."""

    def __init__(self, module: str) -> None:
        self.module, self.stem = module, f"{module}-{_digest_of_sources(module)}"
        self._built: str | None = None

    def _ir_name(self) -> str:
        from llvmlite import __version__

        return f"{self.stem}-{__version__}.ll.z"

    def _stored(self) -> Iterator[str]:
        """IR from this version of llvmlite, and then any that was shipped for another."""
        paths = [SHIPPED / self._ir_name(), _cache() / self._ir_name(), *SHIPPED.glob(f"{self.stem}-*")]
        return (content.decode() for content in map(_read, paths) if content)

    def _found(self) -> str | None:
        from powervars.codegen.engine import is_valid

        return self._built or next(filter(is_valid, self._stored()), None)

    def ir(self) -> str:
        if not (text := self._found()):
            build([self])
        return text or str(self._built)

    @cached_property
    def code(self) -> "Code":
        return kept_code(self.stem, self.ir, effort=2)


unit_of = cache(CompilationUnit)


def build(units: Sequence[CompilationUnit]) -> None:
    """Translate those that have no IR. numba runs in another process, where its settings are ours alone."""
    if not (missing := [unit for unit in units if not unit._found()]):
        return
    print("powervars: compiling the solver, once for this version of it...", file=sys.stderr)
    environment = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    environment |= {"NUMBA_OPT": "0", "PYTHONPATH": os.pathsep.join([str(_ROOT), *map(str, sys.path)])}
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-P", "-m", _TRANSLATION, folder, *(unit.module for unit in missing)]
        done = subprocess.run(command, env=environment, capture_output=True, text=True, errors="replace")
        if done.returncode:
            raise PowervarsError(f"The solver could not be compiled. numba said:\n{done.stderr[-6000:]}")
        for unit in missing:
            if not (path := Path(folder, unit.stem)).exists():
                raise PowervarsError("powervars has changed on disk since it was imported. Restart Python.")
            unit._built = path.read_text("utf-8")
            _keep(unit._ir_name(), unit._built.encode())


def all_units() -> list[CompilationUnit]:
    paths = [
        path for path in sorted(_ROOT.glob("powervars/**/*.py")) if _ENTRY.search(path.read_text("utf-8"))
    ]
    return [unit_of(".".join(path.relative_to(_ROOT).with_suffix("").parts)) for path in paths]


def ship(folder: Path) -> None:
    """Make a folder that holds the IR of every unit, and nothing else."""
    build(units := all_units())
    texts = {unit._ir_name(): unit.ir() for unit in units}
    shutil.rmtree(folder, ignore_errors=True)
    for name, text in texts.items():
        _write(folder / name, text.encode())
