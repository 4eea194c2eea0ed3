"""Start-up, as whole processes."""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.speed.plan import Size
from benchmarks.speed.report import Row, ratio
from benchmarks.speed.stores import Stores
from benchmarks.speed.worker import timed

_MEM0 = "import mem0"
_UNDER_A_FIFTH = ("<", 0.2)


def start_up(stores: Stores, size: Size) -> Iterator[Row]:
    commands = {
        "import hardwon": [sys.executable, "-c", "import hardwon"],
        "hardwon --help": [Path(sys.executable).with_name("hardwon"), "--help"],
        "from hardwon import Store": [sys.executable, "-c", "from hardwon import Store"],
    }
    targets = dict.fromkeys(["import hardwon", "hardwon --help"], _UNDER_A_FIFTH)
    if stores.mem0_python:
        commands[_MEM0] = [stores.mem0_python, "-c", _MEM0]
    # Both get cached bytecode, as an installed package has, whatever the checkout and the environment say.
    variables = stores.variables | {
        "PYTHONDONTWRITEBYTECODE": "",
        "PYTHONPYCACHEPREFIX": str(stores.folder / "bytecode"),
    }
    samples: dict[str, list[float]] = {name: [] for name in commands}
    for _ in range(1 + 3 * size.rounds):
        for name, command in commands.items():
            spent, _ = timed(subprocess.run, command, env=variables, check=True, stdout=subprocess.DEVNULL)
            samples[name].append(spent)
    p50 = {name: median(spent[1:]) for name, spent in samples.items()}  # the first round compiles
    theirs = p50.pop(_MEM0, None)
    for name, ours in p50.items():
        yield (
            ratio(f"{name} / {_MEM0}", ours, theirs, "ms", targets.get(name)) if theirs else Row(name, f"{ours:.0f} ms")
        )
