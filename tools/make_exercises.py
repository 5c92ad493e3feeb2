"""Generate notebooks/exercises from notebooks/solutions, with nbgrader's own preprocessors."""

from pathlib import Path

import nbformat
from nbformat import NotebookNode
from nbgrader import preprocessors

NOTEBOOKS = Path(__file__).resolve().parent.parent / "notebooks"
# nbgrader's own stub raises an error, and its traceback would come before the check's message.
CODE_STUB = {"python": "# YOUR CODE HERE"}


def exercise_from(solution: Path) -> NotebookNode:
    """A solution without its answers, hidden tests and outputs."""
    notebook = nbformat.read(solution, as_version=4)
    for step in (
        preprocessors.CheckCellMetadata(),
        preprocessors.LockCells(),
        preprocessors.ClearSolutions(code_stub=CODE_STUB),
        preprocessors.ClearHiddenTests(),
        preprocessors.ClearOutput(),
    ):
        notebook, _ = step.preprocess(notebook, {})
    return notebook


def main() -> None:
    solutions = sorted(NOTEBOOKS.glob("solutions/*.ipynb"))
    (NOTEBOOKS / "exercises").mkdir(exist_ok=True)
    for solution in solutions:
        nbformat.write(exercise_from(solution), NOTEBOOKS / "exercises" / solution.name)
    print(f"Wrote {len(solutions)} notebooks to notebooks/exercises.")


if __name__ == "__main__":
    main()
