from pathlib import Path

import nbformat
from nbclient import NotebookClient

TUTORIAL = Path(__file__).parents[1] / "examples" / "galvanometer_tutorial.ipynb"
# What the tutorial's text claims. The data was made with b = 2e-3 and 1 degree of noise.
CLAIMS = """
from pytest import approx

b = fit.params["b"]
assert diagnosis[0].name == "b"
assert abs(b - 2e-3) < 3 * fit.stderr["b"] and fit.rms["theta"] == approx(1, abs=0.1)
assert list(tuning.refused) == ["R", "kt", "K"]
lighter, slower = tuning.choices["J"], tuning.choices["b"]
assert lighter.params["J"] == approx((b + 0.175**2 / 4) ** 2 / (4 * 0.2)) and lighter.params["J"] < 7.4e-4 / 5
assert slower.params["b"] == approx(0.0166748, abs=5e-8)
assert slower.metrics["rise_time"] > 2 * tuning.before["rise_time"] > 2 * lighter.metrics["rise_time"]
assert batch.sensitivities(relative=True).iloc[-1].tolist() == approx([-0.627, -0.627, 0], abs=0.01)
"""


def test_the_tutorial_is_saved_without_outputs():
    notebook = nbformat.read(TUTORIAL, 4)
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in notebook.cells)


def test_the_tutorial_runs_and_its_claims_hold(monkeypatch):
    monkeypatch.delenv("MPLBACKEND", raising=False)
    notebook = nbformat.read(TUTORIAL, 4)
    notebook.cells.append(nbformat.v4.new_code_cell(CLAIMS))
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": TUTORIAL.parent}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert sum("image/png" in output.get("data", {}) for output in outputs) >= 8
