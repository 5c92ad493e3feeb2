"""Settings shared by the tests and by nbval's runs of the notebooks."""

import os

import pytest

# Unsolved exercises are meant to fail, and output/ holds a reader's own runs.
collect_ignore = ["notebooks/exercises", "notebooks/output"]

if "PYTEST_XDIST_WORKER" in os.environ:
    # The workers already fill the cores. Their kernels inherit these settings.
    for threads in (
        "TF_NUM_INTRAOP_THREADS",
        "TF_NUM_INTEROP_THREADS",
        "OMP_NUM_THREADS",
        "OPENBLAS_NUM_THREADS",
    ):
        os.environ.setdefault(threads, "1")


@pytest.hookimpl(tryfirst=True)  # before `-m` selects by marker
def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    for item in items:
        if item.path.suffix == ".ipynb":
            item.add_marker(pytest.mark.slow)
