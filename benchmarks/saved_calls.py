"""How many executor calls does `max_wrong_reuse` save on real requests, and how many reused answers are wrong?"""

import argparse
import csv
import random
import tempfile
from collections.abc import Iterator
from itertools import permutations
from pathlib import Path
from typing import Any

import hardwon
from hardwon.decisions.service import Decisions

DATA = Path(__file__).parent.parent.parent / "shared" / "data" / "reuse"
MAX_WRONG, LEAST_SAVED = 0.02, 0.3

Request = tuple[str, Any]
"""A text and its right answer."""


def stream(decisions: Decisions, task_type: str, requests: list[Request], batch: str = "") -> list[bool | None]:
    """For each request, whether the reused answer was right, or None if the executor ran. The verifier passes all."""

    def outcome(n: int, text: str, answer: Any) -> bool | None:
        decision = decisions.decide(
            task_type,
            {"text": text},
            task_id=f"{task_type}{batch}-{n}",
            executor=lambda _: answer,
            verifiers={"lenient": lambda *_: True},
            max_wrong_reuse=MAX_WRONG,
        )
        return decision.output == answer if decision.reused else None

    return [outcome(n, *request) for n, request in enumerate(requests)]


def banking(decisions: Decisions, requests: list[Request], seed: int) -> bool:
    outcomes = stream(decisions, "triage", requests)
    reused = [n for n, outcome in enumerate(outcomes, 1) if outcome is not None]
    wrong, metrics = outcomes.count(False), decisions.metrics("triage")
    print(
        f"Banking77, order {seed}: saved {len(reused)} of {len(requests)} calls ({len(reused) / len(requests):.1%}), "
        f"from request {min(reused, default=0)} on; {wrong} wrong ({wrong / max(len(reused), 1):.2%}). "
        f"The store's own checks found {metrics.similar_checks_wrong} wrong in {metrics.similar_checks}"
    )
    return len(reused) >= LEAST_SAVED * len(requests) and wrong <= MAX_WRONG * len(reused)


def drift(decisions: Decisions, requests: list[Request]) -> None:
    """After a stream, its requests return slightly reworded, and every category has been renamed."""
    outcomes = stream(decisions, "triage", [(f"{text} Thanks", f"new {answer}") for text, answer in requests], "drift")
    last = max((n for n, outcome in enumerate(outcomes, 1) if outcome is False), default=0)
    print(f"Drift: {outcomes.count(False)} wrong reuses in {len(requests)} requests, the last at request {last}")


def moves() -> Iterator[Request]:
    for wording in ("move", "please move"):
        for amount in range(1, 26):
            for source, target in permutations("ABCDE", 2):
                yield f"{wording} {amount} from {source} to {target}", {source: -amount, target: amount}


def transfers(decisions: Decisions, requests: list[Request]) -> bool:
    reused = sum(outcome is not None for outcome in stream(decisions, "transfer", requests))
    print(f"Transfers: {reused} of {len(requests)} near-identical requests had an answer reused")
    return reused == 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--seed", type=int, default=1, help="Chooses the random order.")
    parser.add_argument("--db", help="An empty database, if not a temporary file.")
    arguments = parser.parse_args()
    with (arguments.data / "banking77-train.csv").open(encoding="utf-8", newline="") as file:
        requests: list[Request] = [(row["text"], row["category"]) for row in csv.DictReader(file)]
    chance, near_identical = random.Random(arguments.seed), list(moves())
    chance.shuffle(requests)
    chance.shuffle(near_identical)
    with (
        tempfile.TemporaryDirectory() as folder,
        hardwon.Store(arguments.db or Path(folder, "reuse.db"), background=False) as store,
    ):
        saves = banking(store.decisions, requests, arguments.seed)
        drift(store.decisions, requests[:500])
        refrains = transfers(store.decisions, near_identical)
    raise SystemExit(0 if saves and refrains else "A target was missed.")


if __name__ == "__main__":
    main()
