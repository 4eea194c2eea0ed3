"""Prints the rates: `python -m benchmarks.privacy [BATCH ...]`. Put a release first on PYTHONPATH to measure that."""

import argparse
import importlib
import tempfile
from pathlib import Path

import hardwon
from benchmarks.privacy.measure import faults

_BATCHES = ["first", "second", "fresh", "more_secrets", "held_out_secrets", "third"]
_FAULTS = {
    "values": "private values got through",
    "secrets": "secrets were stored",
    "orders": "orders got through",
    "rules": "business rules were not readable at first sight",
    "code": "pieces of code were changed",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("batches", nargs="*", default=_BATCHES)
    parser.add_argument("--show", action="store_true", help="print each case that went wrong")
    options = parser.parse_args()
    # All are made, in one order, so that a batch draws the same random secrets whichever are asked for.
    batches = {name: importlib.import_module(f"benchmarks.privacy.{name}").BATCH for name in _BATCHES}
    for name in options.batches:
        batch = batches[name]
        with tempfile.TemporaryDirectory() as folder, hardwon.Store(Path(folder) / "privacy.db") as store:
            for kind, fault in _FAULTS.items():
                if not getattr(batch, kind):
                    continue
                found, total = list(faults(store, batch, kind)), len(getattr(batch, kind))
                print(f"{name}: {len(found)} of {total} {fault} ({len(found) / total:.0%})", flush=True)
                for case in found if options.show else ():
                    print(f"    {case!r}")


if __name__ == "__main__":
    main()
