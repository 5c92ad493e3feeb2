"""The `lstm-course` command: copy the notebooks to a folder where they can be run and edited."""

import argparse
import shutil
from collections.abc import Sequence
from pathlib import Path

from .datasets import DATA

NOTEBOOKS = DATA.parent / "notebooks"


def course_files(solutions: bool) -> list[Path]:
    """The files to hand out, relative to the notebooks' folder."""
    left_out = {".ipynb_checkpoints", "output"} | (set() if solutions else {"solutions"})
    names = (file.relative_to(NOTEBOOKS) for file in NOTEBOOKS.rglob("*.ipynb"))
    return sorted(name for name in names if left_out.isdisjoint(name.parts))


def copy_if_absent(source: Path, copy: Path) -> bool:
    """Copy a file, unless that would replace someone's work. Says whether it did."""
    if copy.exists() or copy.is_symlink():
        return False
    copy.parent.mkdir(parents=True, exist_ok=True)
    # Renamed into place, because a later run would take half a file for the reader's own.
    partial = copy.with_name(f".{copy.name}.partial")
    shutil.copyfile(source, partial)
    partial.replace(copy)
    return True


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        prog="lstm-course",
        description="Copy the course to FOLDER/notebooks. Files already there are never replaced.",
    )
    parser.add_argument("folder", metavar="FOLDER", type=Path, help="created if it does not exist")
    parser.add_argument("--solutions", action="store_true", help="add the exercises' solutions")
    options = parser.parse_args(arguments)

    folder = options.folder / "notebooks"
    names = course_files(options.solutions)
    try:
        copied = sum(copy_if_absent(NOTEBOOKS / name, folder / name) for name in names)
    except OSError as error:
        parser.exit(1, f"Cannot write to {folder}: {error.strerror}. Choose another folder.\n")
    print(f"Copied {copied} of {len(names)} notebooks to {folder}.")
    if copied < len(names):
        print("The rest were there already and are untouched. Delete one to get a fresh copy.")
    print(f'Open them with: jupyter lab "{folder}"')
