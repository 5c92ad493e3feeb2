"""Whole-process time and peak memory, on Linux or macOS."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

NOTEBOOKS = Path(__file__).resolve().parent.parent / "notebooks"


def measure(command: Sequence[object]) -> dict[str, float]:
    """Run a command. The memory is that of its largest process, such as a notebook's kernel."""
    with tempfile.TemporaryFile("w+") as log:
        started = time.perf_counter()
        process = subprocess.Popen([str(part) for part in command], stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        log.seek(0)
        if status:
            sys.exit(log.read()[-4000:])
    return {"seconds": seconds, "GB": usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)}


def measure_notebook(name: str, output_dir: Path, **parameters: object) -> dict[str, float]:
    """Run a job notebook with papermill, as a user would."""
    output_dir.mkdir(parents=True, exist_ok=True)
    given = {"output_dir": output_dir, **parameters}
    options = [part for key, value in given.items() for part in ("-p", key, value)]
    files = [NOTEBOOKS / f"{name}.ipynb", output_dir / "run.ipynb"]
    return measure([sys.executable, "-m", "papermill", *files, *options])
