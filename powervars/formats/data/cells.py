"""Lines into cells: the separator, the decimal mark, and what a cell looks like."""

import csv
import re
from collections.abc import Iterable

from powervars.formats.data.advice import CurableError, Cure

Row = list[str]

SEPARATORS = ("\t", ";", "|", ",", " ")
_GAP_WORDS = (
    "",
    "-",
    "--",
    "---",
    "–",
    "—",
    "?",
    "NaN",
    "-NaN",
    "NA",
    "N/A",
    "n.a.",
    "#N/A",
    "<NA>",
    "None",
    "null",
)
GAPS = frozenset(spelling for word in _GAP_WORDS for spelling in (word, word.lower(), word.upper()))
# A spreadsheet's #N/A or #DIV/0! starts a row, not a comment.
COMMENT = re.compile(r"(?<![^\r\n])[ \t]*+(?:#(?!N/A|[A-Z/0]{3,6}[!?])|%|//|```)([^\r\n]*)")
LINE_END = re.compile(r"\r\n?|\n")
UNIT_SUFFIX = r"(?:[^\W\d]|[°%])[^\s,;|]{0,15}"

_DIGITS = r"(?:\d{1,3}(?:[,.'’\xa0\u202f]\d{3})++(?:[.,]\d++)?|\d++(?:\.\d*+|,\d++)?|[.,]\d++)"
_NUMBER = re.compile(rf"(?:[-+−] *+)?(?:{_DIGITS}(?:e[-+−]?\d++)?|inf|infinity|∞)", re.IGNORECASE)
_QUANTITY = re.compile(rf"[-+−]?{_DIGITS}(?:[eE][-+]?\d++)?\s?{UNIT_SUFFIX}")
_DATE = r"(?:\d{1,4}[-/.]\d\d?[-/.]\d{1,4}|\d\d?[- ][a-z]{3,9}[- ]\d{2,4}|[a-z]{3,9} \d\d?,? \d{4})"
_TIME = r"\d{1,6}:\d\d(?::\d\d:\d{3}|(?::\d\d)?(?:[.,]\d++)?)(?:\s?[ap](?:m|\.\s?m\.))?"
_TIME += r"(?:\s?(?:z|utc|gmt|(?:utc|gmt)?[-+]\d\d:?\d\d))?"
# As in file names, which cannot hold a colon: 2019-12-03-09-18-35.
DASHED = r"(\d{4}-\d\d-\d\d)[-_ T](\d\d)-(\d\d)-(\d\d(?:\.\d++)?)"
# ISO 8601 without its marks, as in 20191203T091835, or with another between the date and the time.
COMPACT = r"((?:19|20)\d\d)([01]\d)([0-3]\d)[T_:]([0-2]\d)([0-5]\d)((?:[0-5]\d(?:\.\d++)?)?)Z?"
_CLOCK = re.compile(
    rf"{DASHED}|{COMPACT}|{_DATE}(?:[-T_, ]{{1,3}}{_TIME})?|(?:\d\d/\d\d {{1,2}})?{_TIME}", re.IGNORECASE
)
_REAL = r"[-+]?\d++\.\d++e[-+]\d++"
# LTspice exports a complex number as (-3dB,-45°), or as its real and imaginary parts.
COMPLEX = re.compile(rf"\(([-+\d.e]++)(dB)?,([-+\d.e]++)[^\w\s)]?\)|({_REAL}),({_REAL})")
_PART = r"(?:\d++(?:[.,]\d*+)?|\.\d++)(?:[eE][-+]?\d++)?"
_IMAGINARY = rf"{_PART} ?(?:\*?[ij]|\*I)"
# As MATLAB, COMSOL and Python write one: 3-4i, 3 - 4i, (3-4j) or -4j.
RECTANGULAR = re.compile(
    rf"[(\[]? *+(?:([-+−]?{_PART}) *+(?=[-+−]))?((?:\+?[-−]|\+)? *+{_IMAGINARY}) *+[)\]]?"
)
# The spaces in such a number. In "3 -4i" the space may divide two cells.
_PADDED = re.compile(
    rf"(?<![\w.])(?:[(\[] *+[-+−]?{_PART} *+[-+−] *+{_IMAGINARY} *+[)\]]|{_PART} *+[-+−] ++{_IMAGINARY}\b)"
)
_QUOTED_ROW = re.compile(r'(?m)^"((?:[^"\r\n]|"")*+)"(?=\r?$)')
_WORD = re.compile(r'"([^"]*)"|(\S+)')


