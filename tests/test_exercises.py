"""The exercises, their checks and their grading. nbval also runs each solution in a kernel."""

import os
import re
import runpy
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

from helpers.checks import ANSWERS, NotYet, check
from helpers.errors import InputError

import nbformat
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from notebook_runs import (
    NOTEBOOKS,
    cells_of,
    code_cells_of,
    complaints_in,
    outputs_of,
    run_papermill,
    text_shown_by,
)

ROOT = NOTEBOOKS.parent
LESSONS = sorted(path.name for path in NOTEBOOKS.glob("[0-9]*.ipynb"))
WRONG_ANSWERS = tomllib.loads((ROOT / "tests/wrong_answers.toml").read_text(encoding="utf-8"))
SOLUTION = re.compile(r"# BEGIN SOLUTION\n(.*?) *# END SOLUTION", re.DOTALL)
HIDDEN = "# BEGIN HIDDEN TESTS"


def sources_in(folder, lesson):
    """The code of each cell, by its nbgrader id if it has one."""
    return {
        cell["metadata"].get("nbgrader", {}).get("grade_id", cell["id"]): "".join(cell["source"])
        for cell in code_cells_of(NOTEBOOKS / folder / lesson)
    }


def lesson_of(exercise):
    return next(lesson for lesson in LESSONS if lesson.startswith(exercise[:2]))


def exercises_in(lesson):
    return re.findall(r'check\(\s*"(.+?)"', "\n".join(sources_in("solutions", lesson).values()))


def slow_with_keras(lesson):
    return [pytest.mark.slow] if "keras" in sources_in("solutions", lesson)["imports"] else []


each_lesson = pytest.mark.parametrize("lesson", LESSONS)


def message_for(exercise, result):
    with pytest.raises(NotYet) as raised:
        check(exercise, result)
    return str(raised.value)


# The notebooks


@pytest.mark.parametrize("folder", ["solutions", "exercises"])
def test_every_lesson_has_a_notebook(folder):
    assert sorted(path.name for path in (NOTEBOOKS / folder).glob("*.ipynb")) == LESSONS


def test_every_check_has_an_answer_and_every_coding_exercise_its_mistakes():
    assert [name for lesson in LESSONS for name in exercises_in(lesson)] == list(ANSWERS)
    solutions = "".join((NOTEBOOKS / "solutions" / n).read_text(encoding="utf-8") for n in LESSONS)
    assert re.findall(r"## (\S+) · Code", solutions) == list(WRONG_ANSWERS)


@each_lesson
def test_exercises_have_not_drifted_from_their_solution(lesson):
    exercise_from = runpy.run_path(ROOT / "tools/make_exercises.py")["exercise_from"]
    stored = nbformat.read(NOTEBOOKS / "exercises" / lesson, as_version=4)
    assert stored == exercise_from(NOTEBOOKS / "solutions" / lesson), "Run `make exercises`."


@each_lesson
def test_exercises_hold_no_answers_hidden_tests_or_outputs(lesson):
    path = NOTEBOOKS / "exercises" / lesson
    shown = {line.strip() for cell in cells_of(path) for line in cell["source"]}
    solved = "\n".join(sources_in("solutions", lesson).values())
    secret = {line.strip() for code in SOLUTION.findall(solved) for line in code.splitlines()}
    assert {line for line in secret & shown if len(line) > 10} == set()
    assert not [line for line in shown if re.search("assert|HIDDEN|SOLUTION", line)]
    assert "YOUR ANSWER HERE" in shown
    assert outputs_of(path) == []


@each_lesson
def test_a_lesson_and_its_exercises_link_to_each_other_and_onwards(lesson):
    following = [*LESSONS, "forecast.ipynb"][LESSONS.index(lesson) + 1]
    ending = "".join(cells_of(NOTEBOOKS / lesson)[-1]["source"])
    assert f"](exercises/{lesson})" in ending
    assert f"]({following})" in ending
    text = "".join("".join(cell["source"]) for cell in cells_of(NOTEBOOKS / "exercises" / lesson))
    assert set(re.findall(r"\]\((\S+\.ipynb)\)", text)) == {f"../{lesson}", f"../{following}"}


@each_lesson
def test_a_solution_stores_one_clean_run(lesson):
    path = NOTEBOOKS / "solutions" / lesson
    counts = [cell["execution_count"] for cell in code_cells_of(path)]
    assert counts == list(range(1, len(counts) + 1))
    assert complaints_in(path) == []
    assert re.findall(r"Exercise (\S+) is right", text_shown_by(path)) == exercises_in(lesson)


