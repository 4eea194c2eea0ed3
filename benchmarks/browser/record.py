"""Records the browser tests' fixtures and the demo's runs again: `make record-browsers`."""

import argparse
import gzip
import json
import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.browser.agent import Act, Acts, Agent, Control
from benchmarks.browser.sites import Sites, chromium
from benchmarks.browser.tasks import KINDS
from benchmarks.browser.tools import TOOLS

ROOT = Path(__file__).parents[2]
RECORDINGS = ROOT / "tests" / "browser" / "recordings"
LEARNING = [task for kind in ("price", "parcel", "setting") for task in KINDS[kind][:2]]


def through_the_overlay() -> Acts:
    """Clicks a link that the consent dialog covers, as an agent does that has not noticed it."""

    def named(label: str) -> Control:
        return next(control for control in screen.controls if control.label == label)

    screen = yield Act("open", text="http://shop.test/")
    for label in ("Offers", "Accept all cookies", "Offers"):
        screen = yield Act("click", named(label))
    return "Nothing is on offer today."


def runs_through(name: str, programs: Path) -> Iterator[dict[str, Any]]:
    sites = Sites()
    scripts = [(task, Agent(task).acts()) for task in LEARNING]
    if name == "playwright-mcp":
        scripts += [(task, Agent(task).acts()) for kind in ("altitude", "fare") for task in KINDS[kind][:2]]
        scripts.append(("What is on offer at http://shop.test/ today?", through_the_overlay()))
    with (
        chromium(sites) as browser,
        tempfile.TemporaryDirectory() as folder,
        TOOLS[name](programs, browser, folder) as tool,
    ):
        for n, (task, acts) in enumerate(scripts, 1):
            sites.new_visitor()
            yield {"id": f"{name}-{n}", **tool.run(task, acts)}


def histories(python: Path) -> Iterator[dict[str, Any]]:
    for task in [*LEARNING[:2], *KINDS["setting"][:2]]:
        with chromium(Sites()) as browser, tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "history.json")
            command = [python, "-m", "benchmarks.browser.with_browser_use", browser, task, file]
            subprocess.run(command, cwd=ROOT, check=True, env=os.environ | {"BROWSER_USE_CONFIG_DIR": folder})
            yield json.loads(file.read_text())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", type=Path, help="a folder with the tools' node_modules, and browser-use in venv")
    parser.add_argument("tools", nargs="*", default=[*TOOLS, "browser-use"])
    given = parser.parse_args()
    python, programs = (given.programs.absolute() / path for path in ("venv/bin/python", "node_modules/.bin"))
    for name in given.tools:
        runs = list(histories(python) if name == "browser-use" else runs_through(name, programs))
        (RECORDINGS / f"{name}.jsonl.gz").write_bytes(gzip.compress(lines(runs).encode(), mtime=0))
        if name == "playwright-mcp":
            (ROOT / "examples" / "browser_runs.jsonl").write_text(lines(runs[:2]))


def lines(runs: list[dict[str, Any]]) -> str:
    return "".join(json.dumps(run) + "\n" for run in runs)


if __name__ == "__main__":
    main()
