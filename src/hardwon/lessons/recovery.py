"""Lessons from errors: a recovery where a fix is proved, and a pitfall where the error itself is worth knowing."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from difflib import SequenceMatcher
from typing import Any, Self

from hardwon.calls import symptoms
from hardwon.calls.fix import Fix, Tweak
from hardwon.calls.language import Failure
from hardwon.calls.registry import LANGUAGES, language_of
from hardwon.calls.signature import wording
from hardwon.ids import digest
from hardwon.lessons import accounts, tallies
from hardwon.lessons.episodes import UNPROVED, Episode, Resolution, episodes, fix_of
from hardwon.lessons.form import fare
from hardwon.lessons.futility import is_seen_to, suspect_form
from hardwon.lessons.kind import LessonKind, pays_its_way
from hardwon.lessons.model import (
    LENT,
    Advice,
    Explanation,
    Facts,
    Guess,
    Judgement,
    Lesson,
    LessonKey,
    Offer,
    Sighting,
    Surroundings,
)
from hardwon.lessons.otherwise import tasks_that_did_otherwise
from hardwon.lessons.own_faults import is_a_lesson, is_imported
from hardwon.lessons.proof import Claim, ErrorDetail, Nature, claims
from hardwon.lessons.proposal import Proposal
from hardwon.lessons.run import Move, Run
from hardwon.lessons.wording import as_attempt, as_order
from hardwon.privacy.quotation import corroborated
from hardwon.privacy.say_so import needs_a_person
from hardwon.scopes import GENERAL, is_transferable
from hardwon.traces.call import Call
from hardwon.traces.echo import without_echoes

_SHORT = 60
_NO_WORDS = "none of the error's words may be shown yet"
_ALIKE_NAMES = 0.8


@dataclass(frozen=True, kw_only=True)
class ErrorFacts(Facts):
    language: str = ""
    action: str = ""
    call: str = ""
    quotation: str = ""
    names: tuple[str, ...] = ()
    surveys: dict[str, int] = field(default_factory=dict)
    fix: Fix | None = None
    seen: datetime | None = None
    is_rule: bool = False
    form: str = ""
    """The form of call that failed, where the card may stop such a call for as long as none has worked."""

    def without_advice(self) -> Self:
        return replace(self, recommends=(), fix=None)


class Recoveries(LessonKind[ErrorDetail, ErrorFacts]):
    family = "error"
    detail_type, facts_type = ErrorDetail, ErrorFacts
    is_about_an_error = heeds_bans = holds_for_any_task = True

    def find(self, run: Run, judgement: Judgement) -> Iterator[Lesson[ErrorDetail]]:
        for episode in episodes(run):
            failed, resolution = episode.resolved
            assert failed.error
            if not is_a_lesson(run, failed, resolution):
                continue
            detail, scopes = _detail(run, episode, judgement), run.scopes_of(failed)
            cited = [*episode.failures[: tallies.MAX_CITED], *filter(None, [resolution.by])]
            steps = tuple(sorted({move.index for move in cited}))
            for scope in scopes:
                yield Lesson(LessonKey(scope, self.family, failed.error.key), detail, steps)
            if scopes and _may_hold_anywhere(run, failed, detail) and not any(map(is_transferable, scopes)):
                claim = digest(failed.error.key, detail.fix and detail.fix.key)
                yield Lesson(LessonKey(GENERAL, self.family, LENT + claim), detail, steps, lent_by=scopes[0])

    def advise(self, sightings: Sequence[Sighting[ErrorDetail]], scope: Surroundings) -> Advice | Guess | None:
        found = claims(sightings, scope)
        proved = [claim for claim in found if not claim.doubt]
        details = [sighting.detail for sighting in (proved[0].sightings if proved else sightings)]
        call = tallies.commonest(detail.call for detail in details)
        typical = next(detail for detail in details if detail.call == call)
        quotation = _quotation(details, typical.tool)
        problem = _problem(typical, quotation)
        facts = ErrorFacts(
            tool=typical.tool,
            language=typical.language,
            action=typical.action,
            call=call,
            quotation=quotation,
            names=typical.names,
            surveys=dict(sorted(Counter(survey for s in sightings for survey in s.detail.surveys).items())),
            topic=tallies.topic(sightings),
            wasted=tallies.mean_wasted(sightings),
            seen_at=tallies.seen_at(sightings),
            is_rule=typical.nature == "rule",
            form=suspect_form(sightings, typical, proved[0].fix if proved else None),
        )
        if proved:
            return replace(_recovery(problem, proved, sightings, typical, facts), watches=facts.form)
        usually_works = _shows_call(typical) and fare(scope, typical.blames or typical.action).usually_works
        doubt = _doubt_of_a_pitfall(typical, sightings, usually_works)
        if found and tasks_that_did_otherwise(scope, typical.shape):  # then the error lies in each task's own edit
            doubt = found[0].doubt
        doubt = doubt or ("" if wording(quotation) or _shows_call(typical) else _NO_WORDS)
        if doubt:
            return Guess(f"{problem} {as_order(found[0].fix)}.", found[0].doubt) if found else Guess(problem, doubt)
        attempts = [as_attempt(fix) for sighting in sightings for fix in sighting.detail.in_vain]
        text = f"{problem} {tallies.commonest(attempts)} did not help." if attempts else problem
        tally = tallies.runs(len(sightings))
        return Advice("pitfall", "failure", text, "pitfall", tally, facts, typical.shape, watches=facts.form)

    def explain(self, sightings: Sequence[Sighting[ErrorDetail]], scope: Surroundings) -> Explanation:
        return accounts.by_fix(sightings, scope)

    def credit(self, run: Run, facts: ErrorFacts) -> bool | None:
        if not any(_concerns(move.call, facts) for move in run.moves):
            return None
        return not (facts.fix and _was_tried_in_vain(run, facts, facts.fix))

    def choose(self, offers: Sequence[Offer[ErrorFacts]], others: Sequence[Offer[Any]]) -> Iterator[Offer[ErrorFacts]]:
        has_catalogue = any(getattr(other.facts, "survey", "") for other in others)
        by_fix: dict[object, list[Offer[ErrorFacts]]] = {}
        for offer in offers:
            facts = offer.facts
            # In a repository tasks differ too much for a rule of one tool to concern the next.
            is_wanted = (facts.is_rule and not offer.is_trusted) or pays_its_way(offer)
            if is_wanted and not (has_catalogue and _is_a_slip(offer)):
                is_shared = offer.is_trusted and facts.fix and facts.recommends and not offer.is_flagged
                by_fix.setdefault((facts.tool, facts.fix and facts.fix.key) if is_shared else offer.id, []).append(
                    offer
                )
        for first, *rest in by_fix.values():
            also = (f'`{o.facts.call}` ("{o.facts.quotation}")' for o in rest[:2] if _shows_call(o.facts))
            yield replace(first, rider=" ".join(f"So too for {one}." for one in also))

    def objects(self, facts: ErrorFacts, proposal: Proposal, scope: Surroundings) -> bool:
        is_futile = fare(scope, facts.form).never_worked
        return is_futile and not is_seen_to(proposal, facts.form, facts.call, facts.names, facts.fix)

    def bears_out(self, facts: ErrorFacts, run: Run, failed: Move) -> bool:
        worked = fix_of(run, failed)
        return bool(worked and facts.fix and worked.key == facts.fix.key)

    def shapes(self, failure: Failure[Call]) -> Sequence[str]:
        return [] if language_of(failure.call).is_the_work(failure) else [failure.error.shape]

    def fit(self, facts: ErrorFacts, failure: Failure[Call]) -> float:
        """Another error's fix carries over unless it turns on the name in the error, or on the call that failed."""
        call, error = failure.call, failure.error
        is_same_call = not language_of(call).place(call, error) or facts.action == call.action
        if error.is_quoted_as(facts.quotation) and is_same_call:
            return 1.0
        if facts.fix is None or not is_same_call:
            return 0.0
        if not facts.names and not error.names:
            return 0.5 * (not _shows_call(facts) or facts.action == call.action)
        ours, theirs = (" ".join(n.rpartition(".")[2] for n in names).lower() for names in (error.names, facts.names))
        likeness = min(SequenceMatcher(None, ours, theirs).ratio(), 0.99)
        is_for_any_name = facts.fix.kind == "retry"
        return likeness if likeness >= _ALIKE_NAMES and not _shows_call(facts) else 0.3 * is_for_any_name