# Only nbval runs the solutions that need Keras: training them twice would be slow.
@pytest.mark.parametrize("lesson", [lesson for lesson in LESSONS if not slow_with_keras(lesson)])
def test_every_solution_passes(lesson, capsys):
    namespace = {}
    for source in sources_in("solutions", lesson).values():
        exec(source, namespace)
    assert re.findall(r"Exercise (\S+) is right", capsys.readouterr().out) == exercises_in(lesson)


@pytest.mark.parametrize("lesson", [pytest.param(n, marks=slow_with_keras(n)) for n in LESSONS])
def test_unsolved_every_check_asks_for_an_answer_and_nothing_else_fails(lesson):
    namespace, messages = {}, []
    for source in sources_in("exercises", lesson).values():
        try:
            exec(source, namespace)
        except NotYet as error:
            messages.append(str(error).partition(" yet.")[0])
    assert messages == [f"Exercise {name} has no answer" for name in exercises_in(lesson)]


@pytest.mark.slow
def test_a_kernel_shows_the_message_without_a_traceback_from_any_folder(tmp_path):
    process, executed = run_papermill(NOTEBOOKS / "exercises" / lesson_of("09"), tmp_path)
    assert process.returncode != 0
    (error,) = outputs_of(executed)
    assert error["traceback"] == [message_for("09.1", None)]


# The checks


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # some mistakes divide by zero
@pytest.mark.parametrize(
    ("exercise", "mistake"),
    [
        pytest.param(name, mistake, marks=slow_with_keras(lesson_of(name)), id=f"{name}-{number}")
        for name, mistakes in WRONG_ANSWERS.items()
        for number, mistake in enumerate(mistakes, start=1)
    ],
)
def test_a_usual_mistake_gets_its_own_hint(exercise, mistake):
    cells, number = sources_in("solutions", lesson_of(exercise)), exercise[3:]
    assert mistake["old"] in cells[f"answer-{number}"]
    wrong = cells[f"answer-{number}"].replace(mistake["old"], mistake["new"])
    code = [cells["imports"], cells.get(f"given-{number}", ""), wrong, cells[f"check-{number}"]]
    with pytest.raises(NotYet, match=re.escape(f"not right yet. {mistake['hint']}")):
        exec("\n".join(code), {})


@pytest.mark.parametrize(
    "exercise", [pytest.param(n, marks=slow_with_keras(lesson_of(n))) for n in WRONG_ANSWERS]
)
def test_hidden_tests_catch_a_function_that_only_returns_the_visible_result(exercise):
    cells, number, namespace = sources_in("solutions", lesson_of(exercise)), exercise[3:], {}
    exec("\n".join([cells["imports"], cells.get(f"given-{number}", "")]), namespace)
    exec(cells[f"answer-{number}"], namespace)
    name = re.match(r"def (\w+)", cells[f"answer-{number}"])[1]
    honest, results = namespace[name], []

    def first_result_for_ever(*arguments, **options):
        results.append(honest(*arguments, **options))
        return results[0]

    namespace[name] = first_result_for_ever
    visible, hidden = cells[f"check-{number}"].split(HIDDEN)
    exec(visible, namespace)
    with pytest.raises(AssertionError):
        exec(hidden, namespace)


@pytest.mark.parametrize("exercise", ANSWERS)
def test_no_hint_gives_the_solution_away(exercise):
    answer = ANSWERS[exercise]
    mistakes = answer.get("mistakes", [])
    hints = [message_for(exercise, m["result"]).partition("\nYour result")[0] for m in mistakes]
    assert all(m["hint"] in hint for m, hint in zip(mistakes, hints, strict=True))
    text = "\n".join([*hints, message_for(exercise, "no idea")]).replace(exercise, "")
    source = sources_in("solutions", lesson_of(exercise))[f"answer-{exercise[3:]}"]
    lines = [
        line.strip().removeprefix("return ") for line in SOLUTION.search(source)[1].split("\n")
    ]
    assert [line for line in lines if len(line) > 10 and line in text] == []
    assert answer["why"] not in text
    right = str(answer["right"])
    if len(right) > 1:  # a lone letter or digit turns up in any sentence
        assert not re.search(rf"(?<![\w.]){re.escape(right)}(?!\w)", text)


