"""A run, laid out for someone who wants to know what went wrong in it and what came of that."""

from dataclasses import dataclass

from hardwon.cards import advice, evidence
from hardwon.cards.advice import Unproved
from hardwon.cards.model import Card
from hardwon.cards.retractions import is_retracted
from hardwon.context import Context
from hardwon.holdout.repository import recalls_of_run
from hardwon.learning.distil import Findings, why_nothing
from hardwon.lessons.model import LessonKey
from hardwon.lessons.registry import KINDS
from hardwon.lessons.run import Move
from hardwon.lessons.wording import as_attempt
from hardwon.server.dashboard.review import cards_named
from hardwon.traces.model import Message, Trace

STEPS_PER_PAGE = 200


@dataclass(frozen=True)
class Trouble:
    """One error, however often the run met it."""

    failures: list[Move]
    is_the_work: bool
    gone_in: Move | None = None
    fix: str = ""


@dataclass(frozen=True)
class Teaching:
    cards: list[Card]
    guesses: list[Unproved]
    why_nothing: str
    """For a run that supports no card."""
    has_lessons: bool


@dataclass(frozen=True)
class Telling:
    """A recall of the run: its opening prompt, a hint after an error, or an objection to a call."""

    kind: str
    arm: str
    cards: list[Card]


def troubles(findings: Findings) -> list[Trouble]:
    """The tools' errors first, then the failures of the work."""
    errors = [
        Trouble(episode.failures, False, ending.by, as_attempt(ending.fix) if ending.fix else "")
        for episode in findings.episodes
        for _, ending in [episode.resolved]
    ]
    work: dict[str, list[Move]] = {}
    for move in findings.run.moves:
        if move.failure and move.is_the_work:
            work.setdefault(move.failure.error.key, []).append(move)
    return [*errors, *(Trouble(moves, True) for moves in work.values())]


def in_order(trace: Trace, moves: list[Move]) -> list[tuple[list[Message], Move | None]]:
    """Each step with what was said before it; last, what was said after them all."""
    said: list[list[Message]] = [[] for _ in range(len(moves) + 1)]
    for message in trace.messages:
        if (message.role, message.text) != ("user", trace.task):
            said[min(max(message.position, 0), len(moves))].append(message)
    return [(words, move) for words, move in zip(said, [*moves, None], strict=True) if move or words]


def teaching(context: Context, findings: Findings) -> Teaching:
    node, run = context.db.node, findings.run.trace.id
    with context.read() as session:
        rows, was_retracted = evidence.of_run(session, node, run), is_retracted(session, node, run)
        own = (row for row in rows.values() if row["family"] in advice.GUESSING and not row["lent_by"])
        guesses = list(filter(None, (advice.guess(session, LessonKey.of(row)) for row in own)))
    cards = cards_named(context, rows)
    has_lessons = any(KINDS[row["family"]].makes_cards for row in rows.values())
    why = "" if cards else "nothing: what it taught has been retracted" if was_retracted else why_nothing(findings)
    return Teaching(list(cards.values()), [guess for guess in guesses if guess.id not in cards], why, has_lessons)


def tellings(context: Context, run: str) -> list[Telling]:
    with context.read() as session:
        rows = [row for row in recalls_of_run(session, run) if row["cards"]]
    cards = cards_named(context, {id for row in rows for id, *_ in row["cards"]})
    return [Telling(row["kind"], row["arm"], [cards[id] for id, *_ in row["cards"] if id in cards]) for row in rows]
