"""Lessons from discovery calls: which of the names in an answer the run went on to use."""

import re
from collections.abc import Iterator, Sequence

from hardwon.calls import sql
from hardwon.calls.signature import ErrorSignature
from hardwon.cards.advice.lookups import name_hash
from hardwon.cards.lessons import BY_USE, Lesson, LessonKey, LookupDetail
from hardwon.ids import digest
from hardwon.learning.run import Move, Run
from hardwon.privacy.lexicon import is_common, words
from hardwon.privacy.origins import Privacy, as_record, has_name_shape, is_personal_key, leaves
from hardwon.traces.echo import without_echoes

_MAX_ANSWER = 20_000
_MAX_OFFERED = 400
_HORIZON = 60
_NAME = re.compile(r"(?<![\w-])-{0,2}[^\W\d][\w.-]{0,62}\w")
_ROW_BREAK = re.compile(r"[)\]}], *[(\[{]|\n")  # between printed tuples, or lines
_NO_SUCH_COLUMN = re.compile(r"(?:unknown|no such|invalid) column|column .* (?:does not exist|not found)", re.I)
_COLUMN_NOTES = re.compile(
    r"(?:tiny|small|medium|big|long)?(?:int|text|blob)(?:eger)?|(?:var)?char|character|varying|float|double|real|decimal"
    r"|numeric|bool(?:ean)?|date(?:time)?|time(?:stamp)?|year|enum|json|yes|no|pri|mul|uni|none|null|auto_increment",
    re.I,
)


def lookup_lessons(run: Run) -> list[Lesson]:
    return list({lesson.key: lesson for lesson in (*_columns_in_use(run), *_answers(run))}.values())


def _columns_in_use(run: Run) -> Iterator[Lesson]:
    """A statement that works confirms its columns as well as a look-up would, and one that fails may rule one out."""
    found: dict[tuple[tuple[str, ...], str, str], tuple[LookupDetail, list[int]]] = {}
    for move in run.moves:
        if move.call.language != "sql" or move.call.survey or not (move.step.succeeded or move.error):
            continue
        for table, columns in sql.columns(move.call.code).items():
            blank = LookupDetail(
                tool=move.call.tool,
                language="sql",
                survey="describe",
                about=[table],
                call=table,
                used=[],
                offered=[],
                topic=[],
            )
            detail, steps = found.setdefault((run.scopes_of(move), move.call.tool, table), (blank, []))
            fit = [column for column in columns if sql.is_fit_name(column, run.privacy)]
            if move.error is None:
                detail["used"] = list(dict.fromkeys([*detail["used"], *fit]))
                steps.append(move.index)
            elif wrong := [column.lower() for column in fit if _is_ruled_out(column, move.error)]:
                detail["missing"] = sorted({*detail.get("missing", ()), *wrong})
    for (scopes, tool, table), (detail, steps) in found.items():
        if detail["used"] and sql.is_fit_name(table, run.privacy):
            for scope in scopes:
                key = LessonKey(scope, "lookup", digest((tool, "describe", (table,))))
                yield Lesson(key, detail, tuple(steps[:20]), "" if "missing" in detail else BY_USE)


def _is_ruled_out(column: str, error: ErrorSignature) -> bool:
    is_named = any(name.lower().rpartition(".")[2] == column.lower() for name in error.names)
    return is_named and bool(_NO_SUCH_COLUMN.search(error.quotation))


