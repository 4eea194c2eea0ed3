"""What is kept of one run: for each kind of call that it made, how it made it."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Annotated
from urllib.parse import quote, unquote

from pydantic import Field

from hardwon.ids import digest
from hardwon.lessons.contrast.sources import holds, is_date, scalars
from hardwon.lessons.contrast.traits import Lead, Trait, is_an_action, subject_of
from hardwon.lessons.proposal import ANY_CALL
from hardwon.lessons.run import Move, Run
from hardwon.privacy.origins import has_id_shape
from hardwon.privacy.sealing import Seal, seal, unseal
from hardwon.traces.echo import without_echoes

_MOST_SUBJECTS, _MOST_CALLS, _MOST_TRAITS, _MOST_SEALED, _MOST_TIES = 12, 10, 32, 6, 6
_MOST_OPENED = 12
_SALT = "contrast"


@dataclass(frozen=True, kw_only=True)
class Conduct:
    subject: str
    """The form of call, or `ANY_CALL` for the run's choice of actions."""
    traits: Annotated[tuple[Trait, ...], Field(max_length=_MOST_TRAITS)] = ()
    """A `value` stands here as a short hash."""
    sealed: Seal | None = None
    """The values, readable only once independent tasks have shown them."""
    calls: Annotated[int, Field(ge=0, le=10**9)] = 0
    """The length of the whole run."""
    case: str = ""
    """A short hash of the ids that the user gave. Runs about one order are one task, in whatever words."""
    topic: tuple[str, ...] = ()
    usual_percent: Annotated[int, Field(ge=0, le=100)] = 50
    """How many of the scope's latest runs had succeeded when this one was learned."""


@dataclass
class Calls:
    """A run's calls of one form in one scope."""

    steps: list[int] = field(default_factory=list)
    traits: dict[Trait, None] = field(default_factory=dict)

    def add(self, move: Move, traits: Iterable[Trait]) -> None:
        self.steps.append(move.index)
        self.traits |= dict.fromkeys(traits)


def calls_of(run: Run) -> dict[tuple[str, str], Calls]:
    """By scope and subject. A call that raised an error is another kind's lesson."""
    lead = Lead(without_echoes(run.privacy.speech), run.privacy)
    found: dict[tuple[str, str], Calls] = {}
    for move in (move for move in run.moves if not move.step.interrupted):
        subject = "" if move.step.failed else subject_of(move.call)
        # A coding task's outcome turns on the code, of which the calls show nothing.
        for scope in (scope for scope in run.scopes_of(move) if subject and not scope.startswith("repo:")):
            if (calls := _with_room(found, scope, subject)) is not None:
                # A look-up that comes only before a second such action was still skipped before the first.
                calls.add(move, (t for t in lead.traits(move.call) if t[0] != "after" or len(calls.steps) == 1))
            act: Trait = ("act", subject, "")
            if is_an_action(move.call) and act not in _acts(found, scope).traits:
                _acts(found, scope).add(move, [act])
        lead.add(move.step, move.call)
    return found


def conduct(run: Run, scope: str, subject: str, calls: Calls) -> Conduct:
    traits = list(calls.traits)[:_MOST_TRAITS]
    values = [text for sort, _, text in traits if sort == "value" and _may_be_kept(run, scope, text)][:_MOST_SEALED]
    kept = (_hashed(trait) for trait in traits if trait[0] != "value" or trait[2] in values)
    *ids, task = run.privacy.ties
    return Conduct(
        subject=subject,
        traits=tuple(sorted(kept)),
        sealed=seal("", map(_as_a_word, values), [*ids[:_MOST_TIES], task], _SALT) if values else None,
        calls=len(run.moves),
        case=run.once(_case),
        topic=run.topic,
    )


def spelled(trait: Trait, shown_by: Sequence[Conduct]) -> Trait | None:
    """With its value in the place of the hash. None unless runs for different people have shown that value."""
    if trait[0] != "value":
        return trait
    seals = [one.sealed for one in shown_by if one.sealed][:_MOST_OPENED]
    opened: Iterator[Trait] = (("value", trait[1], _as_json(w)) for ws in unseal(seals, _SALT) for w in ws if w)
    return next((one for one in opened if _hashed(one) == trait), None)


def _case(run: Run) -> str:
    passed = (value for move in run.moves for _, value in scalars(move.call.fields) if not is_date(value))
    ids = {text for value in passed if len(text := str(value).lower()) > 3 and has_id_shape(text)} & run.privacy.said
    return digest(sorted(ids), length=6) if ids else ""


def _with_room(found: dict[tuple[str, str], Calls], scope: str, subject: str) -> Calls | None:
    if (scope, subject) not in found and len(found) >= _MOST_SUBJECTS:
        return None
    calls = found.setdefault((scope, subject), Calls())
    return calls if len(calls.steps) < _MOST_CALLS else None


def _acts(found: dict[tuple[str, str], Calls], scope: str) -> Calls:
    return found.setdefault((scope, ANY_CALL), Calls())


def _may_be_kept(run: Run, scope: str, text: str) -> bool:
    """Never what was typed into a site, nor what the system prompt tells of the customer. It may tell the day."""
    value = json.loads(text)
    told = (message.text.lower() for message in run.trace.messages if message.role == "system")
    return not scope.startswith("site:") and (is_date(value) or not any(holds(prompt, value) for prompt in told))


def _hashed(trait: Trait) -> Trait:
    return ("value", trait[1], digest(trait[2], length=8)) if trait[0] == "value" else trait


def _as_a_word(text: str) -> str:
    """Only words can be sealed. The first letter says whether it is text or a figure."""
    return ("t" if text.startswith('"') else "n") + quote(text.strip('"'), safe="").replace("%", "+")


def _as_json(word: str) -> str:
    text = unquote(word[1:].replace("+", "%"))
    return json.dumps(text) if word.startswith("t") else text
