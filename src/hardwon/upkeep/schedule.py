"""When the sweep is due. Every process asks, and few have to sweep, so the sweep itself is imported only then."""

from datetime import datetime, timedelta

from hardwon import lazy
from hardwon.context import Context
from hardwon.db import meta

LAST_SWEEP = "swept_at"


def last_sweep(context: Context) -> datetime | None:
    with context.read() as session:
        moment = meta.get(session, LAST_SWEEP)
    return datetime.fromisoformat(moment) if moment else None


def sweep_if_due(context: Context) -> datetime | None:
    """Returns when the next sweep is due, or None if they are switched off."""
    if context.settings.sweep_every_hours is None:
        return None
    interval, last = timedelta(hours=context.settings.sweep_every_hours), last_sweep(context)
    if last is not None and context.now() < last + interval:
        return last + interval
    with lazy.importing():
        from hardwon.upkeep.sweep import sweep
    sweep(context)
    return context.now() + interval
