"""Runs a tenant's recalls a few at a time, or else in batches.

A recall is mostly computation. Dozens of them in threads only fight over the interpreter and the processor's cache,
and all finish later. The limit is each tenant's own, so that one whose large scope is being loaded delays no other.

An embedding pushes all else out of that cache. So a batch embeds all of its tasks first, and then does the rest for
each. One runs at a time, and nothing waits for it to fill.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from contextvars import Context, copy_context
from dataclasses import dataclass, field
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from anyio import CapacityLimiter, to_thread
from anyio.lowlevel import RunVar

from hardwon.db.backends import Sqlite
from hardwon.server.processes import usable_cores
from hardwon.store import Store, context_of

T = TypeVar("T")

AT_ONCE = 3
MOST_IN_A_BATCH = 16


@dataclass(eq=False)
class _Job:
    prepare: Callable[[], object]
    recall: Callable[[], Any]
    variables: Context = field(default_factory=copy_context)
    result: Future[Any] = field(default_factory=Future)


@dataclass
class _Line:
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    waiting: list[_Job] = field(default_factory=list)


_limiters: RunVar[WeakValueDictionary[str, CapacityLimiter]] = RunVar("recall limiters")
_lines: RunVar[WeakValueDictionary[str, _Line]] = RunVar("recall lines")


def batches_help(store: Store, processes: int) -> bool:
    """Not where a recall waits for the network, or a core is to spare: there, recalls had better overlap."""
    context = context_of(store)
    only_computes = isinstance(context.db.backend, Sqlite) and context.search.is_built_in
    return only_computes and (processes == 0 or processes >= usable_cores())


async def paced(tenant: str, recall: Callable[[], T]) -> T:
    return await to_thread.run_sync(recall, limiter=_by_tenant(_limiters).setdefault(tenant, CapacityLimiter(AT_ONCE)))


async def batched(tenant: str, prepare: Callable[[], object], recall: Callable[[], T]) -> T:
    """Whoever has the turn takes along those behind. `prepare` only saves time, so a recall on its own skips it."""
    line, job = _by_tenant(_lines).setdefault(tenant, _Line()), _Job(prepare, recall)
    line.waiting.append(job)
    try:
        async with line.turn:
            if job in line.waiting:
                line.waiting.remove(job)
                batch, line.waiting = [job, *line.waiting[: MOST_IN_A_BATCH - 1]], line.waiting[MOST_IN_A_BATCH - 1 :]
                # Shielded, or the others would go down with this request. The default limiter is for the writes.
                await asyncio.shield(to_thread.run_sync(_work_off, batch, limiter=CapacityLimiter(1)))
    finally:
        with suppress(ValueError):
            line.waiting.remove(job)
    answer: T = await asyncio.wrap_future(job.result)
    return answer


def _work_off(batch: list[_Job]) -> None:
    for job in batch if len(batch) > 1 else ():
        with suppress(Exception):  # its recall meets the same fault, and reports it
            job.variables.run(job.prepare)
    for job in batch:
        if job.result.set_running_or_notify_cancel():
            try:
                job.result.set_result(job.variables.run(job.recall))
            except BaseException as error:  # noqa: BLE001 (it is the request's to see)
                job.result.set_exception(error)


def _by_tenant(variable: RunVar[WeakValueDictionary[str, T]]) -> WeakValueDictionary[str, T]:
    if (found := variable.get(None)) is None:
        variable.set(found := WeakValueDictionary())
    return found
