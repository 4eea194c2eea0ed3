"""Look-ups: the part of a repeated answer that runs went on to use."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from hardwon.cards.advice.common import commonest, runs, topic
from hardwon.cards.lessons import Advice, LookupDetail, Retirement, Sighting
from hardwon.ids import digest

MAX_NAMES = 30
_VOLATILE_AFTER = 3


def name_hash(name: str) -> str:
    return digest(name.lower(), length=5)


def advise_on_lookup(sightings: Sequence[Sighting], retirements: Sequence[Retirement]) -> Advice | None:
    details: list[LookupDetail] = [sighting.detail for sighting in sightings]
    latest = details[0]
    is_retired = any(r.old == latest["call"] and r.at >= sightings[0].started_at for r in retirements)
    if is_retired or not _is_repeated(sightings):
        return None
    place = {hashed: n for n, hashed in enumerate(latest["offered"])}
    uses = Counter(name for detail in details for name in detail["used"])
    current = {name_hash(name): name for name, _ in reversed(uses.most_common())}
    kept = [hashed for hashed in reversed(current) if hashed in place][:MAX_NAMES]
    names = [current[hashed] for hashed in sorted(kept, key=place.__getitem__)]
    if not names:
        return None
    call = commonest(detail["call"] for detail in details)
    asked = f"`{call}`" if latest["language"] == "plain" else f"{latest['tool']}: `{call}`"
    text = f"{asked} {'gives' if len(kept) == len(place) else 'includes'} {', '.join(names)}."
    facts = {name: latest[name] for name in ("tool", "survey", "about")}
    facts |= {"call": call, "names": [name.lower() for name in names], "topic": topic(sightings)}
    return Advice("lookup", "success", text, digest(sorted(place)), runs(len(details)), facts)


def _is_repeated(sightings: Sequence[Sighting]) -> bool:
    """Different tasks have had the same answer, and it does not change with every run."""
    tasks = defaultdict(set)
    answers = [frozenset(sighting.detail["offered"]) for sighting in sightings]
    for answer, sighting in zip(answers, sightings, strict=True):
        tasks[answer].add(sighting.task)
    return any(len(tasks[answer]) >= 2 for answer in answers[:_VOLATILE_AFTER])
