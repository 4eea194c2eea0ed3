"""How reuse is going. Each finished task counts once, in the window in which it started."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import groupby
from typing import Any

from hardwon.decisions.hashing import from_ms


@dataclass(frozen=True, kw_only=True)
class Metrics:
    """Latency, cost and reuse over a set of finished tasks."""

    task_type: str | None
    window_start: datetime | None
    window_end: datetime | None
    tasks: int
    finalized: int
    p50_latency_ms: int
    """By nearest rank over all tasks, as is `p95_latency_ms`."""
    p95_latency_ms: int
    reuse_hit_rate_exact: float
    """The share of tasks that found an Exact hit."""
    reuse_hit_rate_similar: float
    """The share of tasks that found a Similar hit."""
    reuse_attempted: int
    reuse_accepted: int
    reuse_candidate_accept_rate: float
    """Tasks that reused an answer, over tasks that tried to."""
    executor_calls: int
    executor_calls_saved: int
    """Tasks that reused an answer and never called the executor."""
    cost_units: int
    """The declared costs of the executor's and the verifiers' calls."""
    similar_calls_saved: int = 0
    """Those of `executor_calls_saved` that a Similar hit saved."""
    similar_checks: int = 0
    """Similar hits that were sure enough to be reused, and were compared with the executor's answer instead."""
    similar_checks_wrong: int = 0
    similar_error_rate: float | None = None
    """The share of checks that were wrong, which estimates that of the reused answers. None without a check."""
    similar_reuse_open: bool | None = None
    """Whether Similar hits could be reused at the latest guess. None if no task made one, or across task types."""


def nearest_rank(samples: Sequence[int], percent: int) -> int:
    """The smallest sample that at least `percent` per cent of them do not exceed; 0 if there are none."""
    return sorted(samples)[-(-percent * len(samples) // 100) - 1] if samples else 0


def rate(part: int, whole: int) -> float:
    return part / whole if whole else 0.0


def summarise(tasks: Sequence[Any], task_type: str | None, start: datetime | None, end: datetime | None) -> Metrics:
    latencies = sorted(task.latency_ms for task in tasks)
    attempted, accepted = sum(task.reuse_attempts > 0 for task in tasks), sum(task.reused for task in tasks)
    guesses = [task for task in tasks if task.guess_use]
    checks = [task.guess_right for task in guesses if task.guess_use == "checked" and task.guess_right is not None]
    return Metrics(
        task_type=task_type,
        window_start=start,
        window_end=end,
        tasks=len(tasks),
        finalized=sum(task.state == "finalized" for task in tasks),
        p50_latency_ms=nearest_rank(latencies, 50),
        p95_latency_ms=nearest_rank(latencies, 95),
        reuse_hit_rate_exact=rate(sum(task.exact_hit_count > 0 for task in tasks), len(tasks)),
        reuse_hit_rate_similar=rate(sum(task.similar_hit_count > 0 for task in tasks), len(tasks)),
        reuse_attempted=attempted,
        reuse_accepted=accepted,
        reuse_candidate_accept_rate=rate(accepted, attempted),
        executor_calls=sum(task.executor_calls for task in tasks),
        executor_calls_saved=sum(task.reused and not task.executor_calls for task in tasks),
        cost_units=sum(task.cost_units for task in tasks),
        similar_calls_saved=sum(task.reused and not task.executor_calls for task in guesses),
        similar_checks=len(checks),
        similar_checks_wrong=checks.count(False),
        similar_error_rate=checks.count(False) / len(checks) if checks else None,
        similar_reuse_open=guesses[-1].guess_gate_open if guesses and task_type is not None else None,
    )


def by_window(tasks: Sequence[Any], task_type: str | None, every: timedelta) -> list[Metrics]:
    """Windows are counted from 1970, so days are UTC days. Those without a task are left out."""
    oldest_first = sorted(tasks, key=lambda task: task.started_at)
    windows = groupby(oldest_first, key=lambda task: task.started_at - (task.started_at - from_ms(0)) % every)
    return [summarise(list(group), task_type, start, start + every) for start, group in windows]
