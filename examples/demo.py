"""`make demo`: learns from a file of runs in a scratch store, and shows what the next task would be told."""

import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import hardwon

EXAMPLES = Path(__file__).with_name("runs.jsonl")
BROWSER_EXAMPLES = Path(__file__).with_name("browser_runs.jsonl")


def show(db: Path, *arguments: str) -> int:
    print(f"\n$ hardwon {shlex.join(arguments)}", flush=True)
    return subprocess.run([sys.executable, "-m", "hardwon", "--db", db, *arguments], check=False).returncode


def main(runs: str) -> int:
    is_example = Path(runs).resolve() == EXAMPLES.resolve()
    if is_example:
        print("These runs are of a scripted agent that calls SQLite, git, a loopback HTTP API and Playwright MCP.")
        print("For your own: make demo TRACES=runs.jsonl")
    with tempfile.TemporaryDirectory() as folder:
        db = Path(folder, "demo.db")
        status = show(db, "learn", runs)
        if is_example:
            status = status or show(db, "learn", str(BROWSER_EXAMPLES))
        with hardwon.Store(db) as store:
            latest = {record.scopes: record.title for record in reversed(store.traces.list())}
        if latest:
            show(db, "cards", "list", "--limit", "40")
            print("\nIf a task like one of the latest came again, its prompt would carry:")
        for scopes, task in list(latest.items())[-4:]:
            show(db, "recall", *(f"--scope={scope}" for scope in scopes), "--", task)
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
