"""Start-up, as whole processes: imports, a first recall, and a coding agent's hook."""

import json
import shlex
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.speed import corpus
from benchmarks.speed.plan import WARM_UP, Size, in_turns, require
from benchmarks.speed.report import Row, ratio
from benchmarks.speed.stores import VERSIONS, Stores, Version
from benchmarks.speed.worker import timed
from hardwon.ids import digest

_HARDWON = Path(sys.executable).with_name("hardwon")
_UNDER_A_FIFTH = ("<", 0.2)
_FIRST_RECALL = """
import sys, hardwon
with hardwon.Store(sys.argv[1]) as store:
    sys.exit(not store.recall(sys.argv[2], scopes=[sys.argv[3]]).prompt)
"""
_ADD_CARDS = """
import sys, hardwon
with hardwon.Store(sys.argv[1]) as store:
    store.cards.add_many(sys.stdin.read().splitlines(), scope="repo:office")
"""


def imports(stores: Stores, size: Size) -> Iterator[Row]:
    if not stores.mem0_python:
        yield Row("`import hardwon` / `import mem0`", "skipped: needs mem0")
        return
    commands = {
        "import hardwon": [sys.executable, "-c", "import hardwon"],
        "hardwon --help": [_HARDWON, "--help"],
        "from hardwon import Store": [sys.executable, "-c", "from hardwon import Store"],
        "mem0": [stores.mem0_python, "-c", "import mem0"],
    }
    p50 = _medians({name: partial(_run, stores, "checkout", line) for name, line in commands.items()}, 2 * size.rounds)
    theirs, targets = p50.pop("mem0"), dict.fromkeys(["import hardwon", "hardwon --help"], _UNDER_A_FIFTH)
    for name, ours in p50.items():
        yield ratio(f"`{name}` / `import mem0`", ours, theirs, "ms", targets.get(name))


def first_recall(stores: Stores, size: Size) -> Iterator[Row]:
    """Learned cards get a row of their own, since only they need the kinds of lesson imported."""

    def compare(store: Callable[[Version], str], task: str, scope: str) -> tuple[float, float]:
        lines = {version: [sys.executable, "-c", _FIRST_RECALL, store(version), task, scope] for version in VERSIONS}
        p50 = _medians({version: partial(_run, stores, version, lines[version]) for version in lines}, 3 * size.rounds)
        return p50["checkout"], p50["release"]

    notes = compare(partial(stores.with_cards, "SQLite", size.small), next(corpus.tasks()), corpus.SCOPE)
    measure = f"A new process that recalls once, {size.small:,} cards, SQLite: now / release"
    yield ratio(measure, *notes, "ms", ("<=", 0.5))
    learned = compare(partial(stores.with_errors, "SQLite", size.large), next(corpus.tasks("runs")), corpus.ERROR_SCOPE)
    yield ratio("A new process that recalls once in a scope of learned cards, SQLite: now / release", *learned, "ms")


def hook(stores: Stores, size: Size) -> Iterator[Row]:
    """The command that `hardwon hook-settings` writes for a prompt, run through a shell as Claude Code runs it."""
    location, project = stores.empty("SQLite", "hook"), stores.folder / "office"
    (project / ".git").mkdir(parents=True, exist_ok=True)
    _run(stores, "checkout", [sys.executable, "-c", _ADD_CARDS, location], input="\n".join(corpus.cards(size.traces)))
    _, settings = _run(stores, "checkout", [_HARDWON, "--db", location, "hook-settings"])
    command = json.loads(settings)["hooks"]["UserPromptSubmit"][0]["hooks"][0]["command"]

    def prompt(task: str) -> tuple[float, str]:
        event = {"hook_event_name": "UserPromptSubmit", "session_id": digest(task), "cwd": str(project), "prompt": task}
        return _run(stores, "checkout", command, shell=True, input=json.dumps(event))

    bare = f"{shlex.quote(sys.executable)} -c 'import json'"
    calls = {"hook": prompt, "bare": lambda _: _run(stores, "checkout", bare, shell=True)}
    timings = in_turns(calls, list(islice(corpus.tasks(), WARM_UP + size.queries // 6)))
    require([any("additionalContext" in answer for answer in timings["hook"].answers)], "the hook gave no cards")
    measure = 'A Claude Code hook, warm / `python -c "import json"`'
    yield ratio(measure, timings["hook"].p50, timings["bare"].p50, "ms", ("<", 5))


def _run(stores: Stores, version: Version, line: Any, **options: Any) -> tuple[float, str]:
    return timed(subprocess.check_output, line, env=stores.variables(version), text=True, **options)


def _medians(runs: Mapping[str, Callable[[], tuple[float, str]]], rounds: int) -> dict[str, float]:
    """In turns, after a round that compiles the bytecode."""
    samples = [[run()[0] for run in runs.values()] for _ in range(1 + rounds)]
    return dict(zip(runs, map(median, zip(*samples[1:], strict=True)), strict=True))
