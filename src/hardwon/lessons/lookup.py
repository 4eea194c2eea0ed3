"""Look-ups: the part of a repeated answer that runs went on to use."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from hardwon.calls.language import NAME
from hardwon.calls.registry import LANGUAGES, language_of
from hardwon.calls.signature import ErrorSignature
from hardwon.ids import digest
from hardwon.lessons.episodes import fix_of
from hardwon.lessons.kind import LessonKind
from hardwon.lessons.model import Advice, Facts, Judgement, Lesson, LessonKey, Offer, Sighting, Surroundings
from hardwon.lessons.run import Move, Run
from hardwon.lessons.tallies import MAX_CITED, commonest, runs, tasks
from hardwon.privacy.lexicon import is_common, words
from hardwon.privacy.origins import Privacy, has_name_shape
from hardwon.traces.echo import without_echoes

BY_USE = "use"
"""Lends evidence to a look-up that the run did not make: a statement that worked shows that its columns exist."""

_MAX_ANSWER, _MAX_OFFERED, _MAX_NAMES = 20_000, 400, 30
_HORIZON = 60
_VOLATILE_AFTER = 3
_AGREEMENT = 0.7
_NO_SUCH_COLUMN = re.compile(r"(?:unknown|no such|invalid) column|column .* (?:does not exist|not found)", re.I)


@dataclass(frozen=True, kw_only=True)
class LookupDetail:
    tool: str
    language: str
    survey: str
    about: tuple[str, ...]
    call: str
    used: tuple[str, ...]
    offered: tuple[str, ...]
    """Short hashes of the names in the answer, in order: enough to see that it changed, not to read it.

    Empty when the run did not ask, but only used the names.
    """
    missing: tuple[str, ...] = ()
    """Names that the run tried, and that turned out not to exist."""
    topic: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class LookupFacts(Facts):
    survey: str = ""
    about: tuple[str, ...] = ()
    call: str = ""
    names: tuple[str, ...] = ()


class Lookups(LessonKind[LookupDetail, LookupFacts]):
    family = "lookup"
    detail_type, facts_type = LookupDetail, LookupFacts
    holds_for_any_task = True
    windows = ("", BY_USE)

    def find(self, run: Run, judgement: Judgement) -> Iterable[Lesson[LookupDetail]]:
        return [*_answers(run), *_columns_in_use(run)]

    def advise(self, sightings: Sequence[Sighting[LookupDetail]], scope: Surroundings) -> Advice | None:
        answers = [sighting for sighting in sightings if sighting.detail.offered]
        latest, names = (answers or sightings)[0].detail, _current_names(sightings)
        if not names or not _is_repeated(sightings, answers):
            return None
        if any(r.old == latest.call and r.at >= sightings[0].started_at for r in scope.retirements()):
            return None
        call = commonest(sighting.detail.call for sighting in answers or sightings)
        if answers:
            asked = f"`{call}`" if call.startswith(f"{latest.tool}(") else f"{latest.tool}: `{call}`"
            is_whole = {_name_hash(name) for name in names} == set(latest.offered)
            text = f"{asked} {'gives' if is_whole else 'includes'} {', '.join(names)}."
        else:
            text = f"{latest.tool}: the columns of `{call}` include {', '.join(names)}."
        lowered = tuple(name.lower() for name in names)
        facts = LookupFacts(tool=latest.tool, survey=latest.survey, about=latest.about, call=call, names=lowered)
        return Advice("lookup", "success", text, digest(sorted(latest.offered)), runs(len(sightings)), facts)

    def credit(self, run: Run, facts: LookupFacts) -> bool | None:
        """It has done its job when the call is spared and its names are used."""
        return any(move.call.survey == facts.survey or move.call.names & set(facts.names) for move in run.moves) or None

    def bears_out(self, facts: LookupFacts, run: Run, failed: Move) -> bool:
        worked = fix_of(run, failed)
        return bool(worked and worked.kind == "rename" and worked.call.lower() in facts.names)

    def choose(
        self, offers: Sequence[Offer[LookupFacts]], others: Sequence[Offer[Any]]
    ) -> Iterable[Offer[LookupFacts]]:
        """Not a listing of the program that a fix names, nor a dump of the columns that each table's own card has."""
        recommended = {word for other in others for call in other.facts.recommends for word in words(call)}
        described = [offer.facts for offer in offers if offer.facts.about]
        tables = {table for facts in described for table in facts.about}
        columns = {column for facts in described for column in facts.names}
        for offer in offers:
            names = set(offer.facts.names)
            is_dump = not offer.facts.about and names - tables and names - tables <= columns
            if not is_dump and not all(set(words(name)) <= recommended for name in names):
                yield offer


@lru_cache(maxsize=10_000)
def _name_hash(name: str) -> str:
    return digest(name.lower(), length=5)


