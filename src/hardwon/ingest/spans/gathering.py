"""Gathers a source's spans and scores into runs. An export's module only has to unwrap its records."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

from hardwon.errors import InvalidInput
from hardwon.ingest.conversation import TooLarge, quoted
from hardwon.ingest.cut_json import beginning_of
from hardwon.ingest.protocol import Unread
from hardwon.ingest.scores import Scoreboard, TraceScore
from hardwon.ingest.spans import conventions, loops
from hardwon.ingest.spans.model import Span
from hardwon.ingest.spans.runs import SpanTree
from hardwon.traces import limits
from hardwon.traces.model import Trace

logger = logging.getLogger(__name__)

Exported = Span | TraceScore | Unread


def each(convert: Callable[[dict[str, Any]], Span], records: Iterable[dict[str, Any]]) -> Iterator[Span | Unread]:
    """A bad span costs no other."""
    for record in records:
        try:
            yield convert(record)
        except InvalidInput as error:
            yield Unread(f"{error}; it is left out")


class SpanGatherer:
    """Exporters write spans as they end, so no trace is known to be whole before the end of the source."""

    def __init__(self) -> None:
        self._traces: dict[str, list[Span]] = defaultdict(list)
        self._scores: list[TraceScore] = []
        self._unread: dict[Unread, None] = {}

    def unwrap(self, record: dict[str, Any]) -> Iterable[Exported]:
        raise NotImplementedError

    def claims(self, record: dict[str, Any]) -> bool:
        return False

    def add(self, record: dict[str, Any]) -> None:
        self.take(self.unwrap(record))

    def take(self, items: Iterable[Exported]) -> None:
        for item in items:
            if isinstance(item, Unread):
                self._unread[item] = None
            elif isinstance(item, TraceScore):
                self._scores.append(item)
            elif len(spans := self._traces[item["trace_id"]]) < limits.MAX_MESSAGES:
                spans.append(item)
            else:
                raise TooLarge(f"a trace has more than {limits.MAX_MESSAGES:,} spans, which is the limit; split it")

    def runs(self) -> Iterator[Trace | Unread]:
        trees = [SpanTree(spans) for spans in self._traces.values()]
        scoreboard = Scoreboard(self._scores)
        items = [item for run in loops.runs_among(trees) for item in _read(run, scoreboard)]
        self._require_content(trees, items)
        yield from (*items, *self._unread)
        steps = [step for item in items if isinstance(item, Trace) for step in item.steps]
        if steps and not any(step.arguments or step.result for step in steps):
            logger.warning("The spans hold no arguments or results to learn from. Turn on the capture of content.")
        if cut := sum(_is_cut(span) for tree in trees for span in tree.spans):
            yield Unread(
                f"the exporter cut the content of {cut:,} of the spans short, and they are read as far as they go; "
                "raise its limit, such as OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT"
            )

    def _require_content(self, trees: list[SpanTree], items: list[Trace | Unread]) -> None:
        """Without a call or a model's reply, nothing shows that the runs made no calls."""
        if any(isinstance(item, Unread) or item.steps for item in items):
            return
        if not trees:
            raise InvalidInput(next((one.reason for one in self._unread), "holds no spans; add the traces to the file"))
        if not any(conventions.is_about_an_agent(span) for tree in trees for span in tree.spans):
            raise InvalidInput(f"holds spans, but none in the {conventions.CONVENTIONS}")
        if not any(exchange.reply for tree in trees for exchange in tree.exchanges):
            raise InvalidInput(
                "holds traces without a tool's call or a model's reply; export all of their spans, "
                "with the capture of content turned on"
            )


def _read(run: list[SpanTree], scoreboard: Scoreboard) -> Iterator[Trace | Unread]:
    ids = [tree.spans[0]["trace_id"] for tree in run]
    whole = run[0] if len(run) == 1 else SpanTree(span for tree in run for span in tree.spans)
    try:
        trace = whole.trace(ids[-1])  # the server, too, knows a loop by its last request
    except InvalidInput as error:
        yield Unread(f"in trace {quoted(ids[-1])}, {error}", whole_run=True)
        return
    if trace:
        roots = [span["span_id"] for span in whole.spans if span["parent_id"] is None]
        scores = scoreboard.of([*ids, *roots])
        outcome = trace.outcome or scoreboard.outcome(scores)
        yield replace(trace, outcome=outcome, metadata={"scores": scores} if scores else {})


def _is_cut(span: Span) -> bool:
    names: tuple[str, ...] = (
        "gen_ai.input.messages",
        "gen_ai.output.messages",
        "ai.prompt.messages",
        "gcp.vertex.agent.llm_response",
    )
    kind = conventions.kind_of(span)
    if kind == "tool":
        names += (*conventions.ARGUMENTS, *conventions.RESULT, *conventions.INPUT, *conventions.OUTPUT)
    return kind != "other" and any(beginning_of(span["attributes"].get(name)) is not None for name in names)
