import subprocess
import sys
from importlib.metadata import version

import pytest

from benchmarks.speed.environment import has_release
from benchmarks.speed.plan import WARM_UP, in_turns
from benchmarks.speed.report import ratio
from tests.support import ROOT


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="the benchmark reads peak memory from /proc")
@pytest.mark.skipif(not has_release(), reason="the checkout lacks the release's commit")
@pytest.mark.skipif(version("tokenizers").startswith("0."), reason="the release embeds only with tokenizers 1 or later")
def test_the_quick_benchmark_holds_its_figures_against_their_targets():
    measures = {
        "recall": "Recall p50 at",
        "first": "A new process",
        "hook": "A Claude Code hook",
        "scale": "Peak memory",
        "write": "Recall p50 just after",
        "error": "`recall_error`",
        "exact": "Exact lookup",
        "check": "`check`",
        "traces": "Time to learn",
        "server": "`/v1/recall` a second",
    }
    line = [sys.executable, "-m", "benchmarks.speed", "--quick", "--no-mem0", "--no-postgres", "--only", *measures]
    done = subprocess.run(line, cwd=ROOT, capture_output=True, text=True, timeout=900, check=False)

    assert done.returncode == 0, done.stderr
    assert "reindex" not in done.stderr  # what the release embedded is searched as it stands
    judged = [row for row in done.stdout.splitlines() if row.endswith(("| met |", "| **missed** |"))]
    for measure in measures.values():
        assert any(row.startswith(f"| {measure}") for row in judged), measure


@pytest.mark.parametrize(
    ("target", "verdict"),
    [(("<=", 1.5), "met"), (("<", 1.5), "**missed**"), ((">=", 1.5), "met"), ((">=", 15), "**missed**")],
)
def test_a_ratio_is_judged_by_its_target(target, verdict):
    row = ratio("ours / theirs", 3, 2, "ms", target)

    assert str(row).endswith(f"| {verdict} |")
    assert row.missed == (verdict == "**missed**")


def test_contenders_take_turns_and_their_warm_up_does_not_count():
    order = []

    def contender(name):
        return lambda question: (order.append(name) or question, name)

    timings = in_turns({name: contender(name) for name in "ab"}, range(WARM_UP + 40))

    assert timings["a"].milliseconds == timings["b"].milliseconds == list(range(WARM_UP, WARM_UP + 40))
    assert set(order[: len(order) // 4]) == set(order[-len(order) // 4 :]) == {"a", "b"}
