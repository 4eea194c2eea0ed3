"""Whatever an agent passes and a tool answers, the learner makes something of it."""

import json

from hypothesis import example, given
from hypothesis import strategies as st

from hardwon.ingest.failure import make_step
from hardwon.learning.distil import distil
from hardwon.lessons.registry import stored_detail
from hardwon.traces.model import Trace

LINES = ["", " ", "'", "''", "'' x", "time", "timeout 5", "A=", "> a", "python -m", "select ``", "--", "/", "GET /"]
VALUES = [*LINES, 3, 10**400, float("nan"), None, True, [], ["", ""], {1: 2}, {"": {}}]
KEYS = ["command", "args", "sql", "url", "limit", "code", ""]
ERRORS = [None, "", "{", "refused", "x: command not found", "no such column: x"]

STEPS = st.tuples(
    st.sampled_from(["bash", "git", "list_x", ""]),
    st.dictionaries(st.sampled_from(KEYS), st.sampled_from(VALUES), max_size=2),
    st.sampled_from(ERRORS),
)


def trace_of(steps):
    made = (make_step(tool, arguments, "ok", error=error) for tool, arguments, error in steps)
    return Trace("r", "Do the job", outcome="success", steps=tuple(made))


@given(st.lists(STEPS, max_size=4))
@example([("bash", {"command": "time"}, "refused"), ("bash", {"command": "'' x"}, "refused")])
@example([("pay", {"n": 1}, "too low"), ("pay", {"n": 10**400}, None)])
def test_any_steps_give_lessons_that_can_be_stored(steps):
    for lesson in distil(trace_of(steps)).lessons:
        assert json.loads(json.dumps(stored_detail(lesson), allow_nan=False)) == stored_detail(lesson)


def test_a_line_of_unclosed_quotes_and_a_call_of_many_arguments_are_read():
    steps = [
        ("bash", {"command": "make " + '"\\' * 100_000}, "error: no"),
        ("put", dict.fromkeys(map(str, range(8000))), "no"),
    ]
    assert [found.detail.action for found in distil(trace_of(steps)).lessons if found.key.family == "error"] == [
        "make",
        "put",
    ]


def test_a_number_too_long_to_print_is_cut():
    (step,) = trace_of([("pay", {"n": 10**5000}, None)]).steps
    assert step.arguments == {"n": "..."}
