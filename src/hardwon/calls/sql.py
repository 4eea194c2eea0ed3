"""SQL statements, given to a tool or to a database's client in the shell."""

import re
from difflib import SequenceMatcher
from typing import Any

from hardwon.calls import hazards, symptoms
from hardwon.calls.fix import Difference, Fix, Tweak
from hardwon.calls.language import Failure, Language, Origin, Reading
from hardwon.calls.plain import without
from hardwon.calls.shell_syntax import command_line
from hardwon.calls.sql_syntax import Statement, column_names, parse
from hardwon.calls.tools import bare_name
from hardwon.privacy.lexicon import words
from hardwon.privacy.origins import Privacy
from hardwon.traces.call import ELLIPSIS, Call
from hardwon.traces.model import Step

_STATEMENT = re.compile(
    r"\s*\(?\s*(?:select\s|with\s+\w+.{0,200}?\bas\b|insert\s+(?:or\s+\w+\s+)?into\s|update\s+\S+\s+set\s|delete\s+from\s"
    r"|(?:create|alter|drop)\s+(?:unique\s+)?(?:table|index|view|schema|database)\s|pragma\s|explain\s+(?:select|query)"
    r"|show\s+(?:full\s+)?(?:tables|columns|fields|databases|schemas|index|keys|create)\b|desc(?:ribe)?\s+\S+\s*;?\s*$"
    r"|\.(?:tables|schema)\b|\\d\w?\b)",
    re.I | re.S,
)
_COLUMNS_OF = re.compile(
    r"""(?:desc(?:ribe)?|show\s+(?:full\s+)?(?:columns|fields)\s+(?:from|in)|pragma\s+table_x?info\s*\(|\\d|\.schema)"""
    r"""\s*[`"']?(?:\w+[`"]?\.[`"]?)?(\w+)[`"']?\s*\)?\s*;?""",
    re.I,
)
_SETTING = re.compile(r"(pragma|set)\s+([a-z_]+)\s*(?:=|to\b)[^;]*;?$", re.I)
_CATALOGUE = re.compile(r"\b(?:information_schema|sqlite_master|sqlite_schema|pg_catalog|pg_tables|pragma_\w+)\b", re.I)
_READS = frozenset({"SELECT", "WITH", "SHOW", "DESCRIBE", "DESC", "PRAGMA", "EXPLAIN", ".", "\\"})
_CLIENT = re.compile(
    r"""(?:sqlite3|psql|mysql|mariadb|duckdb) [^"'|;&]*(?:(["'])(.+)\1|(\.(?:tables|schema).*))\s*""", re.S
)
_IN_EVERY_QUERY = frozenset({"AND", "BY", "FROM", "IN", "IS", "NOT", "ON", "OR", "SELECT", "WHERE", "WITH"})
_ALIKE = 0.6


def is_fit_name(name: str, privacy: Privacy) -> bool:
    """`address_line_1` is a column; `orders_4711` may be one customer's table."""
    return not re.search(r"\d{3}", name) and (name.islower() or not privacy.is_personal(name))


