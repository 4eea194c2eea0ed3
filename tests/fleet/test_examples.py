import subprocess
import sys

import pytest

from tests.support import ROOT


@pytest.mark.slow
@pytest.mark.parametrize("topology", ["standalone", "sidecar", "central"])
def test_in_each_topology_the_second_task_is_spared_the_first_ones_error(topology, tmp_path):
    line = [sys.executable, ROOT / "examples" / f"{topology}.py"]
    done = subprocess.run(line, capture_output=True, text=True, cwd=tmp_path, timeout=300, check=False)
    assert done.returncode == 0, done.stderr
    refunds = [line for line in done.stdout.splitlines() if line.startswith("Refunded")]
    assert refunds == ["Refunded order 17 after an error.", "Refunded order 42 at the first try."]
