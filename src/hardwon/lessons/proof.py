"""The burden of proof: which of the fixes that runs showed for an error may be advised."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from hardwon.calls import symptoms
from hardwon.calls.fix import Fix, Tweak
from hardwon.lessons.episodes import Proof
from hardwon.lessons.form import fare
from hardwon.lessons.model import Retirement, Sighting, Surroundings
from hardwon.lessons.otherwise import tasks_that_did_otherwise
from hardwon.lessons.tallies import ONE_TASK, commonest, in_force, is_banned, tasks
from hardwon.lessons.wording import as_order
from hardwon.privacy.sealing import Seal

Nature = Literal["rule", "setup", "other"]
"""An error states a rule of its tool; or finds fault with the machine; or may be anything."""

_OUT_OF_DATE_AFTER = 3
_FAILED_RUNS_WEIGHT = 0.6


@dataclass(frozen=True, kw_only=True)
class ErrorDetail:
    """What one run showed of one error. The defaults are right for what the first learner stored."""

    tool: str
    language: str
    action: str
    call: str
    quotation: str
    sealed: Seal | None = None
    shape: str
    names: tuple[str, ...] = ()
    nature: Nature = "rule"
    fix: Fix | None = None
    proof: Proof | None = None
    blames: str = ""
    only_adds: bool = False
    held: str = ""
    """Why the fix has to wait for a person."""
    in_vain: tuple[Fix, ...] = ()
    """What was tried and met the error again."""
    surveys: tuple[str, ...] = ()
    """The kinds of look-up that were made on the way to the fix."""
    gone: bool = False
    """Whether the error says that the call does not exist, or exists no more."""
    failed_task: bool = False
    trusted: bool = True
    """The first learner's word for `not failed_task`."""
    wasted: int = 0
    """The calls that were spent on the error."""
    topic: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        """What the types cannot say of another node's evidence, and advice relies on."""
        if self.fix and self.fix.kind == "call" and not (self.fix.call and self.fix.action):
            raise ValueError("its fix is another call, but names none")
        if not 0 <= self.wasted <= 10**9:
            raise ValueError("its count of wasted calls is out of range")


@dataclass(frozen=True)
class Claim:
    """One fix, with the runs that showed it."""

    fix: Fix
    sightings: list[Sighting[ErrorDetail]]
    doubt: str
    """Why it is only a guess; "" when it is advice."""

    @property
    def failed_tasks(self) -> int:
        return sum(sighting.detail.failed_task or not sighting.detail.trusted for sighting in self.sightings)

    @property
    def weight(self) -> float:
        return len(self.sightings) - self.failed_tasks * (1 - _FAILED_RUNS_WEIGHT)


def claims(sightings: Sequence[Sighting[ErrorDetail]], scope: Surroundings) -> list[Claim]:
    """The best first. A tie goes to the command that has worked in more runs, and then to the more recent."""
    shown: dict[str, list[tuple[Fix, Sighting[ErrorDetail]]]] = defaultdict(list)
    failed_since: dict[str, int] = defaultdict(int)
    for sighting, fix in zip(sightings, _current_fixes(sightings, scope), strict=True):
        if fix:
            shown[fix.key].append((fix, sighting))
        for tried in sighting.detail.in_vain:
            failed_since[tried.key] += tried.key not in shown
    found = []
    for key, pairs in shown.items():
        fixes, theirs = [fix for fix, _ in pairs], [sighting for _, sighting in pairs]
        fixes = [fix for fix in fixes if not fix.say] or fixes
        usual = commonest(map(as_order, fixes))
        fix = _as_agreed(next(fix for fix in fixes if as_order(fix) == usual), pairs)
        if _is_a_choice(fix, sightings):
            doubt = "another task gave that command something else"
        elif failed_since[key] >= _OUT_OF_DATE_AFTER:
            doubt = "it has failed since it last worked"
        else:
            doubt = _doubt(fix, theirs, scope)
        found.append(Claim(fix, theirs, doubt))
    weights = [claim.weight for claim in found]

    def rank(claim: Claim) -> tuple[float, int]:
        is_tied = weights.count(claim.weight) > 1 and claim.fix.kind == "call"
        return -claim.weight, -fare(scope, claim.fix.action).worked if is_tied else 0

    return sorted(found, key=rank)


