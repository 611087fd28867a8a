"""Every Python block of the manual runs, page by page, and so does each `powervars` command in it."""

import re
import shlex
import shutil
from pathlib import Path

import matplotlib.pyplot as plt
import pytest
from typer.testing import CliRunner

from powervars.cli import app
from powervars.formats.catalogue import reference

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r'^```(python|console|toml title="([\w.]+)")\n(.*?)^```', re.M | re.S)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=lambda page: page.name
)
def test_a_pages_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "examples", "examples")
    names = {"__name__": "__docs__"}
    for kind, file_name, code in BLOCK.findall(page.read_text("utf-8")):
        if file_name:
            Path(file_name).write_text(code, "utf-8")
        elif kind == "python":
            exec(compile(code, page.name, "exec"), names)
        else:
            for command, shown in re.findall(r"^\$ powervars (.*)\n((?:[^$].*\n)*)", code, re.M):
                outcome = CliRunner().invoke(app, shlex.split(command), catch_exceptions=False)
                assert outcome.exit_code == 0, outcome.output
                assert " ".join(shown.split()) in " ".join(outcome.output.split())
    plt.close("all")


def test_the_element_reference_is_current():
    assert (ROOT / "docs" / "elements.md").read_text("utf-8") == reference() + "\n"
