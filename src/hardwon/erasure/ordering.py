"""`store.erase` and `store.retract`: turns what a person names into orders, and carries them out here first."""

import re
from uuid import UUID

from hardwon.cards.retractions import Action, Kind, Retraction, target_of
from hardwon.context import Context
from hardwon.erasure import removal
from hardwon.erasure.removal import RemovalReport
from hardwon.errors import InvalidInput
from hardwon.ids import as_name, digest, new_id, spellings
from hardwon.traces.limits import MAX_ID_LENGTH


def erase(
    context: Context,
    *,
    run: str | int | None,
    subject: str | int | None,
    task: str | None,
    tenant: str | None,
    node: str | None,
) -> RemovalReport:
    named = _given(run=run, subject=subject, task=task, tenant=tenant)
    if len(named) != 1:
        raise InvalidInput("Name exactly one thing to erase: a run, a subject, a task or the tenant.")
    if tenant is not None and (tenant != context.tenant or node is not None):
        raise InvalidInput(f"Only the tenant that is open can be erased, and only whole. That is {context.tenant!r}.")
    if run is not None:
        return _issue(context, _for_run(context, "erase", run, node))
    if subject is not None:
        return _issue(context, [_order(context, "erase", "subject", digest(one), node) for one in spellings(subject)])
    return _issue(
        context,
        [_order(context, "erase", "all" if task is None else "task", None if task is None else str(task), node)],
    )


def retract(context: Context, *, run: str | int | None, node: str | None) -> RemovalReport:
    if not _given(run=run, node=node):
        raise InvalidInput("Name the run or the node to retract.")
    if run is not None:
        return _issue(context, _for_run(context, "retract", run, node))
    return _issue(context, [_order(context, "retract", "all", None, node)])


def _given(**named: object) -> list[str]:
    for name, value in named.items():
        # Most likely a variable that was never set.
        is_name = isinstance(value, str | int | float | UUID) and not isinstance(value, bool) and as_name(value)
        if value is not None and not is_name:
            raise InvalidInput(f"The {name} must be a number, or a text that is not blank.")
    return [name for name, value in named.items() if value is not None]


def _node(node: str | None) -> str:
    if node is not None and not re.fullmatch(r"[0-9a-f]{29}", str(node)):
        raise InvalidInput(f"{node!r:.60} is not a node's id. `hardwon nodes` lists them.")
    return node or ""


def _for_run(context: Context, action: Action, run: str | int, node: str | None) -> list[Retraction]:
    ids = [id for id in spellings(run) if isinstance(id, str)]
    ids += [digest(id) for id in ids if len(id) > MAX_ID_LENGTH or context.redact(id) != id]  # those are stored hashed
    return [removal.run_order(context.tenant, action, id, _node(node), context.now()) for id in ids]


def _order(context: Context, action: Action, kind: Kind, value: str | None, node: str | None) -> Retraction:
    target = "" if value is None else target_of(context.tenant, kind, value)
    return Retraction(id=new_id(), action=action, kind=kind, target=target, node=_node(node), at=context.now())


def _issue(context: Context, orders: list[Retraction]) -> RemovalReport:
    with context.write() as tx:
        report = removal.carry_out(context, tx, orders, "unsent")
    report.bytes_remain = not removal.tidy(context)
    return report
