"""`hardwon knowledge`: export and import of decision memory."""

import json
from pathlib import Path
from typing import Annotated

import typer

import hardwon
from hardwon.cli.common import AsJson, complain, print_json, say
from hardwon.cli.decision_arguments import OfType, json_file, open_decisions

commands = typer.Typer(no_args_is_help=True, help="Export and import decision memory.")


@commands.command()
def export(
    ctx: typer.Context,
    out: Annotated[Path, typer.Option(help="The JSON file to write.")],
    task_type: OfType = None,
    task_id: Annotated[str | None, typer.Option("--task-id", "--task_id", help="Only this task.")] = None,
    as_json: AsJson = False,
) -> None:
    """Export one task type or one task, in WattSwarm's shape."""
    if out.expanduser().resolve() == Path(ctx.obj.db).expanduser().resolve():
        raise hardwon.InvalidInput(f"{out} is the store itself. Name another file.")
    with open_decisions(ctx) as decisions:
        document = decisions.export_knowledge(task_type=task_type, task_id=task_id)
    out.expanduser().write_text(json.dumps(document, indent=2) + "\n")
    count = len(document["decision_memory"])
    if not count:
        complain("The export holds no decision. `hardwon decisions tasks` lists the tasks and their types.")
    print_json({"exported": str(out), "decisions": count}) if as_json else say(f"exported {out}")


@commands.command("import")
def import_(
    ctx: typer.Context,
    file: Annotated[Path, typer.Argument(help="An export of hardwon or of WattSwarm; - for standard input.")],
    as_json: AsJson = False,
) -> None:
    """Load an export. Loading it again changes nothing."""
    document = json_file(file)
    with open_decisions(ctx, create=True) as decisions:
        report = decisions.import_knowledge(document)
    if as_json:
        print_json(report)
        return
    say(f"Read a {report.format} export. Records that changed the store: {report.changed}; known: {report.unchanged}.")
    for line in report.skipped:
        say(f"Skipped {line}.")
