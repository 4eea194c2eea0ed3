"""Runs a tenant's recalls a few at a time.

A recall is mostly computation. Dozens of them in threads only fight over the interpreter and the processor's cache,
and all finish later. The limit is each tenant's own, so that one whose large scope is being loaded delays no other.
"""

from collections.abc import Callable
from typing import TypeVar
from weakref import WeakValueDictionary

from anyio import CapacityLimiter, to_thread
from anyio.lowlevel import RunVar

T = TypeVar("T")

AT_ONCE = 3

_limiters: RunVar[WeakValueDictionary[str, CapacityLimiter]] = RunVar("recall limiters")


async def paced(tenant: str, recall: Callable[[], T]) -> T:
    limiters = _limiters.get(None)
    if limiters is None:
        _limiters.set(limiters := WeakValueDictionary())
    return await to_thread.run_sync(recall, limiter=limiters.setdefault(tenant, CapacityLimiter(AT_ONCE)))
