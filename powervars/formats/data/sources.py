"""Which format a file is in, as its first bytes tell."""

import re
import warnings
from dataclasses import replace
from pathlib import Path

from elements.core.errors import PowervarsError
from powervars.formats.data import labview, matlab, ngspice, rawfile, touchstone
from powervars.formats.data.block import ColumnBlock
from powervars.formats.data.cells import LINE_END, is_number
from powervars.formats.data.delimited import read_delimited
from powervars.formats.data.options import Reading
from powervars.formats.data.vectors import without_vectors
from powervars.formats.data.workbook import MAX_BYTES, ZIP_SIGNATURE, read_sheet
from powervars.formats.text import decode, read_bytes

_COLOUR_CODE = re.compile(rb"\x1b\[[\d;]*+[mK]")  # a terminal's
_BANNER = re.compile(r"^[=~]++ PuTTY log [^\r\n]*+")
# Keysight's network analysers put these lines round each table.
_BEGIN, _END = re.compile(r"\nBEGIN \w++(?=\s)"), re.compile(r"\nEND(?![^\r\n])")
_BUOY_GAP = re.compile(r"(?<= )MM(?=\s|$)(?! +DD)")  # as the National Data Buoy Center writes one


def read_blocks(path: Path, options: Reading, wants_runs: bool) -> list[ColumnBlock]:
    content = read_bytes(path, MAX_BYTES)
    is_workbook = content.startswith(ZIP_SIGNATURE)
    if options.sheet is not None and not is_workbook:
        raise PowervarsError("it is not an xlsx workbook, so it has no sheets. Leave out sheet=.")
    if matlab.SIGNATURE.match(content):
        return matlab.read_mat(content)
    if encoding := rawfile.header_encoding(content):
        return rawfile.read_raw(content, encoding)
    if not is_workbook and b"\x1b" in content:  # many times faster than the pattern's own search
        content = _COLOUR_CODE.sub(b"", content)
    text = read_sheet(content, options.sheet) if is_workbook else decode(content)
    if is_workbook:  # its cells are divided already
        options = replace(options, separator=options.separator or "\t")
    # A logger that appends may write a byte order mark on each line, and a form feed only ends a page.
    text = text.replace("\ufeff", "").replace("\f", "")
    is_terminal = bool(_BANNER.match(text))
    text = _BANNER.sub("", text, 1) if is_terminal else text
    if not text or text.isspace():
        raise PowervarsError("it is empty. Save or export it again.")
    if text.startswith(labview.SIGNATURE) and not options.skip:
        return [labview.read_lvm(text, options)]
    if (words := touchstone.option_words(text, path.suffix)) is not None and not options.skip:
        return [touchstone.read_touchstone(text, words, path.suffix, options.skip_stray)]
    if (head := ngspice.WRDATA.match(text)) and not options.skip:
        return ngspice.read_wrdata(text, head, options, wants_runs)
    if ngspice.is_listing(text) and not options.skip:
        return ngspice.read_listing(text)
    if _BEGIN.search("\n" + text[:10_000]):
        text = _END.sub("\n", _BEGIN.sub("\n", text))
    if text.startswith("#YY"):
        text = _BUOY_GAP.sub("NaN", text)
    if is_terminal and not options.skip_stray:
        return _read_terminal(text, options, wants_runs)
    return read_delimited(without_vectors(text), options, wants_runs)


def _read_terminal(text: str, options: Reading, wants_runs: bool) -> list[ColumnBlock]:
    """A terminal's log starts and stops within a line, and has the device's messages among its rows."""
    blocks = read_delimited(text, replace(options, skip_stray=True), wants_runs)
    skipped = sorted({line for block in blocks for line in block.skipped})
    rows = [line for block in blocks for column in block.columns[:1] for line in column.values.index]
    lines, first, last = LINE_END.split(text), min(rows, default=0), max(rows, default=0)
    within = (re.split(r"[\s,;]+", lines[line - 1]) for line in skipped if first < line < last)
    if 10 * len(skipped) > len(rows) or any(sum(map(is_number, words)) > 1 for words in within):
        return read_delimited(text, options, wants_runs)  # damaged rows are not passed over unasked
    if skipped:
        warnings.warn(
            f"In this terminal's log, {len(skipped)} line(s) from line {skipped[0]} on are no whole rows. "
            "They are left out, and attrs['skipped'] lists them.",
            stacklevel=2,
        )
    return blocks
