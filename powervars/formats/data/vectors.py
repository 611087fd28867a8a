"""OpenFOAM writes a vector as (1 2 3), and groups vectors in further brackets."""

import re

_VECTOR = r"\((?:[-+\d.e]++ ){2,8}[-+\d.e]++\)"
_FIRST_ROW = re.compile(rf"(?m)^#([^\n]*+)\n( *+\d[-+\d.e\s(]*?{_VECTOR}[-+\d.e \t()]*+)\r?$")
_COMPONENTS = {1: [""], 3: ["_x", "_y", "_z"], 6: ["_xx", "_xy", "_xz", "_yy", "_yz", "_zz"]}


def without_vectors(text: str) -> str:
    """With a column for each component, and a heading such as forces_pressure_x for each column."""
    if not (text.startswith("#") and (found := _FIRST_ROW.search(text, 0, 100_000))):
        return text
    names = [
        "_".join(filter(None, (stem, part)))
        for stem, parts, word in re.findall(r"([^\s()]*+)\(([^()]*+)\)|([^\s()]++)", found[1])
        for part in (parts or word).replace(",", " ").split()
    ]
    sizes = [len(item.split()) for item in re.findall(rf"{_VECTOR}|[^\s()]++", found[2])]
    if len(names) == len(sizes) and {*sizes} <= _COMPONENTS.keys():
        names = [name + part for name, size in zip(names, sizes) for part in _COMPONENTS[size]]
    if len(names) != sum(sizes):
        names = [*names[:1], *(f"y{number}" for number in range(1, sum(sizes)))]
    rows = text[found.start(2) :].translate(str.maketrans("()\t", "   "))
    return f"{text[: found.start()]}# {' '.join(names)}\n{rows}"
