"""`store.cards`: what people do with cards."""

import builtins
import difflib
from collections.abc import Iterable
from typing import Any, Literal, get_args

from hardwon.cards import advice, evidence, indexing, lineage, merge, repository, standing
from hardwon.cards.advice import Unproved
from hardwon.cards.model import Card, CardRow, Citation, Kind, Revision, Status, as_card, as_revision
from hardwon.cards.printed import about_error
from hardwon.context import Context
from hardwon.db.chunks import in_chunks
from hardwon.db.session import Session, Transaction
from hardwon.errors import Conflict, InvalidInput, NotFound
from hardwon.ids import checked_id, digest
from hardwon.lessons.model import Advice, LessonKey
from hardwon.lessons.rewording import says_the_same
from hardwon.scopes import home, parse_scope
from hardwon.traces.model import Outcome

Writer = Literal["person", "model"]

MAX_TEXT_LENGTH = 2000
_BATCH = 500


class Cards:
    """`store.cards`: reads, writes and curates cards."""

    def __init__(self, context: Context) -> None:
        self._context = context

    def add(self, text: str, *, scope: str, outcome: Outcome = "success", author: Writer = "person") -> Card:
        """Writes a card. Adding the same text to a scope again returns the card that it made, with any later edit.

        A card that a model wrote ranks as a first sighting, and waits for a person in `approve` mode.
        """
        return self.add_many([text], scope=scope, outcome=outcome, author=author)[0]

    def add_many(
        self, texts: Iterable[str], *, scope: str, outcome: Outcome = "success", author: Writer = "person"
    ) -> builtins.list[Card]:
        """Like `add`, for a list of texts."""
        if isinstance(texts, str):
            raise InvalidInput("add_many takes a list of texts; for one, call add.")
        scope, cleaned = home(parse_scope(scope)), [self._clean(text) for text in texts]
        _check_choice("outcome", outcome, Outcome)
        _check_choice("author", author, Writer)
        notes = [Advice("note", outcome, text, digest(text, outcome), author=author) for text in cleaned]
        added: builtins.list[Card] = []
        for some in in_chunks(notes, _BATCH):  # short transactions let other writers in
            with self._context.write() as tx:
                added += [self._card(self._add(tx, scope, note)) for note in some]
        indexing.embed_new(self._context)
        return added

    def get(self, id: str) -> Card:
        """The card with this id. Raises `NotFound` if there is none."""
        with self._context.read() as session:
            return self._card(_require(session, id))

    def list(
        self,
        *,
        scope: str | None = None,
        kind: Kind | None = None,
        status: Status | None = None,
        search: str | None = None,
        include_archived: bool = False,
        limit: int | None = None,
        offset: int = 0,
    ) -> builtins.list[Card]:
        """The cards that match, ordered by scope and then with the best supported first.

        `search` keeps a card if its text, scope and id hold all the given words. It also takes an error as a tool
        printed it, and finds the cards about that error.
        """
        filters = self._status_filters(status, include_archived)
        if scope is not None:
            filters["scope"] = (parse_scope(scope), home(parse_scope(scope)))
        if kind is not None:
            filters["kind"] = _check_choice("kind", kind, Kind)
        with self._context.read() as session:
            also = about_error(session, search) if search else ()
            rows = repository.listing(session, filters, search=search, also=also, limit=limit, offset=offset)
        return [self._card(row) for row in rows]

    def history(self, id: str) -> builtins.list[Revision]:
        """Every version, the oldest first."""
        with self._context.read() as session:
            rows = _history(session, id)
        return [as_revision(row) for row in rows]

    def evidence(self, id: str, *, limit: int | None = None) -> builtins.list[Citation]:
        """The runs and steps that the card came from, the newest first."""
        with self._context.read() as session:
            is_known = evidence.any_of(session, checked_id(id))  # a guess has evidence, and no card
            return evidence.citations(session, id if is_known else _require(session, id)["id"], limit)

    def guesses(self, *, scope: str | None = None, limit: int = 100, offset: int = 0) -> builtins.list[Unproved]:
        """The lessons that runs suggest but do not prove, the latest first. Each says why it is not served."""
        with self._context.read() as session:
            return advice.guesses(session, scope and parse_scope(scope), limit, offset)

    def diff(self, id: str, old: int, new: int | None = None) -> str:
        """The words that changed between two versions, as `[-removed-] {+added+}`. `new` defaults to the current."""
        with self._context.read() as session:
            after = (_require(session, id) if new is None else _version(session, id, new))["text"].split()
            before = _version(session, id, old)["text"].split()
        pieces = []
        for tag, i, j, k, m in difflib.SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
            removed, added = " ".join(before[i:j]), " ".join(after[k:m])
            pieces += [added] if tag == "equal" else [removed and f"[-{removed}-]", added and f"{{+{added}+}}"]
        return " ".join(filter(None, pieces))

    def edit(self, id: str, text: str, *, outcome: Outcome | None = None, expected_version: int | None = None) -> Card:
        """Rewords a card; the learner then leaves its words alone. Changed advice starts again at confidence 0.5.

        With `expected_version`, raises Conflict if the card has moved on from that version.
        """
        text = self._clean(text)
        with self._context.write() as tx:
            row = _require(tx, id, expected_version)
            chosen = _check_choice("outcome", outcome or row["outcome"], Outcome)
            same = chosen == row["outcome"] and says_the_same(row["text"], text)
            if (text, chosen) != (row["text"], row["outcome"]):
                stance = row["stance"] if same else digest(text, chosen)
                row = self._revise(tx, LessonKey.of(row), Advice(row["kind"], chosen, text, stance, author="person"))
        indexing.embed_new(self._context)
        return self._card(row)

    def restore(self, id: str, version: int | None = None) -> Card:
        """Takes a card out of the archive. With `version`, those words return as a new version, with their score."""
        with self._context.write() as tx:
            row = _require(tx, id)
            if version is not None:
                row = self._revise(tx, LessonKey.of(row), _as_a_persons(_version(tx, id, version)))
            row = self._unarchive(tx, row)
        indexing.embed_new(self._context)
        return self._card(row)

    def revert(self, id: str, version: int) -> Card:
        """Brings back a version's words and does nothing else, so an archived card stays archived.

        If they are what the learner says now, the card is the learner's again. Any others count as a person's edit.
        """
        with self._context.write() as tx:
            row, old = _require(tx, id), _version(tx, id, version)
            learned, words = advice.advice_for(self._context, tx, LessonKey.of(row)), (old["text"], old["outcome"])
            if learned and (learned.text, learned.outcome) == words:
                row = self._hand_back(tx, row)
            elif (row["text"], row["outcome"]) != words:
                row = self._revise(tx, LessonKey.of(row), _as_a_persons(old))
        indexing.embed_new(self._context)
        return self._card(row)

    def hand_back(self, id: str) -> Card:
        """Lets the learner word an edited card again, now and as later runs come in. The edit stays in its history."""
        with self._context.write() as tx:
            row = _require(tx, id)
            if advice.advice_for(self._context, tx, LessonKey.of(row)) is None:
                raise InvalidInput(f"The learner has no words of its own for card {id}. Edit it or archive it.")
            row = self._hand_back(tx, row)
        indexing.embed_new(self._context)
        return self._card(row)

    def archive(self, id: str, *, reason: str = "") -> Card:
        """Stops serving a card. It stays archived, whatever later runs show, until it is restored."""
        note = self._context.redact(" ".join(reason.split()))[:200]
        return self._mark(id, "archived", f"archived by hand: {note}" if note else "archived by hand")

    def pin(self, id: str) -> Card:
        """Puts a card first in its scope's prompts, and out of the sweep's reach."""
        return self._mark(id, "pinned", "yes")

    def unpin(self, id: str) -> Card:
        """Undoes `pin`."""
        return self._mark(id, "pinned", "")

    def approve(self, id: str, *, expected_version: int | None = None) -> Card:
        """Vouches for a card's present words: it is served in `approve` mode, and a flag on it is lifted."""
        with self._context.write() as tx:
            row = _require(tx, id, expected_version)
            return self._card(merge.mark(self._context, tx, row, "approved", standing.approval_of(row["text"])))

    def _add(self, tx: Transaction, scope: str, note: Advice) -> CardRow:
        key = note_key(scope, note.text, note.outcome)
        row = repository.get(tx, key.card_id(tx.tenant))
        if row and row["author"] == "person" and note_key(scope, row["text"], row["outcome"]) != key:
            return row  # someone has corrected these words since
        if row is None or (note.author == "person" and (row["author"], row["text"]) != ("person", note.text)):
            row = self._revise(tx, key, note)
        return self._unarchive(tx, row) if note.author == "person" else row

    def _hand_back(self, tx: Transaction, row: CardRow) -> CardRow:
        family, key = lineage.of(tx, row["id"]), LessonKey.of(row)
        if row["author"] == "person" and (edit := merge.latest_edit(tx, family)):
            earlier = family.marks.get(merge.HANDED_BACK)
            repository.mark(tx, row["id"], merge.HANDED_BACK, edit["id"], after=earlier["at"] if earlier else None)
            merge.refresh(self._context, tx, key)
        return _require(tx, row["id"])

    def _revise(self, tx: Transaction, key: LessonKey, words: Advice) -> CardRow:
        revision = merge.add_revision(self._context, tx, key, words)
        merge.refresh(self._context, tx, key)
        return _require(tx, revision["card"])

    def _unarchive(self, tx: Transaction, row: CardRow) -> CardRow:
        return merge.mark(self._context, tx, row, "archived", "") if row["status"] == "archived" else row

    def _mark(self, id: str, name: str, value: str) -> Card:
        with self._context.write() as tx:
            return self._card(merge.mark(self._context, tx, _require(tx, id), name, value))

    def _status_filters(self, status: Status | None, include_archived: bool) -> dict[str, Any]:
        served = ("active", "flagged")
        if status is None:
            return {} if include_archived else {"status": (*served, "pending")}
        needs_approval = self._context.settings.mode == "approve"
        if _check_choice("status", status, Status) == "pending":
            return {"status": (*served, "pending") if needs_approval else "pending", "approved": False}
        return {"status": status, "approved": True} if needs_approval and status in served else {"status": status}

    def _clean(self, text: str) -> str:
        if not isinstance(text, str) or not text.strip():
            raise InvalidInput("A card needs some text.")
        if len(text) > MAX_TEXT_LENGTH:
            raise InvalidInput(f"A card holds at most {MAX_TEXT_LENGTH} characters, not {len(text)}. Split it up.")
        return self._context.redact(text.replace("\0", "").encode(errors="replace").decode().strip())

    def _card(self, row: CardRow) -> Card:
        return as_card(row, needs_approval=self._context.settings.mode == "approve")