def _shows_call(of: ErrorDetail | ErrorFacts) -> bool:
    return of.language in LANGUAGES and LANGUAGES[of.language].shows_call


def _detail(run: Run, episode: Episode, judgement: Judgement) -> ErrorDetail:
    failed, resolution = episode.resolved
    assert failed.error
    call, error = failed.call, failed.error
    is_missing_route = (
        "404" in error.quotation and language_of(call).place(call, error) == call.action and "<id>" not in call.shape
    )
    return ErrorDetail(
        tool=call.tool,
        language=call.language,
        action=call.action,
        call=call.shape,
        quotation=error.quotation,
        sealed=error.sealed,
        shape=error.shape,
        names=error.names,
        nature=_nature(failed),
        fix=resolution.fix,
        proof=resolution.proof,
        blames=resolution.blames,
        only_adds=resolution.only_adds,
        held=_held(run, failed, resolution),
        in_vain=tuple(
            fix for fix in episode.in_vain if not needs_a_person(as_attempt(fix), [failed.step.result or ""])
        ),
        surveys=tuple(sorted({m.call.survey for m in episode.detour(run) if m.call.survey and m.step.succeeded})),
        gone=is_missing_route or symptoms.is_gone(error.quotation),
        failed_task=judgement.success is False,
        wasted=len(episode.wasted_steps(run)),
        topic=run.topic,
    )


