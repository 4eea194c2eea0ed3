"""Recoveries and pitfalls: an error, and the fixes that worked most often."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from hardwon.cards.advice.common import commonest, in_force, runs, topic
from hardwon.cards.lessons import Advice, ErrorDetail, Fix, Retirement, Sighting

_UNTRUSTED_WEIGHT = 0.6
_SHORT = 60


def advise_on_error(sightings: Sequence[Sighting], retirements: Sequence[Retirement]) -> Advice:
    details: list[ErrorDetail] = [sighting.detail for sighting in sightings]
    ranked = _rank_fixes(details, _current_fixes(sightings, retirements))
    call = commonest(detail["call"] for detail in details)
    typical = next(detail for detail in details if detail["call"] == call)
    problem = _problem(typical, commonest(detail["quotation"] for detail in details))
    facts: dict[str, Any] = {
        name: typical[name] for name in ("tool", "language", "action", "call", "quotation", "names")
    }
    facts["surveys"] = _surveys(details)
    facts["topic"] = topic(sightings)
    facts["wasted"] = round(sum(detail["wasted"] for detail in details) / len(details), 2)
    if not ranked:
        text = f"{problem} {_in_vain(details)}".strip()
        return Advice("pitfall", "failure", text, "pitfall", runs(len(details)), facts, typical["shape"])
    (best, worked), *others = ranked
    rivals = [fix for fix, count in others[:1] if count >= 2 and count * 5 >= worked and len(fix["say"]) <= _SHORT]
    text = " ".join([problem, f"{best['say']} worked.", *(f"{fix['say']} also worked." for fix in rivals)])
    tally = runs(worked) if worked == len(details) else f"{worked} of {len(details)} runs"
    retires = call if typical["gone"] and best["kind"] == "call" else ""
    facts |= {"fix": best, "seen": sightings[0].started_at.isoformat()}
    return Advice("recovery", "success", text, best["key"], tally, facts, typical["shape"], retires)


def _current_fixes(sightings: Sequence[Sighting], retirements: Sequence[Retirement]) -> list[Fix | None]:
    """Each sighting's fix, brought up to date where the call that it recommends has been retired."""
    fixes: list[Fix | None] = [sighting.detail["fix"] for sighting in sightings]
    worked = ((fix.get("call", ""), s.started_at) for fix, s in zip(fixes, sightings, strict=True) if fix)
    retired = in_force(retirements, worked)
    return [_succeeded_by(fix, retired[fix["call"]]) if fix and fix.get("call") in retired else fix for fix in fixes]


def _succeeded_by(fix: Fix, retirement: Retirement) -> Fix:
    say = fix["say"].replace(retirement.old, retirement.new)
    key = f"{fix['kind']}:{retirement.action}"
    return Fix(kind=fix["kind"], key=key, say=say, call=retirement.new, action=retirement.action)


def _rank_fixes(details: Sequence[ErrorDetail], fixes: Sequence[Fix | None]) -> list[tuple[Fix, int]]:
    """Each fix in its commonest wording, with the runs in which it worked; the best first."""
    worked: dict[str, list[Fix]] = defaultdict(list)
    weight: dict[str, float] = defaultdict(float)
    failed_since: dict[str, int] = defaultdict(int)
    for detail, fix in zip(details, fixes, strict=True):
        if fix:
            worked[fix["key"]].append(fix)
            weight[fix["key"]] += 1 if detail["trusted"] else _UNTRUSTED_WEIGHT
        for tried in detail["in_vain"]:
            failed_since[tried["key"]] += tried["key"] not in worked
    # A fix that has only failed since it last worked is out of date, however well it did before.
    live = [key for key in worked if failed_since[key] < 3]
    ranked = []
    for key in sorted(live, key=lambda key: -weight[key]):  # stable: a tie goes to the more recent
        say = commonest(fix["say"] for fix in worked[key])
        ranked.append((next(fix for fix in worked[key] if fix["say"] == say), len(worked[key])))
    return ranked


def _problem(detail: ErrorDetail, quotation: str) -> str:
    if detail["language"] in ("shell", "http"):
        return f"{detail['tool']}: `{detail['call']}` failed" + (f' with "{quotation}".' if quotation else ".")
    return f'{detail["tool"]}: "{quotation}".' if quotation else f"{detail['tool']} failed."


def _in_vain(details: Sequence[ErrorDetail]) -> str:
    attempts = [fix["say"] for detail in details for fix in detail["in_vain"]]
    return f"{commonest(attempts)} did not help." if attempts else ""


def _surveys(details: Sequence[ErrorDetail]) -> dict[str, int]:
    counts: dict[str, int] = defaultdict(int)
    for detail in details:
        for survey in detail["surveys"]:
            counts[survey] += 1
    return dict(sorted(counts.items()))
