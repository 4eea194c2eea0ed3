"""Does lookup tell the same request from one that only looks like it, and what does an Exact hit cost?

python benchmarks/reuse.py quality [--data FOLDER]
python benchmarks/reuse.py speed [--decisions N] [--db POSTGRESQL_URL]
"""

import argparse
import csv
import json
import random
import statistics
import tempfile
import time
import uuid
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import hardwon
from hardwon.decisions import PolicyVerifier, SeedHit, dossiers
from hardwon.decisions.hashing import hash_of
from hardwon.decisions.options import Options
from hardwon.decisions.repository import tasks
from hardwon.decisions.service import Decisions
from hardwon.search.embedder import OnnxEmbedder

DATA = Path(__file__).parent.parent.parent / "shared" / "data" / "reuse"


def decide(decisions: Decisions, task_type: str, text: str) -> None:
    """The answer is the question, so a hit shows where it came from."""
    decisions.decide(task_type, {"text": text}, executor=lambda _: text, verifiers={"policy": PolicyVerifier()})


def hits(decisions: Decisions, task_type: str, text: str, **options: Any) -> list[SeedHit]:
    bundle = decisions.lookup(task_type, {"text": text}, **options)
    return bundle.hits if bundle else []


def table(path: Path, **dialect: Any) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, **dialect))


def paws(decisions: Decisions, data: Path) -> bool:
    pairs = table(data / "paws-dev-2000.tsv", delimiter="\t", quoting=csv.QUOTE_NONE)
    decided = sorted({pair["sentence1"] for pair in pairs})
    for text in decided:
        decide(decisions, "paws", text)
    asked = [pair["sentence2"] for pair in pairs if pair["sentence2"] != pair["sentence1"]]
    wrong = sum(
        any(hit.hit_type == "Exact" and hit.reuse_payload != text for hit in hits(decisions, "paws", text))
        for text in asked
    )
    found = sum(any(hit.hit_type == "Exact" for hit in hits(decisions, "paws", text)) for text in decided)
    print(f"PAWS: {wrong} of {len(asked)} sentences had a different sentence as an Exact hit")
    print(f"PAWS: {found} of {len(decided)} repeated sentences had an Exact hit")
    return wrong == 0 and found == len(decided)


def rewordings(decisions: Decisions, data: Path, **options: Any) -> bool:
    pairs = json.loads((data / "gptcache-pairs.json").read_bytes())
    for text in sorted({pair["origin"] for pair in pairs}):
        decide(decisions, "faq", text)

    found = [[hit.reuse_payload for hit in hits(decisions, "faq", pair["similar"], **options)] for pair in pairs]
    first = sum(answers[:1] == [pair["origin"]] for pair, answers in zip(pairs, found, strict=True))
    among = sum(pair["origin"] in answers for pair, answers in zip(pairs, found, strict=True))
    print(f"GPTCache: the right decision came first for {first} of {len(pairs)} rewordings ({first / len(pairs):.1%})")
    print(f"GPTCache: it was in the bundle for {among} ({among / len(pairs):.1%})")
    requests = table(data / "banking77-train.csv")
    stray = sum(bool(hits(decisions, "faq", request["text"], **options)) for request in requests)
    print(f"Banking77: {stray} of {len(requests)} requests found a hit among those ({stray / len(requests):.2%})")
    return first >= 0.95 * len(pairs) and stray <= 0.02 * len(requests)


def question(n: int) -> str:
    return f"What is the refund policy for order {n}, which was delivered late and arrived damaged?"


def fill(decisions: Decisions, count: int) -> None:
    """Writes copies of one real decision, each under a question of its own. An Exact hit needs no vector."""
    decide(decisions, "orders", "template")
    context = decisions._context
    with context.read() as session:
        template = dossiers.load(session, tasks.keys(session)[0])
    for start in range(0, count, 1000):
        with context.write() as tx:
            for n in range(start, min(count, start + 1000)):
                inputs, task_id = {"text": question(n)}, f"task-{n}"
                task = replace(template.task, task_id=task_id, inputs=inputs, input_digest=hash_of(inputs))
                decision = replace(template.decision, task_id=task_id)
                dossiers.store(context, tx, replace(template, task=task, decision=decision), None)


def milliseconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return (time.perf_counter() - start) * 1000


def speed(location: str | Path, count: int) -> bool:
    embedder, chance, tenant = OnnxEmbedder(), random.Random(0), f"benchmark-{uuid.uuid4().hex[:8]}"
    with hardwon.Store(location, tenant=tenant, background=False) as store:
        decisions, lookups, embeddings = store.decisions, [], []
        fill(decisions, count)

        def look_up(text: str) -> None:
            assert hits(decisions, "orders", text)[0].hit_type == "Exact"

        for _ in range(20):  # in turns, so that both meet the same load
            texts = [question(chance.randrange(count)) for _ in range(50)]
            lookups += [milliseconds(lambda text=text: look_up(text)) for text in texts]
            embeddings += [milliseconds(lambda text=text: embedder.embed([text])) for text in texts]
    lookup, embedding = statistics.median(lookups), statistics.median(embeddings)
    print(f"Exact lookup among {count:,} decisions, with its record: median {lookup:.2f} ms")
    print(f"One embedding of the same question: median {embedding:.2f} ms; ratio {lookup / embedding:.2f}")
    return lookup < embedding / 2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["quality", "speed"], nargs="?", default="quality")
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--min-similarity", type=float, default=Options().min_similarity)
    parser.add_argument("--decisions", type=int, default=100_000)
    parser.add_argument("--db", help="a scratch PostgreSQL database; by default, a temporary SQLite file")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        location = arguments.db or Path(folder) / "reuse.db"
        if arguments.what == "speed":
            met = speed(location, arguments.decisions)
        else:
            with hardwon.Store(location, tenant=f"benchmark-{uuid.uuid4().hex[:8]}", background=False) as store:
                met = all(
                    [
                        paws(store.decisions, arguments.data),
                        rewordings(store.decisions, arguments.data, min_similarity=arguments.min_similarity),
                    ]
                )
    raise SystemExit(0 if met else "A target was missed.")


if __name__ == "__main__":
    main()