def without_padding(text: str) -> str:
    """With each complex number as one word."""
    if not re.search(r"[ijI](?<=[\d.* ].)\b", text[:100_000]):
        return text
    return _PADDED.sub(lambda number: number[0].replace(" ", ""), text)


def without_row_quotes(text: str) -> str:
    """A spreadsheet that took each row for one cell saves it in quotes, and doubles those within."""
    last = text[-20_000:].strip().splitlines()[-3:]
    rows = [found[1] for line in last if (found := _QUOTED_ROW.fullmatch(line))]
    cells = (re.split(r'[,;\t"]+', row) for row in rows if not is_value(row))
    if len(rows) < len(last) or not any(sum(is_value(cell.strip()) for cell in row) > 1 for row in cells):
        return text
    return _QUOTED_ROW.sub(lambda row: row[1].replace('""', '"'), text)


def is_complex(cell: str) -> bool:
    return bool(COMPLEX.fullmatch(cell) or RECTANGULAR.fullmatch(cell))


def cell_at(row: Row, column: int) -> str:
    return row[column] if column < len(row) else ""


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def is_clock(cell: str) -> bool:
    """Whether the cell is a date, a time of day or both."""
    return bool(_CLOCK.fullmatch(cell)) and not is_number(cell)


def is_value(cell: str) -> bool:
    return bool(
        _NUMBER.fullmatch(cell) or _CLOCK.fullmatch(cell) or _QUANTITY.fullmatch(cell) or is_complex(cell)
    )


def is_text(cell: str) -> bool:
    return cell not in GAPS and not is_value(cell)


def split(line: str, separator: str) -> list[str]:
    """The cells of one line. A space as the separator stands for any run of spaces and tabs."""
    if separator == " ":
        return [quoted or bare for quoted, bare in _WORD.findall(line)]
    if '"' not in line or len(line) > csv.field_size_limit():
        return [cell.strip().strip('"') for cell in line.split(separator)]
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]


def find_separator(lines: list[str], decimal: str | None) -> str:
    """The separator that leaves the least text unexplained in the last of these lines."""
    sample = [line for line in lines if re.search(r"\d", line) and not COMMENT.match(line)][-30:]
    sample = [line for line in sample if re.match(r'[\s",;|]*+[-+−.]?\d', line)] or sample

    def unexplained(separator: str) -> int:
        return sum(len(cell) for line in sample for cell in split(line, separator) if is_text(cell))

    def divides(separator: str) -> bool:
        if separator == decimal and not any('"' in line for line in sample):
            return False
        return 2 * sum(len(split(line, separator)) > 1 for line in sample) >= len(sample)

    return min(filter(divides, SEPARATORS), key=unexplained, default="\t")


def find_decimal(cells: Iterable[str]) -> str:
    """The decimal mark of these cells. The comma in 1,250 could mark thousands, so it proves nothing."""
    votes = {".": 0, ",": 0}
    doubtful = {}
    for cell in cells:
        marks = re.findall("[.,]", cell)
        if (
            not marks
            or marks.count(marks[-1]) > 1
            or not (is_number(cell) or _QUANTITY.fullmatch(cell))
            or is_clock(cell)
        ):
            continue
        if re.fullmatch(r"[-+]?[1-9]\d{0,2}[.,]\d{3}", cell):
            doubtful[marks[0]] = cell
        else:
            votes[marks[-1]] += 1
        if votes[marks[-1]] > 100:
            break
    if "," in doubtful and not any(votes.values()):
        raise CurableError(
            f"the comma in {doubtful[',']!r} could mark decimals or thousands.",
            Cure("decimal", ",", "for decimals"),
            Cure("decimal", ".", "for thousands"),
        )
    return max(votes, key=votes.__getitem__)


def is_words(row: Row) -> bool:
    return any(map(is_text, row)) and not any(map(is_value, row))
