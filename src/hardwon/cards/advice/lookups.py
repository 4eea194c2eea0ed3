"""Look-ups: the part of a repeated answer that runs went on to use."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from hardwon.cards.advice.common import commonest, runs
from hardwon.cards.lessons import Advice, LookupDetail, Retirement, Sighting
from hardwon.ids import digest

MAX_NAMES = 30
_VOLATILE_AFTER = 3
_AGREEMENT = 0.7


@lru_cache(maxsize=10_000)
def name_hash(name: str) -> str:
    return digest(name.lower(), length=5)


def advise_on_lookup(sightings: Sequence[Sighting], retirements: Sequence[Retirement]) -> Advice | None:
    answers = [sighting for sighting in sightings if sighting.detail["offered"]]
    latest: LookupDetail = (answers or sightings)[0].detail
    is_retired = any(r.old == latest["call"] and r.at >= sightings[0].started_at for r in retirements)
    names = _current_names(sightings)
    if is_retired or not names or not _is_repeated(sightings, answers):
        return None
    call = commonest(sighting.detail["call"] for sighting in answers or sightings)
    if answers:
        asked = f"`{call}`" if latest["language"] == "plain" else f"{latest['tool']}: `{call}`"
        is_whole = {name_hash(name) for name in names} == set(latest["offered"])
        text = f"{asked} {'gives' if is_whole else 'includes'} {', '.join(names)}."
    else:
        text = f"{latest['tool']}: the columns of `{call}` include {', '.join(names)}."
    facts = {"tool": latest["tool"], "survey": latest["survey"], "about": latest["about"], "call": call}
    facts["names"] = [name.lower() for name in names]
    return Advice("lookup", "success", text, digest(sorted(latest["offered"])), runs(len(sightings)), facts)


def _current_names(sightings: Sequence[Sighting]) -> list[str]:
    """The names that runs used and that nothing later has ruled out, in the order and spelling of the answer."""
    place: dict[str, int] = {}
    missing: set[str] = set()
    uses: Counter[str] = Counter()
    spelling: dict[str, str] = {}
    for detail in (sighting.detail for sighting in sightings):
        place = place or {hashed: n for n, hashed in enumerate(detail["offered"])}
        for name in detail["used"]:
            if name.lower() not in missing and (not place or name_hash(name) in place):
                uses[name.lower()] += 1
                if detail["offered"] or name.lower() not in spelling:
                    spelling[name.lower()] = name
        missing.update(name for name in detail.get("missing", ()) if name not in uses)
    kept = sorted(uses, key=lambda name: (-uses[name], name))[:MAX_NAMES]
    return [spelling[name] for name in sorted(kept, key=lambda name: (place.get(name_hash(name), len(place)), name))]


def _is_repeated(sightings: Sequence[Sighting], answers: Sequence[Sighting]) -> bool:
    """Different tasks have needed the same answer, and it does not change with every run."""
    if len(answers) < len(sightings):  # columns, which are worth a card once a run has looked for them or stumbled
        sought = answers or any(sighting.detail.get("missing") for sighting in sightings)
        return bool(sought) and len({sighting.task for sighting in sightings}) >= 2
    return any(
        one.task != other.task and _mostly_agree(set(one.detail["offered"]), set(other.detail["offered"]))
        for one in answers[:_VOLATILE_AFTER]
        for other in answers
    )


def _mostly_agree(one: set[str], other: set[str]) -> bool:
    return len(one & other) >= _AGREEMENT * len(one | other)
