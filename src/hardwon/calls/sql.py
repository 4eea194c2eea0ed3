"""SQL statements. Only tokens are read, since the statements that matter most are the ones that do not parse."""

import re
from collections import defaultdict
from itertools import pairwise, takewhile
from typing import Any

from hardwon.privacy.origins import Privacy
from hardwon.traces.call import ELLIPSIS, Call, Effect

_STATEMENT = re.compile(
    r"\s*\(?\s*(?:select\s|with\s+\w+.{0,200}?\bas\b|insert\s+(?:or\s+\w+\s+)?into\s|update\s+\S+\s+set\s|delete\s+from\s"
    r"|(?:create|alter|drop)\s+(?:unique\s+)?(?:table|index|view|schema|database)\s|pragma\s|explain\s+(?:select|query)"
    r"|show\s+(?:full\s+)?(?:tables|columns|fields|databases|schemas|index|keys|create)\b|desc(?:ribe)?\s+\S+\s*;?\s*$"
    r"|\.(?:tables|schema)\b|\\d\w?\b)",
    re.I | re.S,
)
_TOKEN = re.compile(r"""--[^\n]*|'(?:[^']|'')*'?|"[^"]*"?|`[^`]*`?|\w+|[<>!]=|<>|\|\||::|\S""")
_COLUMNS_OF = re.compile(
    r"""(?:desc(?:ribe)?|show\s+(?:full\s+)?(?:columns|fields)\s+(?:from|in)|pragma\s+table_x?info\s*\(|\\d|\.schema)"""
    r"""\s*[`"']?(?:\w+[`"]?\.[`"]?)?(\w+)[`"']?\s*\)?\s*;?""",
    re.I,
)
_CATALOGUE = re.compile(r"\b(?:information_schema|sqlite_master|sqlite_schema|pg_catalog|pg_tables|pragma_\w+)\b", re.I)
_READS = frozenset({"SELECT", "WITH", "SHOW", "DESCRIBE", "DESC", "PRAGMA", "EXPLAIN", ".", "\\"})
_BEFORE_NAME = frozenset({"from", "join", "into", "update", "table", "select", "where", "and", "or", "by", "on", "set"})
KEYWORDS = frozenset(
    """all alter and any as asc between by case create cross delete desc describe distinct drop else end except exists
    false fetch from full group having ilike in inner insert intersect into is join left like limit not null offset on
    or order outer over partition pragma returning right select set table then top true union update using values when
    where with current_date current_time current_timestamp interval regexp escape nulls div collate""".split()  # noqa: SIM905
)


def is_sql(text: str) -> bool:
    return bool(_STATEMENT.match(text[:400]))


def tokens(statement: str) -> list[str]:
    """Keywords in upper case, names as written, and `?` for every literal."""
    raw = [token for token in _TOKEN.findall(statement[:4000]) if not token.startswith("--") and token != ";"]
    return [_plain(token, before) for before, token in zip(["", *raw], raw, strict=False)]


def _plain(token: str, before: str) -> str:
    if token[0] == "`" or (token[0] == '"' and (before.lower() in _BEFORE_NAME or before == ".")):
        return token.strip('`"') if re.fullmatch(r"\w+", token.strip('`"')) else "?"
    if token[0] in "'\"" or token[0].isdigit():
        return "?"
    return token.upper() if token.lower() in KEYWORDS else token


def names(statement: str) -> list[str]:
    """Tables and columns: not keywords, functions, the aliases that it declares, or a bare word used as a value."""
    found = ["", *_without_bare_lists(tokens(statement)), ""]
    triples = list(zip(found, found[1:], found[2:], strict=False))[1:]
    used = [
        token
        for before, token, after in triples
        if is_name(token)
        and before != "AS"
        and not is_name(before)
        and (after != "(" or before in ("INTO", "TABLE"))
        and (before not in ("=", "!=", "<>", "LIKE") or after == ".")
    ]
    aliases = {token for before, token, _ in triples if before == "AS" or is_name(before)}
    qualifiers = {token for _, token, after in triples if after == "."}
    return list(dict.fromkeys(token for token in used if token not in aliases & qualifiers))


