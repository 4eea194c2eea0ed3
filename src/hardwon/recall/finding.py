"""Gathers the cards that might suit a question, each with its similarity to it."""

from collections.abc import Sequence
from math import sqrt

from hardwon.cards import repository
from hardwon.cards.indexing import SPACE, bucket, searchable_text
from hardwon.cards.model import CardRow
from hardwon.cards.serving import may_serve
from hardwon.context import Context
from hardwon.db.session import Session
from hardwon.privacy.lexicon import FILLER, words
from hardwon.recall.warming import warm_up
from hardwon.scopes import GENERAL, is_transferable
from hardwon.search.embedder import Vector

_BY_WORDS_LIMIT = 2000
_MAX_QUERY_WORDS = 24
_WIDENINGS = (1, 4, 16)
"""Archived and pending cards have vectors too. While they take over a third of the nearest places, a search widens."""


def find(
    context: Context, question: str, scopes: Sequence[str], *, depth: int, all_scopes: bool = False
) -> list[tuple[CardRow, float]]:
    """The nearest and the best supported of the scopes' cards, and the nearest of those that hold anywhere."""
    warm_up(context, question, scopes, depth)
    vectors = context.search.try_embed([question])
    query = None if vectors is None else vectors[0]
    with context.read() as session:
        rows = _whatever_the_question(session, scopes, depth)
        similarity = {} if query is None else _by_vector(context, session, query, scopes, rows, depth, all_scopes)
        if query is None or _has_stale_cards(context, session):
            reach = None if all_scopes else [*scopes, GENERAL]
            wanted = sorted(_stems(question), key=len, reverse=True)[:_MAX_QUERY_WORDS]
            embedder = None if query is None else context.search.embedder_name
            by_words = repository.with_any_word(session, reach, wanted, _BY_WORDS_LIMIT, unless_by=embedder)
            rows |= {row["id"]: row for row in by_words}
    asked = set() if rows.keys() <= similarity.keys() else _stems(question)
    return [
        (row, similarity[id] if id in similarity else _overlap(asked, _stems(searchable_text(row))))
        for id, row in rows.items()
        if all_scopes or row["scope"] in scopes or is_transferable(row["scope"])
    ]


def _whatever_the_question(session: Session, scopes: Sequence[str], depth: int) -> dict[str, CardRow]:
    best = {scope: repository.best_supported(session, scope, depth) for scope in scopes}
    rows = [row for its in best.values() for row in its]
    if full := [scope for scope, its in best.items() if len(its) == depth]:  # an instruction has little support
        rows += repository.of_family(session, full, "instruction", 2 * depth)
    if any(row["family"] == "lookup" for row in rows):  # a seldom used table may be this task's
        rows += repository.of_family(session, scopes, "lookup", 2 * depth)
    return {row["id"]: row for row in rows}


def _by_vector(
    context: Context,
    session: Session,
    query: Vector,
    scopes: Sequence[str],
    rows: dict[str, CardRow],
    depth: int,
    all_scopes: bool,
) -> dict[str, float]:
    """Adds the nearest cards to `rows`, and returns the similarity of all that have a vector."""
    search, floor = context.search, context.settings.min_similarity
    own, known = sorted({bucket(scope) for scope in scopes} - {GENERAL}), list(rows)
    for width in (depth * times for times in _WIDENINGS):
        (near, anywhere), measured = search.survey(session, SPACE, [own, [GENERAL]], known, query, width)
        if all_scopes:
            anywhere = search.nearest(session, SPACE, None, query, width)
        anywhere = {id: similarity for id, similarity in anywhere.items() if similarity >= floor}
        if unread := [id for id in near | anywhere if id not in rows]:
            rows |= {row["id"]: row for row in repository.served(session, unread)}
        full = (found for found in (near, anywhere) if len(found) == width)
        if all(sum(id in rows and may_serve(context, rows[id]) for id in found) * 3 >= depth * 2 for found in full):
            break
    return near | measured | anywhere


def _has_stale_cards(context: Context, session: Session) -> bool:
    others = repository.other_embedders(session, context.search.embedder_name)
    if any(others):
        context.warn_once(
            f"Some cards were embedded with {max(others)}, not {context.search.embedder_name}. "
            "Recall ranks them by scope and words until `hardwon reindex`."
        )
    return bool(others)


def _stems(text: str) -> set[str]:
    return {word[:6].removesuffix("s") for word in words(text[:2000]) if word not in FILLER and len(word) > 2}


def _overlap(ours: set[str], theirs: set[str]) -> float:
    """Stands in for the cosine. The root puts a few shared words on about the same scale."""
    return sqrt(len(ours & theirs) / sqrt(len(ours) * len(theirs))) * 0.75 if ours and theirs else 0.0
