"""Whether what is served is true, on recorded runs of real agents, by the scorer that comes with them."""

import json
import subprocess
import sys

import pytest

from tests.support import SHARED, needs_public_data

AT_LEAST = {
    "claude": {"taught": 0.70, "forewarned": 0.50, "quiet": 0.90, "heeded": 0.50},
    "swe": {"taught": 0.95, "forewarned": 0.90, "quiet": 0.90},
    "airline": {"taught": 0.95, "forewarned": 0.90},
    "mcp": {},
}


def scored(name):
    line = [sys.executable, SHARED / "bench" / "score_truth.py", SHARED / "data" / "truth", name]
    return json.loads(subprocess.check_output(line))


@needs_public_data
@pytest.mark.slow
@pytest.mark.parametrize("name", AT_LEAST)
def test_what_is_served_is_true(name):
    score = scored(name)
    assert {figure: score[figure] for figure, floor in AT_LEAST[name].items() if score[figure] < floor} == {}
    assert score["unfounded"] + score["idle"] <= 0.15
    assert score["instructions"] <= (25 if name == "claude" else 0)
    assert score.get("stopped_successes", 0) <= 0.03


@needs_public_data
@pytest.mark.slow
def test_a_sites_lessons_are_taught_without_a_tasks_words():
    score = scored("web")
    assert score["taught"] >= 0.50
    assert score["leaks"] == 0


@needs_public_data
@pytest.mark.slow
def test_the_check_stops_runs_that_fail_silently_and_few_others():
    score = scored("office")
    assert score["stopped_failures"] >= 0.30
    assert score["stopped_successes"] <= 0.03
