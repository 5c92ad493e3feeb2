"""Settings shared by the tests and by nbval's runs of the notebooks."""

import os
from pathlib import Path

import pytest

# Unsolved exercises are meant to fail, and output/ holds a reader's own runs.
collect_ignore = ["notebooks/exercises", "notebooks/output"]

os.environ["PYTHONSTARTUP"] = str(Path(__file__).parent / "tests" / "kernel_startup.py")

if "PYTEST_XDIST_WORKER" in os.environ:
    # The workers already fill the cores. Their kernels inherit these settings.
    for threads in (
        "TF_NUM_INTRAOP_THREADS",
        "TF_NUM_INTEROP_THREADS",
        "OMP_NUM_THREADS",
        "OPENBLAS_NUM_THREADS",
    ):
        os.environ.setdefault(threads, "1")
    # XLA ignores those, and spreads each tiny step over all the cores that it may use. That costs
    # more than it gains, so each worker keeps to its own share of them.
    if hasattr(os, "sched_setaffinity"):
        cores = sorted(os.sched_getaffinity(0))
        worker = int(os.environ["PYTEST_XDIST_WORKER"].removeprefix("gw"))
        workers = int(os.environ["PYTEST_XDIST_WORKER_COUNT"])
        os.sched_setaffinity(0, cores[worker % workers :: workers] or cores)


@pytest.hookimpl(tryfirst=True)  # before `-m` selects by marker
def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    for item in items:
        if item.path.suffix == ".ipynb":
            item.add_marker(pytest.mark.slow)
