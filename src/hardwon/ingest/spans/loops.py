"""Joins the traces that an agent's loop leaves when only its model's client is instrumented."""

from bisect import bisect_left
from collections import defaultdict

from hardwon.ingest.spans.exchanges import Exchange
from hardwon.ingest.spans.runs import SpanTree

_MOST_AT_ONCE = 200


def runs_among(trees: list[SpanTree]) -> list[list[SpanTree]]:
    """The traces of each run, in the order of the first. Second recordings of a request are left out."""
    every = sorted((exchange for tree in trees for exchange in tree.exchanges), key=_start)
    starts = [_start(exchange) for exchange in every]
    lone = sorted(((tree, request) for tree in trees if (request := tree.lone_request)), key=lambda p: _start(p[1]))
    runs = {tree: [tree] for tree in trees if not tree.lone_request}
    waiting: dict[str, list[tuple[Exchange, list[SpanTree]]]] = defaultdict(list)
    for tree, request in lone:
        place = bisect_left(starts, _start(request) + 1)
        if any(repeats(request, other) for other in every[max(0, place - _MOST_AT_ONCE) : place]):
            continue
        run = _continued(request, waiting) or runs.setdefault(tree, [])
        run.append(tree)
        for call in request.requests[:1]:
            waiting[call.id or call.tool].append((request, run))
    return [runs[tree] for tree in trees if tree in runs]


def repeats(request: Exchange, other: Exchange) -> bool:
    """Whether a client's span records again what a framework's span around it has, in another trace."""
    if not request.is_same_as(other) or request.question != other.question:
        return False
    return (_start(other), other.span["name"]) < (_start(request), request.span["name"])


def _continued(request: Exchange, waiting: dict[str, list[tuple[Exchange, list[SpanTree]]]]) -> list[SpanTree] | None:
    """The run whose last reply this request answers. Some models give the same ids in every run."""
    for result in request.fresh_results:
        for key in filter(None, (result.id, result.tool)):
            candidates = waiting[key]
            for n in reversed(range(max(0, len(candidates) - _MOST_AT_ONCE), len(candidates))):
                if _follows(request, candidates[n][0]):
                    return candidates.pop(n)[1]
    return None


def _follows(request: Exchange, earlier: Exchange) -> bool:
    """A request to an API that keeps the conversation does not repeat the question."""
    said = {getattr(heard, "text", None) for heard in request.sent}
    has_ended = earlier.span["end_ns"] <= _start(request)
    return has_ended and (not request.question or not earlier.question or earlier.question in said)


def _start(exchange: Exchange) -> int:
    return int(exchange.span["start_ns"])