@pytest.mark.parametrize(
    ("exercise", "result"),
    [
        ("01.1", " C "),
        ("01.1", "(c)"),
        ("06.4", ["b", "d"]),
        ("02.1", np.int64(69)),
        ("03.2", 0.755),
        ("05.2", (7, 8, 37)),
        ("05.2", pd.Series([7, 8, 37], index=[5, 3, 1])),
        ("02.3", pd.DataFrame([[5, 6, 7], [9, 10, 11]])),
    ],
)
def test_a_right_answer_counts_in_any_reasonable_form(exercise, result, capsys):
    assert check(exercise, result) is None  # nbgrader would take a number for partial credit
    assert "is right" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("exercise", "result", "words"),
    [
        ("01.1", "abcd", "one letter"),
        ("01.1", 3, "one letter"),
        ("02.1", [69, 69], "one number, but has the shape (2,)"),
        ("02.1", np.nan, "not right yet"),
        ("02.1", print, "should be one number"),
        ("02.3", [[5, 6, 7], [9]], "numbers in the shape (2, 3)"),
        ("02.3", np.zeros((3, 2)), "axes swapped"),
        ("05.2", [[7], [8], [37]], "has the shape (3, 1)"),
        ("05.2", [], "has the shape (0,)"),
    ],
)
def test_an_answer_of_the_wrong_form_is_told_so(exercise, result, words):
    assert words in message_for(exercise, result)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.sampled_from([name for name, a in ANSWERS.items() if not isinstance(a["right"], str)]),
    st.integers(0, 99),
    st.floats(0.01, 1e6) | st.floats(-1e6, -0.01) | st.just(np.nan),
)
def test_one_wrong_number_fails_a_check(exercise, position, error):
    result = np.array(ANSWERS[exercise]["right"], dtype=float)
    result.flat[position % result.size] += error
    assert "not right yet" in message_for(exercise, result)


def test_an_unknown_exercise_is_refused():
    with pytest.raises(InputError, match="no exercise"):
        check("2.3", 1)


# Grading


def run_as_written(command, folder):
    """Run the block of the instructor's guide that holds this command."""
    guide = (ROOT / "docs/teaching.md").read_text(encoding="utf-8")
    (block,) = [b for b in re.findall(r"```sh\n(.*?)```", guide, re.DOTALL) if command in b]
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    process = subprocess.run(
        ["sh", "-ec", block],
        cwd=folder,
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert process.returncode == 0, process.stderr[-3000:]


def submit(course, student, edits):
    """Hand in the released notebook, with text added to the cells that have these ids."""
    (released,) = course.glob("release/week1/*.ipynb")
    notebook = nbformat.read(released, as_version=4)
    for cell in notebook.cells:
        edit = edits.get(cell.metadata.get("nbgrader", {}).get("grade_id"))
        if edit:
            cell.source = re.sub(r"(# )?YOUR (CODE|ANSWER) HERE|check\(.*", edit, cell.source)
    folder = course / "submitted" / student / "week1"
    folder.mkdir(parents=True)
    nbformat.write(notebook, folder / released.name)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("sh"), reason="The guide's commands need a POSIX shell.")
def test_nbgrader_grades_a_good_and_a_bad_submission(tmp_path):
    from nbgrader.api import Gradebook

    run_as_written("nbgrader generate_assignment", tmp_path)
    course, lesson = tmp_path / "grading", lesson_of("02")
    released = code_cells_of(course / "release/week1" / lesson)
    assert ["".join(c["source"]) for c in released] == [*sources_in("exercises", lesson).values()]

    good = {
        "answer-1": "answer = 69",
        "answer-2": "return values[np.add.outer(origins, np.arange(1 - lookback, 1))]",
        # A right answer keeps its points even if it prints a warning.
        "answer-3": "np.log(0); return [values[t + lead :][:horizon] for t in origins]",
        "answer-4": "found = 'horizon'",
        "explanation": "One observed target is enough to keep a sample.",
    }
    bad = {
        "answer-1": "answer = 69",
        "answer-2": "return np.stack([values[t - lookback : t] for t in origins])",
        "answer-3": "return [[5, 6, 7], [9, 10, 11]]",  # passes the visible check
        "check-4": "pass",  # unanswered, and the check taken out
    }
    submit(course, "good", good)
    submit(course, "bad", bad)
    run_as_written("nbgrader autograde", course)
    run_as_written("nbgrader export", course)

    with Gradebook(f"sqlite:///{course / 'gradebook.db'}") as book:
        points = {
            student: [
                book.find_grade(cell, Path(lesson).stem, "week1", student).auto_score
                for cell in ("check-1", "check-2", "check-3", "check-4", "explanation")
            ]
            for student in ("good", "bad")
        }
    assert points == {"good": [1, 3, 3, 1, None], "bad": [1, 0, 0, 0, 0]}  # None: left to a person
    grades = pd.read_csv(course / "grades.csv", index_col="student_id")
    assert grades["score"].to_dict() == {"good": 8, "bad": 1}
    assert set(grades["max_score"]) == {10}
    assert "Exercise 02.3 is right" in text_shown_by(course / "autograded/bad/week1" / lesson)
    (feedback,) = course.glob("feedback/bad/week1/*.html")
    assert "your windows stop before the origin" in feedback.read_text(encoding="utf-8")
