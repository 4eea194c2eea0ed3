"""Does lookup tell the same request from one that only looks like it?"""

import argparse
import csv
import json
import tempfile
from pathlib import Path
from typing import Any

import hardwon
from hardwon.decisions import PolicyVerifier, SeedHit
from hardwon.decisions.options import Options
from hardwon.decisions.service import Decisions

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
    return first >= 0.943 * len(pairs) and stray <= 0.02 * len(requests)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--min-similarity", type=float, default=Options().min_similarity)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, hardwon.Store(Path(folder, "reuse.db"), background=False) as store:
        exact = paws(store.decisions, arguments.data)
        similar = rewordings(store.decisions, arguments.data, min_similarity=arguments.min_similarity)
    raise SystemExit(0 if exact and similar else "A target was missed.")


if __name__ == "__main__":
    main()
