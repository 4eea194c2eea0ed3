"""Tells which invocation of a LangGraph graph the running code is in, and when and how that ends.

Middleware alone cannot: it is not told of a recursion limit, an interrupt, a closed stream, or whether an exception
was caught further out. So this listens to LangChain's callbacks, through its hook for tracers.
"""

import threading
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from hardwon.errors import InvalidInput, needs_extra
from hardwon.integrations.recording import Recorder, Wiring
from hardwon.live.threads import Bridge

with needs_extra("langchain"):
    from langchain_core.callbacks import BaseCallbackHandler
    from langchain_core.messages import AIMessage, BaseMessage
    from langchain_core.tracers.context import register_configure_hook
    from langgraph.config import get_config
    from langgraph.errors import GraphBubbleUp, ParentCommand

_NODE = "langgraph_checkpoint_ns"


@dataclass
class GraphRun:
    nodes: list[str] = field(default_factory=list)
    recorders: dict[Wiring, Recorder] = field(default_factory=dict)
    bridge: Bridge | None = None
    paused: bool = False
    lock: threading.Lock = field(default_factory=threading.Lock)

    def recorder(self, adapter: Wiring, start: Callable[[], Recorder]) -> Recorder:
        with self.lock:  # parallel nodes may both be the first
            if adapter not in self.recorders:
                self.recorders[adapter] = start()
            return self.recorders[adapter]


def messages_in(state: Any) -> list[BaseMessage]:
    found = state.get("messages") if isinstance(state, dict) else getattr(state, "messages", state)
    return [message for message in found if isinstance(message, BaseMessage)] if isinstance(found, list) else []


def here() -> tuple[GraphRun, int]:
    """The invocation, and the number of its step: nodes that run in parallel share one."""
    metadata = get_config()["metadata"]
    if (run := _listener.by_node.get(metadata.get(_NODE, ""))) is None:
        raise InvalidInput("hardwon was called outside a node of a running graph.")
    return run, metadata["langgraph_step"]


class _Listener(BaseCallbackHandler):
    """Not run inline, so in an async graph LangChain calls it on a thread, where it may wait for the store."""

    ignore_llm = ignore_chat_model = ignore_retriever = ignore_retry = ignore_agent = ignore_custom_event = True

    def __init__(self) -> None:
        self.by_node: dict[str, GraphRun] = {}
        self._by_id: dict[UUID, GraphRun] = {}

    def on_chain_start(
        self,
        serialized: Any,
        inputs: Any,
        *,
        parent_run_id: UUID | None = None,
        tags: list[str] | None = None,
        metadata: dict[str, Any] | None = None,
        **_: Any,
    ) -> None:
        node = (metadata or {}).get(_NODE)
        if node and parent_run_id and any(tag.startswith("graph:step:") for tag in tags or ()):
            run = self.by_node[node] = self._by_id.setdefault(parent_run_id, GraphRun())
            run.nodes.append(node)

    def on_chain_end(self, outputs: Any, *, run_id: UUID, **_: Any) -> None:
        if run := self._take(run_id):
            last = next(reversed(messages_in(outputs)), None)
            waits_for_tools = isinstance(last, AIMessage) and bool(last.tool_calls)  # as at `interrupt_before`
            for adapter, recorder in run.recorders.items():
                adapter.remember(last.id if last else None, recorder)
                if run.paused or waits_for_tools:
                    recorder.end(stopped=True)
                else:
                    recorder.complete(outputs, last.text if last else "", run.bridge)

    def on_chain_error(
        self, error: BaseException, *, run_id: UUID, parent_run_id: UUID | None = None, **_: Any
    ) -> None:
        stopped = isinstance(error, GraphBubbleUp)
        if stopped and parent_run_id and (parent := self._by_id.get(parent_run_id)):
            parent.paused |= not isinstance(error, ParentCommand)
        if run := self._take(run_id):
            for recorder in run.recorders.values():
                recorder.end(error, stopped=stopped)

    def _take(self, run_id: UUID) -> GraphRun | None:
        run = self._by_id.pop(run_id, None)
        for node in run.nodes if run else ():
            if self.by_node.get(node) is run:
                del self.by_node[node]
        return run


_listener = _Listener()
register_configure_hook(ContextVar("hardwon_graph_runs", default=_listener), inheritable=True)
