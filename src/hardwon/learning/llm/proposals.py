"""Checks a model's proposals against the run and the cards as they now stand, and turns them into lessons."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, cached_property

from hardwon.cards import recalls, repository
from hardwon.cards.model import CardRow
from hardwon.db.session import Session
from hardwon.ids import digest
from hardwon.learning.llm import grounds
from hardwon.learning.llm.prompt import MAX_CHANGES, Briefing, may_update
from hardwon.learning.llm.reply import Suggestion
from hardwon.learning.llm.vetting import Rejected, Vetter
from hardwon.lessons.insight import InsightDetail, rewording_of
from hardwon.lessons.model import Lesson, LessonKey
from hardwon.lessons.rewording import says_the_same
from hardwon.lessons.run import Run
from hardwon.privacy.lexicon import words
from hardwon.scopes import GENERAL
from hardwon.traces.echo import echoes
from hardwon.traces.model import Outcome

_MAX_PROPOSALS = 12
_MAX_CITED = 20
_INSIGHTS_COMPARED = 200


def vetted(
    proposals: Sequence[Suggestion], run: Run, asked: Briefing, redact: Callable[[str], str]
) -> tuple[list[Suggestion], list[str]]:
    """The checks that need no database. Returns the proposals that pass, cleaned, and why the others did not."""
    passed: list[Suggestion] = []
    reasons = []
    vetter_for = cache(lambda trusted: Vetter(run.view(trusted=trusted), redact))
    for proposal in proposals[:_MAX_PROPOSALS]:
        try:
            vetter = vetter_for(run.is_trusted(_scope_of(proposal, asked)))
            text = None if proposal.action == "UNCHANGED" else vetter.vet(proposal.text or "")
            if text and sum(earlier.text is not None for earlier in passed) == MAX_CHANGES:
                raise Rejected(f"one run may change {MAX_CHANGES} cards")
            passed.append(proposal.model_copy(update={"text": text, "steps": _cited(proposal, run)}))
        except Rejected as rejection:
            reasons.append(f"{proposal.action} was rejected: {rejection}.")
    return passed, reasons


def _scope_of(proposal: Suggestion, asked: Briefing) -> str:
    """Where its words would stand, which decides what they may hold."""
    if proposal.action == "CREATE":
        return proposal.scope or asked.scopes[0]
    return str(dict(enumerate(asked.cards, 1)).get(proposal.card or 0, {"scope": GENERAL})["scope"])


def _cited(proposal: Suggestion, run: Run) -> list[int]:
    if not all(0 <= step < len(run.moves) for step in proposal.steps):
        raise Rejected("it cites a step that does not exist")
    if run.moves and not proposal.steps and proposal.action != "UNCHANGED":
        raise Rejected("it cites no step")
    return sorted(set(proposal.steps))[:_MAX_CITED]


class Editor:
    """Use it inside the transaction that records the lessons: a card may have moved while the model thought."""

    def __init__(self, session: Session, run: Run, question: Briefing) -> None:
        self._session, self._run, self._question = session, run, question

    def lessons(self, proposals: Sequence[Suggestion]) -> tuple[list[Lesson[InsightDetail]], list[str]]:
        lessons: dict[LessonKey, Lesson[InsightDetail]] = {}
        reasons = []
        for proposal in sorted(proposals, key=lambda proposal: proposal.action == "UNCHANGED"):
            act = {"CREATE": self._create, "UPDATE": self._update, "UNCHANGED": self._unchanged}[proposal.action]
            try:
                if lesson := act(proposal):
                    lessons.setdefault(lesson.key, lesson)
            except Rejected as rejection:
                reasons.append(f"{proposal.action} was rejected: {rejection}.")
        return list(lessons.values()), reasons

    def _create(self, proposal: Suggestion) -> Lesson[InsightDetail] | None:
        scopes, text = self._question.scopes, proposal.text or ""
        scope = proposal.scope or scopes[0]
        if scope not in (*scopes, GENERAL):
            raise Rejected("its scope is not one of the run's")
        if scope == GENERAL and self._run.trusted:
            raise Rejected("what a trusted scope shows stays in it")
        if proposal.outcome is None:
            raise Rejected("it does not say whether this worked or failed")
        insights = repository.of_family(self._session, [scope, GENERAL], "insight", _INSIGHTS_COMPARED)
        known = [*insights, *repository.served(self._session, (card["id"] for card in self._question.cards))]
        for card in known:
            if card["scope"] in (scope, GENERAL) and card["outcome"] == proposal.outcome and _alike(card["text"], text):
                return self._confirmation(card, proposal)
        key = LessonKey(scope, "insight", digest(words(text), proposal.outcome))
        if card_since_changed := repository.get(self._session, key.card_id(self._session.tenant)):
            is_same = card_since_changed["text"] == text  # archived; otherwise these words were given up
            return self._confirmation(card_since_changed, proposal) if is_same else None
        return self._lesson(key, proposal, text, proposal.outcome, digest(text, proposal.outcome))

    def _update(self, proposal: Suggestion) -> Lesson[InsightDetail] | None:
        card, text = self._target(proposal), proposal.text or ""
        outcome = proposal.outcome or card["outcome"]
        if not may_update(card, self._question.scopes):
            raise Rejected("the card is read-only")
        if (text, outcome) == (card["text"], card["outcome"]):
            return self._confirmation(card, proposal)
        if card["family"] == "insight":
            is_same = outcome == card["outcome"] and says_the_same(card["text"], text)
            stance = card["stance"] if is_same else digest(text, outcome)
            return self._lesson(LessonKey.of(card), proposal, text, outcome, stance)
        if not _keeps_what_was_seen(card, text):
            raise Rejected("it drops a name that the card's runs showed")
        replaces = card["facts"].get("replaces") or digest(card["text"])
        lesson = self._lesson(rewording_of(LessonKey.of(card)), proposal, text, card["outcome"], card["stance"])
        return replace(lesson, detail=replace(lesson.detail, replaces=replaces))

    def _unchanged(self, proposal: Suggestion) -> Lesson[InsightDetail] | None:
        return self._confirmation(self._target(proposal), proposal)

    def _confirmation(self, card: CardRow, proposal: Suggestion) -> Lesson[InsightDetail] | None:
        """The rules count their own cards' support, and a run that was told a lesson is no fresh evidence for it."""
        is_told = card["id"] in self._recalled or card["text"] in self._echoed
        is_cited = proposal.steps or not self._run.moves
        if (card["family"], card["author"]) != ("insight", "model") or is_told or not is_cited:
            return None
        return self._lesson(LessonKey.of(card), proposal, card["text"], card["outcome"], card["stance"])

    def _target(self, proposal: Suggestion) -> CardRow:
        shown = dict(enumerate(self._question.cards, 1)).get(proposal.card or 0)
        if shown is None:
            raise Rejected("it names no card that the model was shown")
        card = repository.get(self._session, shown["id"])
        if card is None or card["revision"] != shown["revision"] or card["status"] == "archived":
            raise Rejected("the card changed while the model was reading it")
        return card

    def _lesson(
        self, key: LessonKey, proposal: Suggestion, text: str, outcome: Outcome, stance: str
    ) -> Lesson[InsightDetail]:
        said = proposal.model_copy(update={"text": text, "outcome": outcome})
        doubt, held = grounds.doubt(said, self._run, self._question.counterpart), grounds.held(said, self._run)
        detail = InsightDetail(text, outcome, stance, self._run.topic, doubt=doubt, held=held)
        return Lesson(key, detail, tuple(proposal.steps))

    @cached_property
    def _recalled(self) -> set[str]:
        found = filter(None, (recalls.get(self._session, id) for id in self._run.trace.recall_ids))
        return {card for recall in found if recall["arm"] == "shown" for card, _, _ in recall["cards"]}

    @cached_property
    def _echoed(self) -> str:
        trace = self._run.trace
        texts = [trace.task, *(message.text for message in trace.messages), *(s.result or "" for s in trace.steps)]
        return "\n".join(echo for text in texts for echo in echoes(text))


def _alike(known: str, proposed: str) -> bool:
    ours, theirs = set(words(known)), set(words(proposed))
    return len(ours & theirs) >= 0.7 * len(ours | theirs) and (
        says_the_same(known, proposed) or says_the_same(proposed, known)
    )


def _keeps_what_was_seen(card: CardRow, text: str) -> bool:
    """A rule-made card reports facts. New words may explain them, but not lose the calls and names."""
    names = [*re.findall(r"`([^`(]+)[^`]*`", card["text"]), *card["facts"].get("names", ())]
    tool = card["facts"].get("tool", "")
    wanted = words(" ".join([*names, tool if card["text"].startswith(f"{tool} failed") else ""]))
    return set(wanted) <= set(words(text))