def _without_bare_lists(found: list[str]) -> list[str]:
    """The words of `IN (ann, bo)` and `VALUES (ann, 3)` are values that lack their quotes."""
    kept, in_list = [], False
    for before, token in zip(["", *found], found, strict=False):
        in_list = (token == "(" and before in ("IN", "VALUES")) or (in_list and token not in (")", "SELECT", "WITH"))
        kept.append("?" if in_list and is_name(token) else token)
    return kept


def is_name(token: str) -> bool:
    return bool(re.fullmatch(r"[^\W\d]\w{0,63}", token)) and token.lower() not in KEYWORDS


def is_fit_name(name: str, privacy: Privacy) -> bool:
    """`address_line_1` is a column; `orders_4711` may be one customer's table."""
    return not re.search(r"\d{3}", name) and (name.islower() or not privacy.is_personal(name))


def read_sql(tool: str, statement: str, fields: dict[str, Any], privacy: Privacy) -> Call:
    statement = statement.strip()
    verb = next((token.upper() for token in tokens(statement) if token != "("), "SQL")
    used = names(statement)
    survey, about, shape = _survey(statement, verb)
    is_search_for_somebody = any(map(privacy.is_named_by_user, re.findall(r"like '([^']*)'", shape, re.I)))
    if is_search_for_somebody or not all(is_fit_name(name, privacy) for name in re.findall(r"\w+", shape)):
        survey, about, shape = "", (), ""
    if verb in _READS:
        action = survey or "SELECT"
    else:
        table = used[0] if used and is_fit_name(used[0], privacy) else ""
        action = " ".join(filter(None, [verb, {"INSERT": "INTO", "DELETE": "FROM"}.get(verb), table]))
    lowered = frozenset([*(name.lower() for name in used), *about])
    effect: Effect = "look" if verb in _READS else "act"
    return Call(
        tool, "sql", action, shape or f"{action} {ELLIPSIS}", effect, survey, about, lowered, lowered, statement, fields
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


def tables(statement: str) -> dict[str, str]:
    """The table that each name in a FROM clause stands for, aliases included; in lower case."""
    text = " ".join(tokens(statement))
    made_here = {name.lower() for name in re.findall(r"(\w+) AS \( SELECT", text)}
    found: dict[str, str] = {}
    for sources in re.findall(
        r"\b(?:FROM|JOIN|INTO|UPDATE) ((?:(?!(?:FROM|JOIN|SELECT|ON|BY|SET|WHERE) )[\w.,]+ ?)+)", text
    ):
        for source in sources.split(" , "):
            named = list(takewhile(is_name, re.sub(r"\w+ \. | AS(?= )", "", source).lower().split()))[:2]
            if named and named[0] not in made_here:
                found |= dict.fromkeys(named, named[0])
    return found


def columns(statement: str) -> dict[str, list[str]]:
    """By table, the columns that can only be its own."""
    found, sources = ["", "", *tokens(statement), ""], tables(statement)
    declared = {
        token.lower() for before, token in pairwise(found) if before in ("AS", ")", "END", "?") or is_name(before)
    }
    only = next(iter(sources.values())) if len(set(sources.values())) == 1 and "WITH" not in found else None
    used = set(names(statement))
    owned: dict[str, list[str]] = defaultdict(list)
    for qualifier, before, token, after in zip(found, found[1:], found[2:], found[3:], strict=False):
        bare = before != "." and token.lower() not in declared | sources.keys()
        table = sources.get(qualifier.lower()) if before == "." else only if bare else None
        if table and token in used and after != "." and token not in owned[table]:
            owned[table].append(token)
    return dict(owned)


def syntax(statement: str) -> list[str]:
    """The keywords, functions and operators that it is built of, each once."""
    found = tokens(statement)
    pairs = zip(found, [*found[1:], ""], strict=True)
    parts = (
        token.upper()
        for token, after in pairs
        if token.lower() in KEYWORDS or token in ("||", "::") or (after == "(" and is_name(token) and token.isalpha())
    )
    return list(dict.fromkeys(part for part in parts if part != "AS"))