class Sql(Language[Call]):
    name = "sql"
    has_catalogue = True

    def read(self, tool: str, step: Step, reading: Reading) -> Call | None:
        for key, value in step.arguments.items():
            if text := _statement_in(tool, key, value, is_only=len(step.arguments) == 1):
                if text != value and step.failed and symptoms.is_not_installed((step.result or "")[:200]):
                    return None  # the shell did not find the client, so no statement ran
                return _read(tool, text.strip(), without(step.arguments, key), reading.privacy)
        return None

    def same_aim(self, failed: Failure[Call], later: Call) -> bool:
        return later.action.split()[0] == failed.call.action.split()[0] and bool(later.survey) == bool(
            failed.call.survey
        )

    def difference(self, failed: Failure[Call], later: Call, origin: Origin) -> Difference | None:
        """A rewritten statement changes much. Only a name or keyword that the error points at is the cause."""
        if later.code == failed.call.code:
            return None
        quoted = [name.rpartition(".")[2] for name in failed.error.names]
        wrong = next((name for name in quoted if name.lower() in failed.call.names), None)
        if wrong and failed.names("ambiguous"):
            is_qualified = re.search(rf"\.{re.escape(wrong)}\b", later.code, re.I)
            fix = Fix.of_tweaks(Tweak("form", wrong, "with its table in front")) if is_qualified else None
        elif wrong is None or failed.names("syntax") or failed.names("group"):
            fix = _reworded(parse(failed.call.code), parse(later.code), failed.output)
        else:
            fix = _renamed(wrong, failed, later) or _respelled(wrong, failed, later)
        return Difference(fix, is_named=True)

    def hazard(self, failed: Failure[Call], later: Call, fix: Fix, advice: str) -> str:
        return hazards.of_database_rules(failed.error.line, fix) or super().hazard(failed, later, fix, advice)

    def offered(self, call: Call, answer: str) -> list[str]:
        names = column_names(answer) if call.survey == "describe" else super().offered(call, answer)
        headings = set(re.findall(r'"(\w+)":', answer)) & set(re.findall(r"\w+", call.code))
        return [name for name in names if name not in headings]

    def used(self, asked: Call, later: Call) -> frozenset[str]:
        if asked.survey == "describe":
            return later.names if set(asked.about) <= later.names and not later.survey else frozenset()
        return frozenset(later.about) if later.survey else later.names


def _statement_in(tool: str, key: str, value: object, *, is_only: bool) -> str:
    if line := command_line(tool, key, value, is_only=is_only):
        match = _CLIENT.fullmatch(line[:4000])
        text = (match[2] or match[3]) if match else line
        return text if _STATEMENT.match(text[:400]) else ""
    if not isinstance(value, str) or not value.strip():
        return ""
    is_announced = key in ("sql", "statement") or (key == "query" and "sql" in words(bare_name(tool)))
    return value if is_announced or ((is_only or key in ("query", "q")) and _STATEMENT.match(value[:400])) else ""


def _read(tool: str, text: str, fields: dict[str, Any], privacy: Privacy) -> Call:
    statement = parse(text)
    if (setting := _SETTING.match(text)) and is_fit_name(setting[2], privacy):
        action = f"{setting[1].upper()} {setting[2].lower()}"
        return Call(
            tool, Sql.name, action, f"{action} {ELLIPSIS}", "act", code=text, fields=fields, literals=statement.literals
        )
    survey, about, shape = _survey(text, statement.verb)
    is_search_for_somebody = any(map(privacy.is_users_word, re.findall(r"like '([^']*)'", shape, re.I)))
    if is_search_for_somebody or not all(is_fit_name(name, privacy) for name in re.findall(r"\w+", shape)):
        survey, about, shape = "", (), ""
    reads = statement.verb in _READS
    table = [name for name in statement.tables[:1] if is_fit_name(name, privacy)]
    verb = {"INSERT": "INSERT INTO", "DELETE": "DELETE FROM"}.get(statement.verb, statement.verb)
    action = (survey or "SELECT") if reads else " ".join([verb if verb.replace(" ", "").isalpha() else "SQL", *table])
    names = frozenset([*(name.lower() for name in statement.names), *about])
    columns = {
        table: tuple(name for name in found if is_fit_name(name, privacy))
        for table, found in statement.columns.items()
        if is_fit_name(table, privacy) and not survey
    }
    return Call(
        tool,
        Sql.name,
        action,
        shape or f"{action} {ELLIPSIS}",
        "look" if reads else "act",
        survey,
        about,
        names,
        operands=names,
        code=text,
        fields=fields,
        columns=columns,
        literals=statement.literals,
    )


