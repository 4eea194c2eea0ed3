"""Takes an SQL statement apart, with sqlglot. Of one that does not parse, only the tokens are read."""

import re
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise
from typing import TYPE_CHECKING

from hardwon.calls.language import NAME
from hardwon.privacy.origins import as_record, leaves

if TYPE_CHECKING:
    from sqlglot import exp
    from sqlglot.tokenizer_core import Token

_PARSED = ("SELECT", "WITH", "INSERT", "UPDATE", "DELETE")  # of others, sqlglot may log the text as unsupported
_DIALECTS = ("sqlite", "mysql", "postgres", "tsql")
_MAX_LENGTH = 8000
_ROW_BREAK = re.compile(r"[)\]}], *[(\[{]|\n")  # between printed tuples, or lines
_COLUMN_NOTES = re.compile(
    r"(?:tiny|small|medium|big|long)?(?:int|text|blob)(?:eger)?|(?:var)?char|character|varying|float|double|real|decimal"
    r"|numeric|bool(?:ean)?|date(?:time)?|time(?:stamp)?|year|enum|json|yes|no|pri|mul|uni|none|null|auto_increment",
    re.I,
)


@dataclass(frozen=True)
class Statement:
    verb: str = "SQL"
    words: tuple[str, ...] = ()
    """Its tokens as written, with `?` for every literal."""
    syntax: tuple[str, ...] = ()
    """The keywords, functions and operators that it is built of, each once and in upper case."""
    tables: tuple[str, ...] = ()
    names: tuple[str, ...] = ()
    """Tables and columns, as written: not the aliases that it declares, nor a bare word used as a value."""
    columns: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """By table in lower case, the columns that can only be its own."""
    literals: tuple[str, ...] = ()


@lru_cache(maxsize=512)
def parse(text: str) -> Statement:
    import sqlglot  # slow to import, and most stores never see SQL

    try:
        tokens = [token for token in sqlglot.tokenize(text[:_MAX_LENGTH], "sqlite") if token.text != ";"]
    except sqlglot.errors.TokenError:
        return Statement(verb=next(iter(re.findall(r"[A-Za-z]+", text)), "SQL").upper())
    verb = next((token.text.upper() for token in tokens if token.text != "("), "SQL")
    tree = _tree(text) if verb in _PARSED and len(text) <= _MAX_LENGTH else None
    tables, names, columns = _from_tokens(tokens) if tree is None else _from_tree(tree)
    kinds = [(token.text, token.token_type.name) for token in tokens]
    is_value = [kind in ("STRING", "NUMBER") or (kind == "IDENTIFIER" and word not in names) for word, kind in kinds]
    words = tuple("?" if value else word for (word, _), value in zip(kinds, is_value, strict=True))
    syntax = (
        part.upper()
        for (word, kind), after in zip(kinds, [*words[1:], ""], strict=False)
        if word in ("||", "::") or (word not in names and (after == "(" if kind == "VAR" else kind not in _OWN_WORDS))
        for part in re.findall(r"[A-Za-z_]+|\|\||::", word)
    )
    literals = tuple(word for word, kind in kinds if kind in ("STRING", "IDENTIFIER") and word not in names)
    return Statement(verb, words, tuple(dict.fromkeys([*syntax, *_top(words)])), tables, names, columns, literals)


_OWN_WORDS = ("STRING", "NUMBER", "IDENTIFIER", "ALIAS")
_Names = tuple[tuple[str, ...], tuple[str, ...], dict[str, tuple[str, ...]]]


def _top(words: tuple[str, ...]) -> list[str]:
    """A keyword in one dialect only."""
    return ["TOP"] if [word.upper() for word in words[1:3]] == ["TOP", "?"] else []


def _tree(text: str) -> "exp.Expr | None":
    import sqlglot

    for dialect in _DIALECTS:
        try:
            return sqlglot.parse_one(text, dialect=dialect)
        except (sqlglot.errors.SqlglotError, RecursionError):
            continue
    return None


def _from_tree(tree: "exp.Expr") -> _Names:
    from sqlglot import exp

    made_here = {cte.alias.lower() for cte in tree.find_all(exp.CTE)}
    aliases = {alias.alias.lower() for alias in tree.find_all(exp.Alias) if alias.alias != alias.this.name}
    every = list(tree.find_all(exp.Table, bfs=False))
    real = [table for table in every if table.name and table.name.lower() not in made_here]
    sources = {name.lower(): table.name.lower() for table in real for name in (table.name, table.alias_or_name)}
    only = real[0].name.lower() if real and len(set(sources.values())) == 1 and len(real) == len(every) else ""
    used = [(c.table.lower(), c.name) for c in tree.find_all(exp.Column, bfs=False) if not (c.is_star or _is_value(c))]
    used = [(table, name) for table, name in used if table or name.lower() not in aliases]
    used += [("", name.name) for schema in tree.find_all(exp.Schema) for name in schema.expressions]
    owned: dict[str, list[str]] = {}
    for qualifier, name in used:
        if table := sources.get(qualifier) if qualifier else only:
            owned.setdefault(table, []).append(name)
    tables = tuple(dict.fromkeys(table.name for table in real))
    names = tuple(name for name in dict.fromkeys([*tables, *(name for _, name in used)]) if _is_name(name))
    return tables, names, {table: tuple(filter(_is_name, dict.fromkeys(found))) for table, found in owned.items()}


def _is_value(column: "exp.Column") -> bool:
    """The `ann` of `name = ann` or `IN ("ann")` is somebody's name in the wrong quotes, or none."""
    from sqlglot import exp

    parent = column.parent
    is_compared_to = isinstance(parent, exp.Predicate) and column.arg_key != "this"
    return not column.table and (is_compared_to or column.find_ancestor(exp.Values) is not None)


def _from_tokens(tokens: "list[Token]") -> _Names:
    """Only the tables can be told for sure."""
    pairs = pairwise(tokens)
    named = (token for before, token in pairs if before.token_type.name in ("FROM", "JOIN", "INTO", "UPDATE", "TABLE"))
    tables = tuple(
        dict.fromkeys(t.text for t in named if t.token_type.name in ("VAR", "IDENTIFIER") and _is_name(t.text))
    )
    return tables, tables, {}


def _is_name(text: str) -> bool:
    return bool(re.fullmatch(r"[^\W\d]\w{0,63}", text))


def column_names(description: str) -> list[str]:
    """From a table's description in any layout. A row's first word is a column even if it reads like a type."""
    if (record := as_record(description)) is not None:
        description = "\n".join(f"- {value}" for key, value in leaves(record) if "type" not in key.lower())
    rows = (NAME.findall(row) for row in _ROW_BREAK.split(description))
    return [name for row in rows for n, name in enumerate(row) if n == 0 or not _COLUMN_NOTES.fullmatch(name)]
