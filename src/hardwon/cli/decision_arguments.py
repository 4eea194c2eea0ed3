"""Arguments that the commands of decision memory share."""

import json
import pkgutil
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import hardwon
from hardwon.cli.common import open_store, say

if TYPE_CHECKING:
    from hardwon.decisions.service import Decisions

JSON_HELP = "JSON, @FILE, or - for standard input."

TaskId = Annotated[str, typer.Argument(metavar="TASK_ID")]
OfType = Annotated[str | None, typer.Option("--task-type", "--task_type", help="Only tasks of this type.")]
Subject = Annotated[str | None, typer.Option(help="Whose task it is, such as a customer's id.")]
Reason = Annotated[str, typer.Option(help="Why, for those who read it later.")]
Keywords = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="A keyword of `decide`, such as quorum=2. May be repeated."),
]
Limit = Annotated[int, typer.Option(min=0, help="The most to show.")]
Offset = Annotated[int, typer.Option(min=0, help="How many to skip.")]


@contextmanager
def open_decisions(ctx: typer.Context, *, create: bool = False) -> Iterator["Decisions"]:
    with open_store(ctx, create=create, background=False) as store:
        yield store.decisions


def parse_json(data: str | bytes, place: str) -> Any:
    try:
        return json.loads(data)
    except (ValueError, RecursionError) as error:
        raise hardwon.InvalidInput(f"{place} is not JSON: {error}.") from None


def json_file(path: Path) -> Any:
    if str(path) == "-":
        return parse_json(sys.stdin.buffer.read(), "Standard input")
    return parse_json(path.expanduser().read_bytes(), str(path))


def json_argument(text: str, what: str) -> Any:
    if text == "-" or text.startswith("@"):
        return json_file(Path(text.removeprefix("@")))
    return parse_json(text, f"{what} (a bare text needs its own quotes: '\"text\"')")


def pair(text: str, form: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name and equals):
        raise hardwon.InvalidInput(f"Write {form}, not {text!r}.")
    return name, value


def keywords(pairs: list[str] | None) -> dict[str, Any]:
    from hardwon.decisions.options import check_names

    texts = ("policy", "policy_version", "authority_pubkey")
    given = dict(pair(text, "--set NAME=VALUE") for text in pairs or [])
    check_names(given)
    return {name: value if name in texts else _option(name, value) for name, value in given.items()}


def _option(name: str, text: str) -> Any:
    names_a_model = name == "output_schema" and re.fullmatch(r"[\w.]+:[\w.]+", text)
    return resolve(text, "no module:Model that loads") if names_a_model else json_argument(text, name)


def resolve(name: str, fault: str) -> Any:
    """What `module:name` stands for, also in the working directory."""
    sys.path.append(str(Path.cwd()))
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise hardwon.InvalidInput(f"{name!r} is {fault}: {error}") from None


def when(moment: datetime | None) -> str:
    return "-" if moment is None else f"{moment:%Y-%m-%d %H:%M:%S}Z"


def brief(value: Any, width: int = 100) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= width else text[: width - 3] + "..."


def say_fields(fields: dict[str, object]) -> None:
    width = max(map(len, fields))
    for name, value in fields.items():
        if value not in (None, ""):
            say(f"{name:<{width}}  {value}")
