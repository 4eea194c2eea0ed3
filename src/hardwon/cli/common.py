"""What the commands share: opening the store, and printing."""

import re
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import hardwon

if TYPE_CHECKING:
    from hardwon.store import Store

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Scopes = Annotated[list[str] | None, typer.Option("--scope", "-s", help="Such as repo:sympy. May be repeated.")]

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


@dataclass(frozen=True)
class Target:
    db: str
    tenant: str


def open_store(ctx: typer.Context, *, create: bool = False, **settings: Any) -> "Store":
    """Only commands that add knowledge may `create` the store: for the others, a mistyped path is an error."""
    target: Target = ctx.obj
    if not create and "://" not in target.db and not Path(target.db).expanduser().exists():
        raise hardwon.NotFound(f"There is no store at {target.db}. `hardwon learn FILE` makes one; --db names another.")
    return hardwon.Store(target.db, tenant=target.tenant, **settings)


def printable(value: object) -> str:
    """Users' text must not steer the terminal."""
    return _CONTROL.sub("\ufffd", str(value))


def say(text: object = "") -> None:
    print(printable(text))


def complain(text: object) -> None:
    print(printable(text), file=sys.stderr)


def print_json(value: Any) -> None:
    import json

    from pydantic_core import to_jsonable_python

    print(json.dumps(value, indent=2, default=to_jsonable_python))


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]], *, empty: str) -> None:
    """The last column wraps; the others stay whole, so that ids can be copied."""
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    columns = [Column(header, no_wrap=True) for header in headers[:-1]] + [Column(headers[-1], overflow="fold")]
    table = Table(*columns, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    if not table.row_count:
        return say(empty)
    console = Console(width=None if sys.stdout.isatty() else 200)
    with console.capture() as captured:
        console.print(table)
    return print(*map(str.rstrip, captured.get().splitlines()), sep="\n")
