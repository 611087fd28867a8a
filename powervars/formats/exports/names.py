"""Users' names and units, as other languages spell them."""

import re
import unicodedata
from collections.abc import Collection, Iterable

import sympy as sp

from elements.core.errors import PowervarsError
from elements.core.expressions import parse

LONGEST = 60
_UNIT = re.compile(r"[pnumckMG]?(m|g|s|A|K|mol|rad|Hz|N|Pa|J|W|C|V|F|Ohm|S|Wb|T|H)|deg[CF]?|bar|min|h|l")


def _in_ascii(character: str) -> str:
    if character.isascii() or not character.isalnum():
        return "" if unicodedata.combining(character) else character
    if greek := re.fullmatch(r"GREEK (SMALL|CAPITAL) LETTER (\w+)", unicodedata.name(character, "")):
        word = greek[2].replace("LAMDA", "LAMBDA")
        return word.lower() if greek[1] == "SMALL" else word.title()
    return f"u{ord(character):04x}"


def _plain(name: str) -> str:
    text = "".join(map(_in_ascii, unicodedata.normalize("NFKD", name)))
    primes = len(text) - len(text.rstrip("'"))  # No language allows them, so x' is spelt der_x.
    words = ["der"] * primes + re.findall(r"[A-Za-z0-9_]+", text)
    joined = "_".join(words).lstrip("_")[:LONGEST]
    return joined if joined[:1].isalpha() else f"x{joined}"


def identifiers(names: Iterable[str], reserved: Collection[str] = ()) -> dict[str, str]:
    """A different identifier for each name. Legal names stay, and the others are served in order."""
    plain = {name: _plain(name) for name in names}
    chosen = {name: name for name, word in plain.items() if word == name and name not in reserved}
    taken, repeats = {*reserved, *chosen}, dict.fromkeys(plain.values(), 1)
    for name, word in plain.items():
        if name not in chosen:
            candidate = f"{word}_" if word in reserved else word
            while candidate in taken:
                repeats[word] += 1
                candidate = f"{word}_{repeats[word]}"
            chosen[name] = candidate
            taken.add(candidate)
    return chosen


def one_line(text: str) -> str:
    """Text with a space for each line break or control character."""
    return "".join(character if character.isprintable() else " " for character in text)


def standard_unit(unit: str | None) -> str | None:
    """A unit as Modelica and FMI write it, such as N.m/rad, or None if they have no such spelling."""
    try:
        powers = parse(unit.replace("ohm", "Ohm")).as_powers_dict() if unit else {}
    except PowervarsError:
        return None
    powers.pop(sp.S.One, None)
    if not powers or not all(_UNIT.fullmatch(str(b)) and sp.S(p).is_Integer for b, p in powers.items()):
        return None
    above, below = list[str](), list[str]()
    for base, power in powers.items():
        (above if power > 0 else below).append(f"{base}{abs(power) if abs(power) > 1 else ''}")
    divisor = f"/({'.'.join(below)})" if len(below) > 1 else "".join(f"/{word}" for word in below)
    return (".".join(above) or "1") + divisor
