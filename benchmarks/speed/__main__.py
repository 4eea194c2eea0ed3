"""Measures hardwon beside its first release and mem0, and prints the tables of docs/performance.md.

Exits with 1 if a target is missed.
"""

import argparse
import os
import sys
import tempfile
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from benchmarks.speed import environment, learning, recalling, serving, shortcuts, starting
from benchmarks.speed.plan import FULL, QUICK, Size
from benchmarks.speed.report import Row, tables
from benchmarks.speed.stores import VERSIONS, Stores

SECTIONS = {
    "recall": recalling.beside_the_release,
    "mem0": recalling.beside_mem0,
    "first": starting.first_recall,
    "hook": starting.hook,
    "server": serving.throughput,
    "scale": recalling.at_scale,
    "write": recalling.after_a_write,
    "error": shortcuts.known_errors,
    "exact": shortcuts.exact_decisions,
    "check": shortcuts.checks,
    "airline": learning.airline,
    "traces": learning.ten_times,
    "imports": starting.imports,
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


def _build_ahead(stores: Stores, size: Size) -> None:
    """On every core, the longest jobs first. A section would build what it lacks by itself, one store at a time."""
    databases = stores.databases[::-1]
    jobs = [partial(stores.vectors, version) for version in reversed(VERSIONS)]
    jobs += [partial(stores.with_decisions, database, size.large) for database in databases]
    jobs += [partial(stores.with_cards, databases[0], size.large)]
    jobs += [partial(stores.of_mem0, size.small)] if stores.mem0_python and "PostgreSQL" in databases else []
    jobs += [partial(stores.with_cards, database, size.small) for database in databases]
    jobs += [partial(stores.with_cards, "SQLite", size.small, embedded_by="checkout")]
    jobs += [partial(stores.with_errors, db, size.large, version) for db in stores.databases for version in VERSIONS]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(lambda job: job(), jobs))


def _measure(stores: Stores, size: Size, sections: list[str]) -> tuple[list[Row], list[str]]:
    """The rows, and the sections that failed. One that fails, or Ctrl-C, does not cost the others their rows."""
    rows, failed = [], []
    for name in sections:
        started = time.monotonic()
        try:
            for row in SECTIONS[name](stores, size):
                print(row, file=sys.stderr)
                rows.append(row)
        except (Exception, SystemExit):  # noqa: BLE001
            traceback.print_exc()
            failed.append(name)
        except KeyboardInterrupt:
            return rows, [*failed, *sections[sections.index(name) :]]
        print(f"The section {name} took {time.monotonic() - started:.0f} s.", file=sys.stderr)
    return rows, failed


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
        if arguments.only == USUAL:
            _build_ahead(stores, size)
        rows, failed = _measure(stores, size, list(dict.fromkeys(arguments.only + ["million"] * arguments.million)))
    print(tables(rows))
    if failed:
        raise SystemExit(f"Sections not finished: {', '.join(failed)}.")
    if (missed := sum(row.missed for row in rows)) and not arguments.quick:
        raise SystemExit(f"Targets missed: {missed}.")


if __name__ == "__main__":
    main()
