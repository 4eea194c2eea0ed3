import subprocess
import sys

import pytest

from benchmarks.speed.plan import WARM_UP, in_turns
from benchmarks.speed.report import ratio
from tests.support import ROOT


@pytest.mark.skipif(sys.platform != "linux", reason="the benchmark reads peak memory from /proc")
def test_the_quick_benchmark_holds_its_figures_against_their_targets():
    sections = ["recall", "scale", "write", "error", "exact", "traces", "server"]
    line = [sys.executable, "-m", "benchmarks.speed", "--quick", "--no-mem0", "--no-postgres", "--only", *sections]
    done = subprocess.run(line, cwd=ROOT, capture_output=True, text=True, timeout=600, check=False)

    assert done.returncode == 0, done.stderr
    assert "reindex" not in done.stderr  # the stores' vectors pass for the model's own
    judged = [row for row in done.stdout.splitlines() if row.endswith(("met", "MISSED"))]
    for measure in ("recall p50,", "peak memory,", "recall p50 after", "recall_error", "Exact lookup", "time to learn"):
        assert any(row.startswith(measure) for row in judged), measure
    assert "/v1/recall a second" in done.stdout


@pytest.mark.parametrize(
    ("target", "verdict"), [(("<=", 1.5), "met"), (("<", 1.5), "MISSED"), ((">=", 1.5), "met"), ((">=", 15), "MISSED")]
)
def test_a_ratio_is_judged_by_its_target(target, verdict):
    row = ratio("ours / theirs", 3, 2, "ms", target)

    assert str(row).endswith(verdict)
    assert row.missed == (verdict == "MISSED")


def test_contenders_take_turns_and_their_warm_up_does_not_count():
    order = []

    def contender(name):
        return lambda question: (order.append(name) or question, name)

    timings = in_turns({name: contender(name) for name in "ab"}, range(WARM_UP + 40))

    assert timings["a"].milliseconds == timings["b"].milliseconds == list(range(WARM_UP, WARM_UP + 40))
    assert set(order[: len(order) // 4]) == set(order[-len(order) // 4 :]) == {"a", "b"}