def note_key(scope: str, text: str, outcome: Outcome) -> LessonKey:
    return LessonKey(scope, "note", digest(" ".join(text.split()), outcome))


def _as_a_persons(revision: CardRow) -> Advice:
    return Advice(revision["kind"], revision["outcome"], revision["text"], revision["stance"], author="person")


def _require(session: Session, id: str, version: int | None = None) -> CardRow:
    row = lineage.current(session, checked_id(id))
    if row is None:
        raise NotFound(f"There is no card {id!r}.")
    if version is not None and version != row["version"]:
        raise Conflict(f"Card {id} is at version {row['version']}, not {version}. Read it again.")
    return row


def _history(session: Session, id: str) -> list[CardRow]:
    """With what people wrote on the cards that it succeeds."""
    own, *older = lineage.of(session, _require(session, id)["id"]).cards
    inherited = [row for card in older for row in repository.history(session, card) if row["author"] == "person"]
    return sorted([*repository.history(session, own), *inherited], key=lambda row: row["version"])


def _version(session: Session, id: str, version: int) -> CardRow:
    for row in reversed(_history(session, id)):
        if row["version"] == version:
            return row
    raise NotFound(f"Card {id!r} has no version {version}.")


def _check_choice(name: str, value: Any, choices: Any) -> Any:
    if value not in get_args(choices):
        raise InvalidInput(f"The {name} is one of {', '.join(get_args(choices))}; not {value!r}.")
    return value