def _is_a_choice(fix: Fix, sightings: Sequence[Sighting[ErrorDetail]]) -> bool:
    """One task's `workspace select staging`, where another selected something else."""
    command, _, chosen = fix.call.rpartition(" ")
    if fix.kind != "before" or " " not in command or not chosen[:1].isalnum():
        return False
    calls = [(s.detail.fix.call, s) for s in sightings if s.detail.fix and s.detail.fix.kind == "before"]
    others = (call.rpartition(" ") for call, _ in calls if call != fix.call)
    is_alone = tasks(sighting for call, sighting in calls if call == fix.call) == 1
    return is_alone and any(theirs == command and word[:1].isalnum() for theirs, _, word in others)


def _as_agreed(fix: Fix, shown: Sequence[tuple[Fix, Sighting[ErrorDetail]]]) -> Fix:
    """With the option's value or the step's operands, once two tasks and three in four agree on them."""
    tasks_of: dict[tuple[str, tuple[str, ...]], set[str]] = defaultdict(set)
    for one, sighting in shown:
        tasks_of[one.setting, one.spelled].add(sighting.task)
    (setting, spelled), agreed = max(tasks_of.items(), key=lambda item: (len(item[1]), item[0]))
    is_usual = len(agreed) >= 2 and len(agreed) * 4 >= tasks(sighting for _, sighting in shown) * 3
    if is_usual and setting:
        return replace(fix, kind="arguments", tweaks=(Tweak("add", setting),))
    return replace(fix, spelled=spelled if is_usual else ()).in_full()


def _doubt(fix: Fix, sightings: Sequence[Sighting[ErrorDetail]], scope: Surroundings) -> str:
    details = [sighting.detail for sighting in sightings]
    proofs = {detail.proof for detail in details}
    if fix.call and fix.kind != "rename" and is_banned(fix.call, scope.bans()):
        return "the operator has forbidden that command"
    if fix.tweaks and (others := tasks_that_did_otherwise(scope, details[0].shape)) > tasks(sightings):
        return f"{others} tasks got past the error in a way of their own"
    if proofs & {"named", None}:
        return ""
    # A form that usually works may still need more in some cases. It is no reason to give the form up.
    is_refutable = not ("alone" in proofs and (details[0].only_adds or not details[0].blames))
    blamed = details[0].blames or (details[0].call if details[0].nature == "other" else "")
    if is_refutable and blamed and (usual := fare(scope, blamed)).usually_works:
        return f"`{blamed}` worked as it is in {usual.worked} of {usual.worked + usual.failed} runs"
    if "alone" in proofs or tasks(sightings) >= 2:
        return ""
    return f"something else changed too, and {ONE_TASK}" if "guess" in proofs else ONE_TASK


def _current_fixes(sightings: Sequence[Sighting[ErrorDetail]], scope: Surroundings) -> list[Fix | None]:
    """Each sighting's fix, brought up to date where the call that it recommends has been retired."""
    fixes = [sighting.detail.fix for sighting in sightings]
    worked = [(fix.call, s.started_at) for fix, s in zip(fixes, sightings, strict=True) if fix and fix.call]
    retired = in_force(scope.retirements(), worked) if worked else {}
    return [_succeeded_by(fix, retired[fix.call]) if fix and fix.call in retired else fix for fix in fixes]


def _succeeded_by(fix: Fix, retirement: Retirement) -> Fix:
    key = f"{fix.kind}:{retirement.action}"
    return replace(fix, key=key, say="", spelled=(), call=retirement.new, action=retirement.action)


def is_unfounded(detail: ErrorDetail) -> bool:
    """For what the first learner stored. It took whatever a shell ran next for the fix, whatever else had changed."""
    if detail.proof is not None or detail.language != "shell":
        return False
    return not symptoms.is_about_the_setup(detail.quotation) or bool(detail.fix and detail.fix.kind == "retry")