def _columns_in_use(run: Run) -> Iterator[Lesson[LookupDetail]]:
    """A statement that works confirms its columns as well as a look-up would, and one that fails may rule one out."""
    uses: dict[tuple[tuple[str, ...], str, str], list[Move]] = {}
    for move in run.moves:
        for table in move.call.columns if move.step.succeeded or move.error else ():
            uses.setdefault((run.scopes_of(move), move.call.tool, table), []).append(move)
    for (scopes, tool, table), moves in uses.items():
        worked = [move for move in moves if move.error is None]
        used = tuple(dict.fromkeys(column for move in worked for column in move.call.columns[table]))
        missing = {c.lower() for m in moves if m.error for c in m.call.columns[table] if _is_ruled_out(c, m.error)}
        detail = LookupDetail(
            tool=tool,
            language=moves[0].call.language,
            survey="describe",
            about=(table,),
            call=table,
            used=used,
            offered=(),
            missing=tuple(sorted(missing)),
            topic=(),
        )
        for scope in scopes if used else ():
            key = LessonKey(scope, Lookups.family, digest((tool, "describe", (table,))))
            yield Lesson(key, detail, tuple(move.index for move in worked[:MAX_CITED]), "" if missing else BY_USE)


def _is_ruled_out(column: str, error: ErrorSignature) -> bool:
    is_named = any(name.lower().rpartition(".")[2] == column.lower() for name in error.names)
    return is_named and bool(_NO_SUCH_COLUMN.search(error.quotation))


def _answers(run: Run) -> Iterator[Lesson[LookupDetail]]:
    for move in run.moves:
        call = move.call
        if not call.survey or not move.step.succeeded:
            continue
        offered = _offered(move)
        uses = _uses(move, offered, run.moves[move.index + 1 : move.index + 1 + _HORIZON])
        used = [
            name for key, name in offered.items() if key in uses and _is_fit(name, run.moves[uses[key]], run.privacy)
        ]
        is_schema = any(language_of(run.moves[index].call).has_catalogue for index in uses.values())
        if used and (is_schema or all(_is_fit(name, move, run.privacy) for name in call.about)):
            detail = LookupDetail(
                tool=call.tool,
                language=call.language,
                survey=call.survey,
                about=call.about,
                call=call.shape if call.code else f"{call.tool}({', '.join(call.about)})",
                used=tuple(used),
                offered=tuple(map(_name_hash, offered)),
                topic=(),
            )
            steps = tuple(sorted({move.index, *(uses[name.lower()] for name in used)}))
            for scope in run.scopes_of(move):
                yield Lesson(
                    LessonKey(scope, Lookups.family, digest((call.tool, call.survey, call.about))), detail, steps
                )


def _offered(move: Move) -> dict[str, str]:
    """The names in an answer, by their lower case."""
    answer = without_echoes(move.step.result or "")
    names = language_of(move.call).offered(move.call, answer) if len(answer) <= _MAX_ANSWER else []
    offered = {name.lower(): name for name in names if NAME.fullmatch(name)}
    return offered if len(offered) <= _MAX_OFFERED else {}


def _uses(asked: Move, offered: dict[str, str], later: Sequence[Move]) -> dict[str, int]:
    """The first later step to use each name."""
    call, uses = asked.call, dict[str, int]()
    for move in later:
        for name in LANGUAGES[call.language].used(call, move.call) & offered.keys() if move.ran else ():
            uses.setdefault(name, move.index)
    return {name: index for name, index in uses.items() if name not in call.about or call.survey == "describe"}


def _is_fit(name: str, used_in: Move, privacy: Privacy) -> bool:
    """Whether a name is part of the system, like a table or a queue, and not of one task."""
    if re.search(r"\d{3}", name):
        return False
    if language_of(used_in.call).has_catalogue:
        return True
    is_vocabulary = all(is_common(word) or word.isdigit() for word in words(name))
    return is_vocabulary or not (has_name_shape(name) or privacy.is_users_word(name))


def _current_names(sightings: Sequence[Sighting[LookupDetail]]) -> list[str]:
    """The names that runs used and that nothing later has ruled out, in the order and spelling of the answer."""
    place: dict[str, int] = {}
    missing: set[str] = set()
    uses: Counter[str] = Counter()
    spelling: dict[str, str] = {}
    for detail in (sighting.detail for sighting in sightings):
        place = place or {hashed: n for n, hashed in enumerate(detail.offered)}
        for name in detail.used:
            if name.lower() not in missing and (not place or _name_hash(name) in place):
                uses[name.lower()] += 1
                if detail.offered or name.lower() not in spelling:
                    spelling[name.lower()] = name
        missing.update(name for name in detail.missing if name not in uses)
    kept = sorted(uses, key=lambda name: (-uses[name], name))[:_MAX_NAMES]
    return [spelling[name] for name in sorted(kept, key=lambda name: (place.get(_name_hash(name), len(place)), name))]


def _is_repeated(sightings: Sequence[Sighting[LookupDetail]], answers: Sequence[Sighting[LookupDetail]]) -> bool:
    """Different tasks have needed the same answer, and it does not change with every run."""
    if len(answers) < len(sightings):  # columns, which are worth a card once a run has looked for them or stumbled
        return bool(answers or any(sighting.detail.missing for sighting in sightings)) and tasks(sightings) >= 2
    pairs = (
        (set(one.detail.offered), set(other.detail.offered))
        for one in answers[:_VOLATILE_AFTER]
        for other in answers
        if one.task != other.task
    )
    return any(len(one & other) >= _AGREEMENT * len(one | other) for one, other in pairs)
