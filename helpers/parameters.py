"""Checks on a notebook's parameters. Papermill itself only warns of a misspelt one."""

import ast
import difflib
from collections.abc import Collection, Iterable
from typing import Any

from .errors import require

KINDS: dict[str, tuple[tuple[type, ...], str]] = {
    "int": ((int,), "a whole number"),
    "float": ((int, float), "a number"),
    "bool": ((bool,), "True or False"),
}


def check_parameters(namespace: dict[str, Any], **allowed: Collection[Any]) -> None:
    """Stop on a misspelt, mistyped or impossible parameter. Call it with `globals()`.

    The parameters are the annotated names of the cells run so far. Each keyword gives the
    values that one of them may take: `epochs=range(1, 1001), target=["pollution", "pressure"]`.
    """
    declared: dict[str, str] = {}
    passed: list[str] = []
    for cell in namespace.get("In", []):
        try:
            statements = ast.parse(cell).body
        except SyntaxError:  # a reader's typo earlier in the same kernel
            continue
        for line in statements:
            if isinstance(line, ast.AnnAssign):
                declared[ast.unparse(line.target)] = ast.unparse(line.annotation)
            elif isinstance(line, ast.Assign) and cell.startswith("# Parameters\n"):
                passed.append(ast.unparse(line.targets[0]))
    for name in passed:
        require(name in declared, f"There is no parameter {name!r}. {suggest(name, declared)}")
    for name, kind in declared.items():
        if kind in KINDS and name in namespace:
            types, wanted = KINDS[kind]
            value = namespace[name]
            require(type(value) in types, f"{name} must be {wanted}, not {value!r}.")
    for name, values in allowed.items():
        if isinstance(values, range):
            wanted = f"from {values[0]} to {values[-1]}"
        else:
            values = list(values)  # a set or a dict would raise TypeError if asked for a list
            wanted = "one of " + ", ".join(map(repr, values))
        require(namespace[name] in values, f"{name} must be {wanted}, not {namespace[name]!r}.")


def suggest(name: str, choices: Iterable[str]) -> str:
    """A sentence that names the nearest choice, or lists them if none is near."""
    by_lower_case = {str(choice).lower(): str(choice) for choice in choices}
    nearest = difflib.get_close_matches(name.lower(), by_lower_case, n=1)
    if nearest:
        return f"Did you mean {by_lower_case[nearest[0]]!r}?"
    return "Choose from " + ", ".join(map(repr, by_lower_case.values())) + "."


def as_list(value: object) -> list[str]:
    """A list parameter as text items, whether it came as a list, `a,b` or `[a, b]`."""
    if isinstance(value, list | tuple):
        return [str(item) for item in value]
    text = "" if value is None else str(value).strip()
    if text.startswith("[") and text.endswith("]"):  # papermill's -p leaves a list as text
        return [item.strip("'\"") for item in as_list(text[1:-1])]
    return [item.strip() for item in text.split(",") if item.strip()]
