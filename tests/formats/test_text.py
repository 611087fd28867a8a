"""Text reads back from each encoding that the manual names, however little of it is prose."""

import random

import pytest

from powervars.formats.text import decode

WORDS = [
    "t",
    "T (°C)",
    "µs",
    "Kühler",
    "m/s²",
    "±5",
    "–",
    "é",
    "€",
    "0,5",
    "12.25",
    "R1 a 0 4k",
    "\t",
    "\r\n",
]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_text_reads_back(encoding):
    rng = random.Random(7)
    words = WORDS if encoding == "cp1252" else [*WORDS, "θ", "Ω", "−3", "时间"]
    for _ in range(200):
        text = "time,x\n" + " ".join(rng.choices(words, k=rng.randint(1, 30)))
        assert decode(text.encode(encoding)) == text


@pytest.mark.parametrize("text", ["", "t,x\n0,2\n", "R1 a 0 4k\r\n" * 10 + "\x1a", "t x\n\x0c\n0 2\n"])
def test_short_files_and_control_characters(text):
    assert decode(text.encode()) == text