def _survey(statement: str, verb: str) -> tuple[str, tuple[str, ...], str]:
    shape = " ".join(statement.rstrip("; \n").replace("`", "").split())[:400]
    if match := _COLUMNS_OF.fullmatch(statement):
        return "describe", (match[1].lower(),), shape
    literals = re.findall(r"'([^']*)'", shape)
    asks_catalogue = verb in _READS and (verb not in ("SELECT", "WITH", "EXPLAIN") or _CATALOGUE.search(shape))
    if asks_catalogue and len(shape) <= 160 and all(re.fullmatch(r"[\w% ]*", literal) for literal in literals):
        about = tuple(re.findall(r"(?:table_name\s*=\s*'|create table )(\w+)", shape.lower()))
        question = " ".join(word for word in re.findall(r"\w+", shape.lower()) if word not in about)
        return "describe" if about and "column" in question else question, about, shape
    return "", (), ""


def _renamed(wrong: str, failed: Failure[Call], later: Call) -> Fix | None:
    before, after = parse(failed.call.code), parse(later.code)
    is_table = wrong.lower() in [*(table.lower() for table in before.tables), *failed.call.about]
    offered = [*after.tables, *later.about] if is_table else [name for name in after.names if name not in after.tables]
    new = [name for name in offered if name.lower() not in failed.call.names]
    right = _most_alike(wrong, new) or next((name for name in _in_place_of(wrong, before, after) if name in new), None)
    if right is None or wrong.lower() in later.names or not is_fit_name(right, failed.reading.privacy):
        return None
    return Fix.of_name(right, next((table for table, columns in later.columns.items() if right in columns), ""))


def _respelled(wrong: str, failed: Failure[Call], later: Call) -> Fix | None:
    """The name was right, and lacked its quotes or its schema. A schema may be named after a customer."""
    name, privacy = re.escape(wrong), failed.reading.privacy
    quoted = re.search(rf'"({name})"', later.code, re.I)
    if quoted and quoted[0] not in failed.call.code and is_fit_name(quoted[1], privacy):
        return Fix.of_tweaks(Tweak("form", quoted[1], "in double quotes"))
    is_a_table = wrong.lower() in map(str.lower, parse(later.code).tables)
    before, after = (re.search(rf"(\w+)\.{name}\b", call.code, re.I) for call in (failed.call, later))
    if not (is_a_table and after) or before:
        return None
    is_shown = failed.reading.trusted and is_fit_name(after[1], privacy)
    return Fix.of_tweaks(Tweak("form", wrong, f"as `{after[0]}`" if is_shown else "with its schema in front"))


def _most_alike(wrong: str, names: list[str]) -> str | None:
    def likeness(name: str) -> float:
        one, other = (text.lower().replace("_", "") for text in (wrong, name))
        return max(SequenceMatcher(None, one, other).ratio(), _ALIKE * (one in other or other in one))

    return max((name for name in names if likeness(name) >= _ALIKE), key=likeness, default=None)


def _in_place_of(wrong: str, before: Statement, after: Statement) -> list[str]:
    old, new = ([word.lower() for word in statement.words] for statement in (before, after))
    changes = SequenceMatcher(None, old, new).get_opcodes()
    return [after.words[k] for _, i, j, k, m in changes if old[i:j] == [wrong.lower()] and m - k == 1]


def _reworded(before: Statement, after: Statement, error: str) -> Fix | None:
    blamed = re.findall(r"\w+|\|\||::", error[:1000].upper())
    added = [word for word in after.syntax if word not in before.syntax]
    gone = [word for word in before.syntax if word not in after.syntax]
    is_only_change = len(gone) == len(added) == 1 and "SYNTAX" in blamed  # wherever the parser stumbled
    dropped = [word for word in gone if (is_only_change or word in blamed) and word not in _IN_EVERY_QUERY]
    if len(dropped) == 1 and len(added) <= 1:
        return Fix.of_tweaks(Tweak("swap", dropped[0], added[0]) if added else Tweak("drop", dropped[0]))
    if set(added) <= set(blamed) and set(added) - _IN_EVERY_QUERY:
        return Fix.of_tweaks(Tweak("add", " ".join(added)))
    return None
