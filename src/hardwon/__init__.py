"""hardwon: a self-learning knowledge store for AI agents."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from hardwon.errors import (
    Conflict,
    EmbedderUnavailable,
    HardwonError,
    InvalidInput,
    MissingExtra,
    NotFound,
    StorageError,
)

if TYPE_CHECKING:
    from hardwon.async_store import AsyncStore
    from hardwon.cards.model import Card, Citation, Revision
    from hardwon.client import AccessDenied, Client, ServerUnavailable
    from hardwon.decisions import Decision, SeedBundle, Verdict
    from hardwon.fleet.protocol import SyncError
    from hardwon.holdout.report import Report
    from hardwon.ingest.protocol import Gatherer, LogFormat, RecordFormat, Unread
    from hardwon.ingest.reading import Skipped, read_traces
    from hardwon.learning.critic import Review
    from hardwon.learning.records import TraceRecord
    from hardwon.learning.report import LearnReport, Receipt
    from hardwon.live.task import Task
    from hardwon.live.tools import tool
    from hardwon.recall.model import Feedback, Hit, Recall
    from hardwon.search.embedder import Embedder
    from hardwon.store import Store
    from hardwon.traces.model import Message, Step, Trace

__version__ = "0.1.0"

__all__ = [
    "AccessDenied",
    "AsyncStore",
    "Card",
    "Citation",
    "Client",
    "Conflict",
    "Decision",
    "Embedder",
    "EmbedderUnavailable",
    "Feedback",
    "Gatherer",
    "HardwonError",
    "Hit",
    "InvalidInput",
    "LearnReport",
    "LogFormat",
    "Message",
    "MissingExtra",
    "NotFound",
    "Recall",
    "Receipt",
    "RecordFormat",
    "Report",
    "Review",
    "Revision",
    "SeedBundle",
    "ServerUnavailable",
    "Skipped",
    "Step",
    "StorageError",
    "Store",
    "SyncError",
    "Task",
    "Trace",
    "TraceRecord",
    "Unread",
    "Verdict",
    "read_traces",
    "tool",
]

# Loaded on first use, so that importing hardwon costs a hook or a command next to nothing.
_HOMES = {
    "async_store": ["AsyncStore"],
    "cards.model": ["Card", "Citation", "Revision"],
    "client": ["AccessDenied", "Client", "ServerUnavailable"],
    "decisions": ["Decision", "SeedBundle", "Verdict"],
    "fleet.protocol": ["SyncError"],
    "holdout.report": ["Report"],
    "learning.critic": ["Review"],
    "learning.records": ["TraceRecord"],
    "learning.report": ["LearnReport", "Receipt"],
    "live.task": ["Task"],
    "live.tools": ["tool"],
    "recall.model": ["Feedback", "Hit", "Recall"],
    "search.embedder": ["Embedder"],
    "store": ["Store"],
    "traces.model": ["Message", "Step", "Trace"],
    "ingest.protocol": ["Gatherer", "LogFormat", "RecordFormat", "Unread"],
    "ingest.reading": ["Skipped", "read_traces"],
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            with import_module("hardwon.lazy").importing():
                globals()[name] = found = getattr(import_module(f"hardwon.{module}"), name)
            return found
    raise AttributeError(f"module 'hardwon' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
