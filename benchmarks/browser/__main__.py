"""Counts a scripted agent's actions on a new task, before and after a site is learned: `make bench-browsers`.

The agent is a script and the sites are made for it, so this shows that the cards say enough to act on. It does not show
how well a model would follow them.
"""

import argparse
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import hardwon
from benchmarks.browser.agent import Agent
from benchmarks.browser.sites import SECOND, Sites, chromium
from benchmarks.browser.tasks import KINDS, REDESIGNED
from benchmarks.browser.tools import TOOLS, Tool

Attempt = Callable[..., int]


def attempts(store: hardwon.Store, sites: Sites, tool: Tool, *, show: bool) -> Attempt:
    def attempt(task: str, *, advised: bool = True, learn: bool = True) -> int:
        recall = store.recall(task, record=learn) if advised else None
        agent = Agent(task, recall.prompt if recall else "")
        sites.new_visitor()
        run = tool.run(task, agent.acts())
        if show:
            print(f"\n{task} ({agent.actions} actions)\n{agent.prompt}", file=sys.stderr)
        if run["outcome"] != "success":
            raise SystemExit(f"The agent did not finish this task: {task}")
        if recall and learn:
            store.learn(run | {"recall_ids": [recall.id]})
        return agent.actions

    return attempt


def measure(attempt: Attempt, sites: Sites) -> bool:
    """Prints the counts, and says whether advice at least halved each of them."""
    for tasks in KINDS.values():
        for task in tasks[:2]:
            attempt(task)
    rows = {kind: (attempt(tasks[2], advised=False), [attempt(tasks[2], learn=False)]) for kind, tasks in KINDS.items()}
    sites.design = SECOND
    for kind in REDESIGNED:
        tasks = KINDS[kind][3:]
        rows[f"{kind}, redesigned"] = attempt(tasks[-1], advised=False), [attempt(task) for task in tasks]
    print(f"{'actions of a scripted agent':30}{'no advice':12}with advice, task by task")
    for name, (alone, advised) in rows.items():
        print(f"{name:30}{alone:<12}{', '.join(map(str, advised))}")
    return all(advised[-1] * 2 <= alone for alone, advised in rows.values())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", type=Path, help="a folder with the tools' node_modules")
    parser.add_argument("--tool", choices=TOOLS, default="playwright-mcp")
    parser.add_argument("--show", action="store_true", help="print each prompt")
    given, sites = parser.parse_args(), Sites()
    with (
        chromium(sites) as browser,
        tempfile.TemporaryDirectory() as folder,
        TOOLS[given.tool](given.programs.absolute() / "node_modules" / ".bin", browser, folder) as tool,
        hardwon.Store(Path(folder, "cards.db")) as store,
    ):
        return 0 if measure(attempts(store, sites, tool, show=given.show), sites) else 1


if __name__ == "__main__":
    sys.exit(main())
