"""Which cards answer an error: its own, then what resolved errors of its shape, then what is merely like it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from enum import IntEnum

from hardwon.calls import symptoms
from hardwon.calls.language import Failure
from hardwon.calls.registry import language_of
from hardwon.calls.signature import fits, wording
from hardwon.cards import repository
from hardwon.cards.model import CardRow
from hardwon.cards.serving import may_serve
from hardwon.context import Context
from hardwon.db.session import Session
from hardwon.lessons.kind import LessonKind
from hardwon.lessons.lookup import LookupFacts
from hardwon.lessons.model import LessonKey
from hardwon.lessons.recovery import ErrorFacts
from hardwon.lessons.registry import KINDS, facts_of
from hardwon.lessons.run import is_trusted
from hardwon.privacy.lexicon import FILLER
from hardwon.recall.finding import find
from hardwon.recall.model import Contender
from hardwon.recall.ranking import merit, one_of_each_text
from hardwon.scopes import GENERAL
from hardwon.traces.call import Call

_SAME_SHAPE_LIMIT = 40
_LOOKUP_LIMIT = 200
_EXTRA_SIMILARITY = 0.2
_BY_SHAPE = {family: kind for family, kind in KINDS.items() if type(kind).shapes is not LessonKind.shapes}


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


def answers(context: Context, failures: Sequence[Failure[Call]], scopes: Sequence[str]) -> list[Contender]:
    """`failures` is the error as each sort of scope, trusted or not, would quote it.

    Only an error that is new in wording and in shape costs an embedding.
    """
    with context.read() as session:
        found = [one for failure in failures for one in _by_signature(context, session, failure, scopes)]
    found = [one for one in found if one.row["scope"] in scopes] or found  # what the scope knows overrules the general
    if not found and failures[0].error.line:
        found = list(_by_similarity(context, failures[0], scopes))
    return one_of_each_text(one for one in found if not _was_followed(one.row, failures[0].call))


def _was_followed(row: CardRow, call: Call) -> bool:
    """Then the error has another cause this time."""
    facts = facts_of(row) if language_of(call).runs_files and row["family"] == "error" else None
    return bool(facts and facts.fix and language_of(call).has_followed(call, facts.call, facts.fix))


def _contender(row: CardRow, match: Match, closeness: float, similarity: float | None = None) -> Contender:
    match = Match.FLAGGED if row["status"] == "flagged" else match
    return Contender(row, match + merit(row, closeness, in_scope=True), similarity, _REASONS[match])


def _exact(row: CardRow) -> Contender:
    return _contender(row, Match.SAME_ERROR if row["outcome"] == "success" else Match.NO_FIX, 1.0)


def _by_signature(
    context: Context, session: Session, failure: Failure[Call], scopes: Sequence[str]
) -> Iterator[Contender]:
    patterns = context.settings.trusted_scopes
    reach = [s for s in dict.fromkeys([*scopes, GENERAL]) if is_trusted(s, patterns) == failure.reading.trusted]
    ids = [LessonKey(scope, "error", failure.error.key).card_id(context.tenant) for scope in reach]
    known = [row for row in repository.served(session, ids) if may_serve(context, row)]
    yield from map(_exact, known)
    surveys: Counter[str] = Counter()
    for family, kind in _BY_SHAPE.items():
        # Most scopes have no card of the rarer kinds, and that is remembered from one error to the next.
        if family != "error" and not repository.of_family(session, reach, family, 1):
            continue
        is_answered = known and (family == "error" or symptoms.is_not_installed(failure.error.line))
        for shape in () if is_answered and not failure.error.names else kind.shapes(failure):
            rows = repository.of_error_shape(session, reach, family, shape, _SAME_SHAPE_LIMIT)
            for row in (row for row in rows if may_serve(context, row) and row["facts"]):
                facts = facts_of(row)
                surveys.update(facts.surveys if isinstance(facts, ErrorFacts) and failure.error.names else {})
                if not is_answered and (fit := kind.fit(facts, failure)):
                    yield _exact(row) if fit == 1 else _contender(row, Match.SAME_SHAPE, fit)
    if surveys and not (known and language_of(failure.call).shows_call):
        rows = repository.of_family(session, reach, "lookup", _LOOKUP_LIMIT)
        yield from _lookups([row for row in rows if may_serve(context, row) and row["facts"]], failure.call, surveys)


def _lookups(rows: Sequence[CardRow], call: Call, surveys: Counter[str]) -> Iterator[Contender]:
    for row in rows:
        facts: LookupFacts = facts_of(row)
        if surveys[facts.survey] and set(facts.about) <= call.names:
            share = surveys[facts.survey] / max(surveys.values())
            yield _contender(row, Match.LOOKUP if share >= 0.5 else Match.SAME_SHAPE, share)


def _by_similarity(context: Context, failure: Failure[Call], scopes: Sequence[str]) -> Iterator[Contender]:
    # An error is short and names its tool, so it takes more likeness than a task does to mean anything.
    floor = context.settings.min_similarity + _EXTRA_SIMILARITY
    call, error, language = failure.call, failure.error, language_of(failure.call)
    is_the_tasks_own = language.is_the_work(failure) or symptoms.is_missing_path(error.line)
    for row, similarity in find(
        context, f'{call.tool} failed with "{error.quotation or error.line}"', scopes, depth=20
    ):
        facts = facts_of(row)
        if not may_serve(context, row):
            continue
        if facts is None or row["kind"] == "insight":
            if similarity >= floor - _EXTRA_SIMILARITY / 2:
                yield _contender(row, Match.SIMILAR, similarity, similarity)
        elif isinstance(facts, ErrorFacts) and not is_the_tasks_own:
            is_same_call = facts.action == call.action or not language.place(call, error)
            if facts.tool == call.tool and fits(facts.quotation, error.line) and is_same_call:
                yield _exact(row)
            elif similarity >= floor and facts.fix and is_same_call and _shares_the_point(facts, failure):
                yield _contender(row, Match.SIMILAR, similarity, similarity)


def _shares_the_point(facts: ErrorFacts, failure: Failure[Call]) -> bool:
    """Any two errors of one tool read alike to an embedder. Related ones also share a name, or most of their words."""
    if failure.error.names and facts.names:
        return not set(failure.error.names).isdisjoint(facts.names)
    ours, theirs = (set(wording(text).split()) - _IN_ANY_ERROR for text in (failure.error.quotation, facts.quotation))
    return len(ours & theirs) * 2 >= max(len(ours), len(theirs)) > 0


_IN_ANY_ERROR = FILLER | {"error", "failed"}