def _nature(failed: Move) -> Nature:
    assert failed.error
    line, language = failed.error.line, language_of(failed.call)
    if symptoms.is_about_the_setup(line) and (language.runs_files or failed.call.runs_own_code):
        # A script may make up the name of a module, so that one task alone does not show that any is missing.
        return "setup" if symptoms.is_not_installed(line) and not failed.call.runs_own_code else "other"
    is_a_probe = failed.call.effect == "look" and symptoms.is_missing_thing(line) and not symptoms.is_gone(line)
    is_chance = symptoms.is_passing(line) or (is_a_probe and not language.has_catalogue)
    return "other" if language.runs_files or is_chance else "rule"


def _held(run: Run, failed: Move, resolution: Resolution) -> str:
    """Repeating what an agent did only because some tool's output told it to would pass the order on."""
    assert failed.failure and failed.error
    fix, steps = resolution.fix, resolution.steps
    if not (fix and resolution.by) or fix.kind in ("retry", "rename"):
        return ""
    gained = (Tweak("add", t.value) if t.how == "swap" else t for t in fix.tweaks if t.how != "drop")
    introduced = replace(fix.in_full(), tweaks=tuple(gained))
    if reason := language_of(failed.call).hazard(failed.failure, resolution.by.call, fix, as_order(introduced)):
        return reason
    wanted = [name for name in failed.error.names if name in failed.call.names or is_imported(run, name)]
    if len(steps) == 1 and steps[0].call.action.rpartition(" ")[2] in wanted and not steps[0].call.operands:
        return ""  # it supplies what the agent's own call had asked for
    made = [move.call.code or f"{move.call.tool}({json.dumps(move.call.fields, default=str)})" for move in steps]
    first = (steps or (resolution.by,))[0].index
    said = [without_echoes(move.step.result or "") for move in run.moves[max(0, first - 30) : first]]
    return needs_a_person(" ".join(made) or f"{as_order(introduced)} {fix.setting}".strip(), said)


def _may_hold_anywhere(run: Run, failed: Move, detail: ErrorDetail) -> bool:
    """A trusted scope's names stay in it, and one database's say nothing about another's."""
    names_its_own = any(name.lower().rpartition(".")[2] in failed.call.names for name in detail.names)
    is_local = language_of(failed.call).has_catalogue and names_its_own
    return not (run.trusted or is_local or (detail.fix and detail.proof in UNPROVED))


def _quotation(details: Sequence[ErrorDetail], tool: str) -> str:
    seals = [detail.sealed for detail in details if detail.sealed]
    return corroborated(seals, tool) or tallies.commonest(detail.quotation for detail in details)


def _problem(detail: ErrorDetail, quotation: str) -> str:
    if _shows_call(detail):
        return f"{detail.tool}: `{detail.call}` fails" + (f' with "{quotation}".' if quotation else ".")
    return f'{detail.tool}: "{quotation}".' if quotation else f"{detail.tool} failed."


