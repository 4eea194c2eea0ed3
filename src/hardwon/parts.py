"""The parts of a store that opening it and recalling do not need. Each is imported when it is first used.

Together they take as long to import as all the rest, and a hook or a short script may never touch them.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from hardwon import lazy

if TYPE_CHECKING:
    from hardwon.cards import outcomes
    from hardwon.cards.service import Cards
    from hardwon.decisions.service import Decisions
    from hardwon.erasure import ordering
    from hardwon.erasure.late import not_erased
    from hardwon.erasure.removal import RemovalReport
    from hardwon.fleet.periodic import PeriodicSync, sync_once
    from hardwon.fleet.sidecar import SyncReport
    from hardwon.holdout.report import Report, report
    from hardwon.ingest.failure import make_step
    from hardwon.learning import queue, relearning
    from hardwon.learning import service as learning
    from hardwon.learning.intake import arrival
    from hardwon.learning.llm.client import check_model
    from hardwon.learning.records import Traces
    from hardwon.learning.report import LearnReport, Receipt
    from hardwon.live.local import LocalMemory
    from hardwon.live.spool import Spool
    from hardwon.live.task import Task
    from hardwon.recall.steps import Recaller
    from hardwon.settings import Settings, as_model
    from hardwon.upkeep.status import StoreStatus, status
    from hardwon.upkeep.sweep import SweepReport, sweep

_HOMES = {
    "outcomes": "cards.outcomes",
    "Cards": "cards.service:Cards",
    "Decisions": "decisions.service:Decisions",
    "ordering": "erasure.ordering",
    "not_erased": "erasure.late:not_erased",
    "RemovalReport": "erasure.removal:RemovalReport",
    "PeriodicSync": "fleet.periodic:PeriodicSync",
    "sync_once": "fleet.periodic:sync_once",
    "SyncReport": "fleet.sidecar:SyncReport",
    "Report": "holdout.report:Report",
    "report": "holdout.report:report",
    "make_step": "ingest.failure:make_step",
    "relearning": "learning.relearning",
    "learning": "learning.service",
    "arrival": "learning.intake:arrival",
    "check_model": "learning.llm.client:check_model",
    "Traces": "learning.records:Traces",
    "LearnReport": "learning.report:LearnReport",
    "Receipt": "learning.report:Receipt",
    "LocalMemory": "live.local:LocalMemory",
    "Spool": "live.spool:Spool",
    "Task": "live.task:Task",
    "Recaller": "recall.steps:Recaller",
    "Settings": "settings:Settings",
    "as_model": "settings:as_model",
    "StoreStatus": "upkeep.status:StoreStatus",
    "status": "upkeep.status:status",
    "SweepReport": "upkeep.sweep:SweepReport",
    "sweep": "upkeep.sweep:sweep",
    "queue": "learning.queue",
}

if not TYPE_CHECKING:  # or any name would pass the type checker

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        module, _, attribute = _HOMES[name].partition(":")
        with lazy.importing():
            found = import_module(f"hardwon.{module}")
        globals()[name] = found = getattr(found, attribute) if attribute else found
        return found
