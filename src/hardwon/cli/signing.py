"""`hardwon keys`: Ed25519 keys for authorities and admins. None of these commands needs the store."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

import hardwon
from hardwon.cli.common import AsJson, print_json, say
from hardwon.cli.decision_arguments import Reason, TaskId

if TYPE_CHECKING:
    from hardwon.decisions import SigningKey

commands = typer.Typer(no_args_is_help=True, help="Make signing keys, and sign feedback and approvals.")

KeyFile = Annotated[Path, typer.Option("--key", help="A file made by `hardwon keys new`.")]


def read_key(file: Path) -> "SigningKey":
    from hardwon.decisions import SigningKey

    try:
        return SigningKey(file.expanduser().read_text(encoding="utf-8-sig"))
    except ValueError:
        raise hardwon.InvalidInput(
            f"{file} holds no key: 64 hex digits in UTF-8. `hardwon keys new` makes one."
        ) from None


@commands.command()
def new(file: Path, as_json: AsJson = False) -> None:
    """Write a new private key to a file that only you can read, and print its public key."""
    from hardwon.decisions import SigningKey

    key = SigningKey.generate()
    try:
        descriptor = os.open(file.expanduser(), os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    except FileExistsError:
        raise hardwon.Conflict(f"{file} exists, and a key that is overwritten is lost. Name another file.") from None
    with os.fdopen(descriptor, "w") as out:
        out.write(key.seed + "\n")
    show(file, as_json)


@commands.command()
def show(file: Path, as_json: AsJson = False) -> None:
    """Print the public key of a key file."""
    public_key = read_key(file).public_key
    print_json({"public_key": public_key}) if as_json else say(public_key)


@commands.command()
def sign_feedback(
    ctx: typer.Context,
    task_id: TaskId,
    outcome: Annotated[Literal["GOOD", "BAD"], typer.Argument(metavar="GOOD|BAD", case_sensitive=False)],
    key: KeyFile,
    reason: Reason = "",
    epoch: Annotated[int, typer.Option(help="The decision's epoch, if its task had to be tried again.")] = 1,
    tenant: Annotated[str | None, typer.Option(help="The decision's tenant, if not the one being worked on.")] = None,
    commit: Annotated[
        str | None, typer.Option(help="The decision's commit hash, from `decisions show`. It binds the signature.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="It prints JSON either way.")] = False,
) -> None:
    """Print signed feedback on a decision, for `hardwon decisions feedback`."""
    whose = tenant or (ctx.obj.tenant if commit else None)
    signer = read_key(key)
    print_json(signer.feedback(task_id, outcome, reason=reason, epoch=epoch, tenant=whose, final_commit_hash=commit))


@commands.command()
def sign(message: str, key: KeyFile, as_json: AsJson = False) -> None:
    """Print the signature of a message, such as an advisory's approval message."""
    signer = read_key(key)
    signature = signer.sign(message)
    print_json({"public_key": signer.public_key, "signature": signature}) if as_json else say(signature)
