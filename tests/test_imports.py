"""Data flows one way through the helpers, and so do imports."""

import ast
import graphlib
import importlib.util
import subprocess
import sys
from pathlib import Path

import pytest
from notebook_runs import NOTEBOOKS, code_cells_of

ROOT = Path(__file__).resolve().parent.parent

# A shared module imports only those before it. Put a new one after everything that it needs.
ORDER = [
    *["errors", "parameters"],
    *["datasets", "jena", "retail", "panel"],
    *["splits", "scaling", "windows", "samples", "classic"],
    *["seasons", "plan", "holidays", "features", "batches"],
    "scores",  # before the models, because the blend is chosen by its scores
    *["training", "linear", "network", "ensemble", "blend", "intervals"],
    *["candidates", "learning", "forecaster"],
    *["plots", "diagrams"],
    *["fingerprints", "cluster", "trials"],
    "checks",
    "copy_course",
]
# Importing any other module must not cost TensorFlow's start-up.
NEED_TENSORFLOW = {"helpers.training", "helpers.network", "helpers.ensemble"}

MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts): path
    for path in sorted((ROOT / "helpers").rglob("*.py"))
    if path.stem != "__init__"
}
SHARED = [name for name in MODULES if not name.startswith("helpers.job.")]


def imports_in(source, package=None):
    """Every module that the source may import, inside functions too."""
    found = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            found |= {module, *(f"{module}.{alias.name}" for alias in node.names)}
    return found


def helpers_used_by(name):
    found = imports_in(MODULES[name].read_text(encoding="utf-8"), name.rpartition(".")[0])
    return found & {*MODULES, "helpers.job"}


def test_every_form_of_import_is_seen():
    source = "import helpers.a\nfrom . import b\ndef f():\n    from ..c import d"
    assert imports_in(source, "helpers.job") >= {"helpers.a", "helpers.job.b", "helpers.c"}


def test_every_shared_module_has_a_place_in_the_order():
    assert sorted(f"helpers.{name}" for name in ORDER) == sorted(SHARED)


@pytest.mark.parametrize("name", ORDER)
def test_a_shared_module_imports_only_those_before_it_and_never_the_job(name):
    allowed = {f"helpers.{earlier}" for earlier in ORDER[: ORDER.index(name)]}
    assert helpers_used_by(f"helpers.{name}") - allowed == set()


def test_no_modules_import_each_other_in_a_circle():
    graph = graphlib.TopologicalSorter({name: helpers_used_by(name) for name in MODULES})
    assert set(graph.static_order()) >= set(MODULES)  # raises CycleError, naming the circle


def test_only_the_networks_start_tensorflow():
    script = (
        "import importlib, sys\n"
        "for name in sys.argv[1:]:\n"
        "    importlib.import_module(name)\n"
        "    assert not {'tensorflow', 'keras'} & set(sys.modules), f'{name} starts TensorFlow'"
    )
    command = [sys.executable, "-c", script, *sorted(MODULES.keys() - NEED_TENSORFLOW)]
    process = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr


@pytest.mark.parametrize("lesson", ["01_data_preparation", "02_supervised_framing"])
def test_the_first_lessons_come_without_tensorflow(lesson):
    cells = code_cells_of(NOTEBOOKS / f"{lesson}.ipynb")
    found = imports_in("\n".join("".join(cell["source"]) for cell in cells))
    assert "helpers.datasets" in found
    assert found.isdisjoint({"keras", "tensorflow", *NEED_TENSORFLOW})