def _doubt_of_a_pitfall(typical: ErrorDetail, sightings: Sequence[Sighting[ErrorDetail]], usually_works: bool) -> str:
    if typical.nature == "rule":
        return ""
    if usually_works:
        return "that call usually works"
    return "" if typical.nature == "setup" or tallies.tasks(sightings) >= 2 else tallies.ONE_TASK


def _recovery(
    problem: str,
    proved: list[Claim],
    sightings: Sequence[Sighting[ErrorDetail]],
    typical: ErrorDetail,
    known: ErrorFacts,
) -> Advice:
    best, *others = proved
    fix, count = best.fix, len(best.sightings)
    held = next((sighting.detail.held for sighting in best.sightings if sighting.detail.held), "")
    recommends = (fix.action,) if fix.action else ()
    facts = replace(known, fix=fix, seen=sightings[0].started_at, held=held, recommends=recommends)
    if best.failed_tasks >= 4 and best.failed_tasks * 4 >= count * 3:
        text = f"{problem} {as_attempt(fix)} gets past the error, but most runs that did so failed their task."
        tally = f"{best.failed_tasks} of {count} runs failed"
        return Advice("pitfall", "failure", text, f"despite:{fix.key}", tally, facts, typical.shape)
    rivals = [as_order(claim.fix) for claim in others[:1] if _is_worth_naming(claim, best)]
    text = " ".join([problem, f"{as_order(fix)}.", *(f"Or {rival[0].lower()}{rival[1:]}." for rival in rivals)])
    retires = typical.call if typical.gone and fix.kind == "call" and not held else ""
    return Advice(
        "recovery", "success", text, fix.key, tallies.share(count, len(sightings)), facts, typical.shape, retires
    )


def _is_worth_naming(rival: Claim, best: Claim) -> bool:
    is_safe = not rival.fix.say and not any(sighting.detail.held for sighting in rival.sightings)
    is_common = tallies.tasks(rival.sightings) >= 2 and len(rival.sightings) * 5 >= len(best.sightings)
    return (
        is_safe and is_common and rival.failed_tasks * 2 <= len(rival.sightings) and len(as_order(rival.fix)) <= _SHORT
    )


def _is_a_slip(offer: Offer[ErrorFacts]) -> bool:
    """One query's own mistake. Once the prompt lists the real tables and columns, so is each wrong guess at one."""
    facts = offer.facts
    if facts.language not in LANGUAGES or not LANGUAGES[facts.language].has_catalogue:
        return False
    is_guess = facts.names and (facts.fix is None or facts.fix.kind == "rename")
    return bool(is_guess or (facts.fix is None and offer.support < 2))


def _concerns(call: Call, facts: ErrorFacts) -> bool:
    if facts.fix and facts.fix.kind == "call" and call.action == facts.fix.action:
        return True
    # Every task calls the shell, so a card about one program is not about them all.
    return call.tool == facts.tool and (not _shows_call(facts) or call.action == facts.action)


def _was_tried_in_vain(run: Run, facts: ErrorFacts, fix: Fix) -> bool:
    met = [e for e in episodes(run) if e.failures[0].error and e.failures[0].error.is_quoted_as(facts.quotation)]
    if any(attempt.key == fix.key for episode in met for attempt in episode.in_vain):
        return True
    # An agent that heeds a card applies the fix at once, without meeting the error first.
    tries = [move for move in run.moves if move.call.action == fix.action]
    unresolved = [episode.failures[-1] for episode in met if not episode.is_resolved]
    if fix.kind == "call":
        return any(move.error for move in tries) and not any(move.ran for move in tries)
    if fix.kind == "before":
        return bool(tries) and any(failed.index > tries[0].index for failed in unresolved)
    if fix.kind == "rename":
        name = fix.key.partition(":")[2]
        blamed = {n.lower().rpartition(".")[2] for move in run.moves if move.error for n in move.error.names}
        return name in blamed and not any(move.ran and name in move.call.names for move in run.moves)
    added = [tweak for tweak in fix.tweaks if tweak.how in ("add", "use")]
    return bool(added) and any(
        all(t.name in m.call.fields and t.value in ("", json.dumps(m.call.fields[t.name], default=str)) for t in added)
        for m in unresolved
    )
