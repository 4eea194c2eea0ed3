"""What the model has done and cost."""

from dataclasses import dataclass

from hardwon.context import Context
from hardwon.errors import InvalidInput, MissingExtra
from hardwon.learning.llm import consultations, usage
from hardwon.learning.llm.client import check_model, model_name


@dataclass(frozen=True)
class ModelStatus:
    """The learner model's use today, and how many runs it has reviewed, skipped or failed on."""

    name: str | None
    """None when this process has no model, but another has used one."""
    calls_today: int
    max_calls_per_day: int
    prompt_tokens_today: int
    completion_tokens_today: int
    reserved_tokens_today: int
    """Held against the cap for calls that are under way, or whose cost was not reported."""
    max_tokens_per_day: int
    reviewed: int
    skipped: int
    waiting: int
    failed: int
    last_error: str | None


def model_status(context: Context) -> ModelStatus | None:
    with context.read() as session:
        runs, today = consultations.counts(session), usage.on(session, usage.day_of(context.now()))
        if context.learner_model is None and not runs:
            return None
        error = consultations.last_error(session)
    try:
        check_model(context)
    except (InvalidInput, MissingExtra) as unusable:
        error = str(unusable)
    return ModelStatus(
        name=model_name(context),
        max_calls_per_day=context.settings.learner_max_calls_per_day,
        max_tokens_per_day=context.settings.learner_max_tokens_per_day,
        last_error=error,
        **{f"{name}_today": amount for name, amount in vars(today).items()},
        **{state: runs.get(state, 0) for state in ("reviewed", "skipped", "waiting", "failed")},
    )
