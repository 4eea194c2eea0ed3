"""The options of commands that read runs, and their progress bar."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from hardwon.cli.common import complain

_PANEL = "Records that wrap their messages"

Sources = Annotated[
    list[str], typer.Argument(help="Files or folders of runs, or - for standard input.", metavar="FILE...")
]
Format = Annotated[
    str | None, typer.Option("--format", help="The trace format, if it is not recognised from the content.")
]
MessagesField = Annotated[
    str | None, typer.Option(help="Where the messages are, such as traj.", rich_help_panel=_PANEL)
]
OutcomeField = Annotated[
    str | None,
    typer.Option(help="Where the outcome is, such as reward, or scores.NAME in an export.", rich_help_panel=_PANEL),
]
TaskField = Annotated[str | None, typer.Option(help="Where the task's text is.", rich_help_panel=_PANEL)]
IdField = Annotated[str | None, typer.Option(help="Where the run's id is.", rich_help_panel=_PANEL)]


@contextmanager
def progress(label: str, sources: Sequence[str]) -> Iterator[Callable[[int], None]]:
    """Yields a function to tell of further bytes read. The bar shows on a terminal only."""
    from rich.console import Console
    from rich.progress import Progress

    files = (file for path in map(Path, sources) for file in (path.rglob("*") if path.is_dir() else [path]))
    total = None if "-" in sources else sum(file.stat().st_size for file in files if file.is_file())
    hidden = not sys.stderr.isatty()  # rich 14 ends even a disabled bar with a blank line, unless its console is quiet
    with Progress(console=Console(stderr=True, quiet=hidden), transient=True, disable=hidden) as bar:
        task = bar.add_task(label, total=total)
        yield lambda size: bar.advance(task, size)


def fail_on_bad_records(records: Sequence[object], runs_read: int) -> None:
    for record in records:
        complain(f"{record}")
    if records:
        complain(f"Skipped {counted(len(records), 'bad record')}; {counted(runs_read, 'run')} read.")
        raise typer.Exit(1)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
