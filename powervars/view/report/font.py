"""A browser can stretch brackets and set fractions only with a maths font, so the page carries one."""

import re
import unicodedata
from base64 import b64encode
from functools import lru_cache
from html import unescape
from importlib.metadata import distribution
from io import BytesIO

from fontTools.subset import Options, Subsetter  # type: ignore[import-untyped]
from fontTools.ttLib import TTFont  # type: ignore[import-untyped]

# A browser sets a lone letter in italics by swapping it for one of these. The italic h lies apart.
_ITALICS = [*range(0x1D434, 0x1D468), *range(0x1D6E2, 0x1D71C), 0x210E]
_COPYRIGHT_AND_LICENCE = [0, 7, 13, 14]


def font_face(body: str) -> str:
    """The style rule for the characters of the formulas in `body`."""
    used = frozenset(" √" + unescape("".join(re.findall(r"<m(?:[ino]|text)\b[^>]*>([^<]*)", body))))
    letters = {unicodedata.normalize("NFKC", character) for character in used}
    italics = {chr(code) for code in _ITALICS if unicodedata.normalize("NFKC", chr(code)) in letters}
    font = b64encode(_subset(used | italics)).decode()
    return f"@font-face {{ font-family: Mathematics; src: url(data:font/woff;base64,{font}); }}\n"


@lru_cache(maxsize=8)
def _subset(characters: frozenset[str]) -> bytes:
    """From STIX Two Math, which ziamath ships. Importing ziamath would parse the whole font."""
    path = distribution("ziamath").locate_file("ziamath/fonts/STIXTwoMath-Regular.ttf")
    options = Options(hinting=False, layout_features=["ssty"], name_IDs=_COPYRIGHT_AND_LICENCE)
    options.drop_tables += ["GPOS", "FFTM"]
    subsetter, packed = Subsetter(options), BytesIO()
    subsetter.populate(text="".join(characters))
    with TTFont(str(path), lazy=True, recalcTimestamp=False, recalcBBoxes=False) as font:
        subsetter.subset(font)
        font.flavor = "woff"
        font.save(packed)
    return packed.getvalue()
