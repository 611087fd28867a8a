"""The text that ngspice's `wrdata` and `print` write. In both, a complex value is two numbers."""

import re
from dataclasses import replace

import numpy as np

from elements.core.errors import PowervarsError
from powervars.formats.data.block import Column, ColumnBlock, check_runs, check_shape
from powervars.formats.data.cells import LINE_END
from powervars.formats.data.delimited import read_delimited
from powervars.formats.data.labels import ColumnLabel
from powervars.formats.data.options import Reading

# A space or a sign comes before each number, and a space after it.
WRDATA = re.compile(
    r"(?P<headings> (?:time|frequency|[a-z]++-sweep) [^\r\n]*+[\r\n]++)?"
    r"(?P<row>(?:[ -]\d\.\d++e[-+]\d++ )++) *+[\r\n]"
)
_PAGE = re.compile(r"\nIndex {3}\S[^\r\n]*+\r?\n-{20,}+\r?\n0\t")


def read_wrdata(text: str, head: re.Match[str], options: Reading, wants_runs: bool) -> list[ColumnBlock]:
    """Each vector may follow a copy of the axis. A complex one has its heading twice: real, imaginary."""
    if head["headings"]:
        return [_joined(block) for block in read_delimited(text, options, wants_runs)]
    if options.names or options.gives_time or options.axis is not None:
        return read_delimited(text, options, wants_runs)
    pair = " For one complex vector of .ac, pass names=['f', 'real', 'imag']."
    raise PowervarsError(
        "it is laid out as ngspice's wrdata writes, and has no headings to say which analysis it holds. Put "
        "`set wr_vecnames` before wrdata. Or pass time=0 for .tran, or axis=0 for .dc."
        + (pair if len(head["row"].split()) == 3 else "")
    )


def _joined(block: ColumnBlock) -> ColumnBlock:
    if block.fault:
        return block
    axis, *others = block.columns
    columns = [axis]
    previous = None
    for column in others:
        if column.label == axis.label and column.values.equals(axis.values):
            previous = None
        elif previous and column.label == previous.label and axis.label.name == "frequency":
            columns[-1], previous = Column(column.label, previous.values + 1j * column.values), None
        else:
            columns.append(previous := column)
    return replace(block, columns=columns)


def is_listing(text: str) -> bool:
    return bool(_PAGE.search("\n" + text[:100_000]))


def _number(real: str, imaginary: str | None = None) -> float | complex:
    return float(real) if imaginary is None else complex(float(real), float(imaginary))


def read_listing(text: str) -> list[ColumnBlock]:
    """A block for each analysis. `print` repeats the headings on each page, and puts the vectors that do not
    fit the width in further tables, each with the axis.
    """
    tables: list[tuple[list[str], list[list[float | complex]]]] = []
    names: list[str] = []
    for number, line in enumerate(LINE_END.split(text), 1):
        if line.startswith("Index "):
            names = line.split()[1:]
        elif names and re.match(r"\d++\t", line):
            index, *cells = re.sub(r",\s*+", ",", line).split()
            if index == "0":
                check_runs(len(tables) + 1)
                tables.append((names, []))
            try:
                row = [_number(*cell.split(",", 1)) for cell in cells]
            except ValueError:
                row = []
            if not tables or (int(index[:12]), len(row)) != (len(tables[-1][1]), len(tables[-1][0])):
                raise PowervarsError(f"line {number} is not the next row of ngspice's table. Print it again.")
            tables[-1][1].append(row)
    blocks: list[ColumnBlock] = []
    for names, rows in tables:
        check_shape(len(rows), len(names))
        axis, *others = (
            Column.of_array(ColumnLabel(name), np.array(values)) for name, values in zip(names, zip(*rows))
        )
        if axis.label.name == "frequency":  # some versions print it as complex
            axis = Column.of_array(axis.label, axis.values.to_numpy().real)
        last = blocks[-1].columns if blocks else []
        is_new = not {column.label.name for column in last} & set(names[1:])
        if last and is_new and last[0].label == axis.label and last[0].values.equals(axis.values):
            last += others
        else:
            blocks.append(ColumnBlock([axis, *others]))
    return blocks
