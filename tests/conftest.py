import os
from pathlib import Path

import pytest

os.environ.setdefault("MPLBACKEND", "Agg")
# Test workers share the cores, and BLAS threads would only wait on each other.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@pytest.fixture
def reference_data():
    """The folder of other people's files, which are not part of the project."""
    folder = os.environ.get("POWERVARS_REFERENCE_DATA")
    if not folder:
        pytest.skip("POWERVARS_REFERENCE_DATA is not set")
    return Path(folder)


@pytest.fixture
def galvo():
    import galvanometer

    return galvanometer.build()