def _answers(run: Run) -> Iterator[Lesson]:
    asked: set[tuple[str, str, tuple[str, ...]]] = set()
    for move in run.moves:
        call = move.call
        question = (call.tool, call.survey, call.about)
        if not call.survey or not move.step.succeeded or question in asked:
            continue
        asked.add(question)
        offered = _offered(move)
        uses = _uses(move, offered, run.moves[move.index + 1 : move.index + 1 + _HORIZON])
        used = [
            name for key, name in offered.items() if key in uses and _is_fit(name, run.moves[uses[key]], run.privacy)
        ]
        is_schema = any(run.moves[index].call.language == "sql" for index in uses.values())
        if used and (is_schema or all(_is_fit(name, move, run.privacy) for name in call.about)):
            detail = LookupDetail(
                tool=call.tool,
                language=call.language,
                survey=call.survey,
                about=list(call.about),
                call=f"{call.tool}({', '.join(call.about)})" if call.language == "plain" else call.shape,
                used=used,
                offered=[name_hash(name) for name in offered],
                topic=[],
            )
            steps = tuple(sorted({move.index, *(uses[name.lower()] for name in used)}))
            for scope in run.scopes_of(move):
                yield Lesson(LessonKey(scope, "lookup", digest(question)), detail, steps)


def _offered(move: Move) -> dict[str, str]:
    """The names in an answer, by their lower case."""
    answer = without_echoes(move.step.result or "")
    if len(answer) > _MAX_ANSWER:
        return {}
    record = as_record(answer)
    if record is not None and move.call.language in ("plain", "http") and _is_about_people(record):
        return {}
    if move.call.survey == "describe" or (record is not None and move.call.about):
        if record is not None:
            answer = "\n".join(f"- {value}" for key, value in leaves(record) if "type" not in key.lower())
        names = _column_names(answer)
    elif move.call.survey == "ls":
        names = _file_names(answer)
    else:
        names = _NAME.findall(answer)
    headings = set(re.findall(r'"(\w+)":', answer)) & set(re.findall(r"\w+", move.call.code))
    offered = {name.lower(): name for name in names if _NAME.fullmatch(name) and name not in headings}
    return offered if len(offered) <= _MAX_OFFERED else {}


def _column_names(answer: str) -> list[str]:
    """A row's first word is a column even if it reads like a type, as `date` does."""
    rows = (_NAME.findall(row) for row in _ROW_BREAK.split(answer))
    return [name for row in rows for n, name in enumerate(row) if n == 0 or not _COLUMN_NOTES.fullmatch(name)]


def _file_names(listing: str) -> list[str]:
    if listing.count("\n") <= 1:
        return _NAME.findall(listing)
    return [line.split()[-1].rstrip("/*@") for line in listing.splitlines() if line.strip() and "total " not in line]


def _is_about_people(record: object) -> bool:
    # A bare "name" is as often a table's or a project's.
    return any(is_personal_key(key) and key.lower() != "name" for key, _ in leaves(record))


def _uses(asked: Move, offered: dict[str, str], later: Sequence[Move]) -> dict[str, int]:
    """The first later step to use each name."""
    uses: dict[str, int] = {}
    for move in later:
        if move.ran:
            for name in _names_used(asked, move) & offered.keys():
                uses.setdefault(name, move.index)
    return {
        name: index for name, index in uses.items() if name not in asked.call.about or asked.call.survey == "describe"
    }


def _names_used(asked: Move, move: Move) -> frozenset[str]:
    if asked.call.survey == "describe" or (asked.call.language == "plain" and move.call.language == "sql"):
        return move.call.names if set(asked.call.about) <= move.call.names and not move.call.survey else frozenset()
    if asked.call.survey == "ls":
        # What a program is given belongs to the task; the programs that a folder holds are worth knowing.
        folder = "".join(f"{path}/" for path in asked.call.about)
        programs = (word.removeprefix("./") for word in move.call.action.lower().split() if move.call.effect == "act")
        return frozenset(program.removeprefix(folder) for program in programs if program.startswith(folder))
    return frozenset(move.call.about) if move.call.survey else move.call.names


def _is_fit(name: str, used_in: Move, privacy: Privacy) -> bool:
    """Whether a name is part of the system, like a table or a queue, and not of one task."""
    if re.search(r"\d{3}", name):
        return False
    if used_in.call.language == "sql":
        return True
    is_vocabulary = all(is_common(word) or word.isdigit() for word in words(name))
    return is_vocabulary or not (has_name_shape(name) or privacy.is_users_word(name) or privacy.is_named_by_user(name))
