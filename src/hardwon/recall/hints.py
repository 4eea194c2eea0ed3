"""Which cards answer an error: its own, then what resolved errors of its shape, then what is merely like it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from enum import IntEnum

from hardwon.calls.signature import ErrorSignature, fits, wording
from hardwon.cards import repository
from hardwon.cards.lessons import LessonKey
from hardwon.cards.model import CardRow
from hardwon.context import Context
from hardwon.db.session import Session
from hardwon.recall.finding import find
from hardwon.recall.model import Candidate
from hardwon.recall.ranking import merit
from hardwon.scopes import GENERAL
from hardwon.traces.call import Call

_SAME_SHAPE_LIMIT = 40
_LOOKUP_LIMIT = 200
_ALIKE_NAMES = 0.8
_EXTRA_SIMILARITY = 0.2


class Match(IntEnum):
    FLAGGED = 0
    SIMILAR = 1
    SAME_SHAPE = 2
    NO_FIX = 3
    LOOKUP = 4
    SAME_ERROR = 5


_REASONS = {
    Match.FLAGGED: "flagged for review, so it comes last",
    Match.SIMILAR: "reads like this error",
    Match.SAME_SHAPE: "is about an error of the same shape",
    Match.NO_FIX: "is about this very error",
    Match.LOOKUP: "a look-up that resolved errors of this shape",
    Match.SAME_ERROR: "is about this very error",
}


def answers(context: Context, call: Call, error: ErrorSignature, line: str, scopes: Sequence[str]) -> list[Candidate]:
    """`line` is the error's own headline. Only an error that is new in wording and in shape costs an embedding."""
    with context.read() as session:
        found = list(_by_signature(context, session, call, error, scopes))
    if not found and line:
        found = list(_by_similarity(context, call, error, line, scopes))
    best: dict[str, Candidate] = {}
    for candidate in sorted(found, key=lambda candidate: (-candidate.score, candidate.row["id"])):
        best.setdefault(candidate.row["text"], candidate)
    return list(best.values())


def _candidate(row: CardRow, match: Match, closeness: float, similarity: float | None = None) -> Candidate:
    match = Match.FLAGGED if row["status"] == "flagged" else match
    return Candidate(row, match + merit(row, closeness, in_scope=True), similarity, _REASONS[match])


def _exact(row: CardRow) -> Candidate:
    return _candidate(row, Match.SAME_ERROR if row["outcome"] == "success" else Match.NO_FIX, 1.0)


def _by_signature(
    context: Context, session: Session, call: Call, error: ErrorSignature, scopes: Sequence[str]
) -> Iterator[Candidate]:
    reach = list(dict.fromkeys([*scopes, GENERAL]))
    ids = [LessonKey(scope, "error", error.key).card_id(context.tenant) for scope in reach]
    known = _own_first(_approved(context, repository.served(session, ids)), scopes)
    yield from map(_exact, known)
    if known and not (error.names and call.language in ("sql", "plain")):
        return
    alike = _approved(context, repository.of_error_shape(session, reach, error.shape, _SAME_SHAPE_LIMIT))
    alike = [row for row in _own_first(alike, scopes) if row["facts"]]
    surveys = sum((Counter(row["facts"]["surveys"]) for row in alike), Counter[str]())
    if surveys:
        lookups = _approved(context, repository.of_family(session, reach, "lookup", _LOOKUP_LIMIT))
        yield from _lookups(_own_first(lookups, scopes), call, surveys)
    for row in [] if known else alike:
        if _is_same_error(row, call, error):
            yield _exact(row)
        elif closeness := _transfers(row, call, error):
            yield _candidate(row, Match.SAME_SHAPE, closeness)


def _approved(context: Context, rows: Sequence[CardRow]) -> list[CardRow]:
    return [row for row in rows if row["approved"] or context.settings.mode != "approve"]


def _own_first(rows: Sequence[CardRow], scopes: Sequence[str]) -> list[CardRow]:
    """What the scope knows overrules what holds in general."""
    return [row for row in rows if row["scope"] in scopes] or list(rows)


def _is_same_error(row: CardRow, call: Call, error: ErrorSignature) -> bool:
    return wording(row["facts"]["quotation"]) == wording(error.quotation) and _is_same_route(row, call)


def _is_same_route(row: CardRow, call: Call) -> bool:
    return call.language != "http" or bool(row["facts"]["action"] == call.action)


def _lookups(rows: Sequence[CardRow], call: Call, surveys: Counter[str]) -> Iterator[Candidate]:
    for row in rows:
        facts = row["facts"]
        if facts and surveys[facts["survey"]] and (set(facts["about"]) <= call.names or call.language == "shell"):
            share = surveys[facts["survey"]] / max(surveys.values())
            yield _candidate(row, Match.LOOKUP if share >= 0.5 else Match.SAME_SHAPE, share)


def _transfers(row: CardRow, call: Call, error: ErrorSignature) -> float:
    """How well another error's fix carries over. One that turns on the name in the error needs a like name."""
    facts = row["facts"]
    if "fix" not in facts or (facts["fix"]["kind"] == "call" and not _is_same_route(row, call)):
        return 0.0
    if not facts["names"] and not error.names:
        return 0.5
    ours, theirs = (
        " ".join(name.rpartition(".")[2] for name in names).lower() for names in (error.names, facts["names"])
    )
    likeness = SequenceMatcher(None, ours, theirs).ratio()
    return likeness if likeness >= _ALIKE_NAMES else 0.3 * (facts["fix"]["kind"] == "retry")


def _by_similarity(
    context: Context, call: Call, error: ErrorSignature, line: str, scopes: Sequence[str]
) -> Iterator[Candidate]:
    # An error is short and names its tool, so it takes more likeness than a task does to mean anything.
    floor = context.settings.min_similarity + _EXTRA_SIMILARITY
    found = find(context, f'{call.tool} failed with "{error.quotation or line}"', scopes, depth=20)
    approved = {row["id"] for row in _approved(context, [row for row, _ in found])}
    for row, similarity in found:
        facts = row["facts"]
        if row["id"] not in approved or row["family"] in ("lookup", "procedure"):
            continue
        if row["family"] != "error" or not facts:
            if similarity >= floor - _EXTRA_SIMILARITY / 2:
                yield _candidate(row, Match.SIMILAR, similarity, similarity)
        elif facts["tool"] == call.tool and fits(facts["quotation"], line) and _is_same_route(row, call):
            yield _exact(row)
        elif similarity >= floor and _shares_the_point(row, error):
            yield _candidate(row, Match.SIMILAR, similarity, similarity)


def _shares_the_point(row: CardRow, error: ErrorSignature) -> bool:
    """Any two errors of one tool read alike to an embedder. Related ones also share a name, or many words."""
    if error.names and row["facts"]["names"]:
        return not set(error.names).isdisjoint(row["facts"]["names"])
    ours, theirs = (
        set(wording(text).split()) - _COMMON_TO_ALL for text in (error.quotation, row["facts"]["quotation"])
    )
    return len(ours & theirs) * 2 >= min(len(ours), len(theirs)) > 0


_COMMON_TO_ALL = frozenset({"a", "be", "error", "failed", "for", "in", "is", "no", "not", "of", "the", "to"})
