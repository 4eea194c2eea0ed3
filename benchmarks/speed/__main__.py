"""Measures hardwon beside mem0, and holds each figure against its target. Exits with 1 if one is missed."""

import argparse
import tempfile
from contextlib import ExitStack
from pathlib import Path

from benchmarks.speed import environment, learning, recalling, serving, shortcuts, starting
from benchmarks.speed.plan import FULL, QUICK
from benchmarks.speed.report import HEADING
from benchmarks.speed.stores import Stores

SECTIONS = {
    "recall": recalling.beside_mem0,
    "scale": recalling.at_scale,
    "write": recalling.after_a_write,
    "error": shortcuts.known_errors,
    "exact": shortcuts.exact_decisions,
    "airline": learning.airline,
    "traces": learning.ten_times,
    "start": starting.start_up,
    "server": serving.throughput,
    "million": recalling.at_a_million,
}
USUAL = [name for name in SECTIONS if name != "million"]


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=USUAL, metavar="SECTION", help="%(choices)s")
    parser.add_argument("--million", action="store_true", help="add the section on a million cards")
    parser.add_argument("--quick", action="store_true", help="tiny sizes, to try the harness; targets do not apply")
    parser.add_argument("--real-vectors", type=int, metavar="N", help="how many cards the model itself embeds")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep the stores there, and reuse those it has")
    parser.add_argument("--no-mem0", action="store_true")
    parser.add_argument("--no-postgres", action="store_true")
    return parser.parse_args()


def main() -> None:
    arguments = _arguments()
    size = QUICK if arguments.quick else FULL
    with ExitStack() as stack:
        folder = (arguments.keep or Path(stack.enter_context(tempfile.TemporaryDirectory()))).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        mem0 = None if arguments.no_mem0 else environment.mem0_python()
        postgres = None if arguments.no_postgres else stack.enter_context(environment.postgres_server())
        stores = Stores(folder, arguments.real_vectors or size.small, postgres, mem0)
        if not arguments.keep:
            stack.callback(stores.drop_databases)
        print(HEADING)
        missed = 0
        for name in dict.fromkeys(arguments.only + ["million"] * arguments.million):
            for row in SECTIONS[name](stores, size):
                print(row, flush=True)
                missed += row.missed
    if missed and not arguments.quick:
        raise SystemExit(f"Targets missed: {missed}.")


if __name__ == "__main__":
    main()
