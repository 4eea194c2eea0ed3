"""The learner's quality on recorded runs of real agents, by the scorer that comes with them."""

import json
import subprocess
import sys

import pytest

from tests.support import SHARED, needs_public_data

AT_LEAST = {
    "airline": {"precision": 0.95, "recall": 0.95, "warned": 0.75},
    "mcp": {"precision": 0.9, "recall": 0.9},
    "sql": {"precision": 0.95, "recall": 0.95, "prepared": 0.8, "fixed": 0.9},
    "swe": {"precision": 0.95, "recall": 0.95, "warned": 0.75, "fixed": 0.9},
}


@needs_public_data
@pytest.mark.slow
@pytest.mark.parametrize("name", AT_LEAST)
def test_the_right_knowledge_reaches_the_prompt(name):
    line = [sys.executable, SHARED / "bench" / "score_replay.py", SHARED / "data" / "replay", name]
    score = json.loads(subprocess.check_output(line))
    assert {figure: score[figure] for figure, floor in AT_LEAST[name].items() if score[figure] < floor} == {}
    assert (score["leaks"], score["over_budget"], score["noise"]) == (0, 0, 0)
    assert name != "airline" or score["cards"] <= 80
