"""What a store can be tuned by, with the defaults. pydantic is slow to import, and only a given value needs it."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from hardwon import lazy

if TYPE_CHECKING:
    from pydantic import Field, SecretStr
    from pydantic_settings import NoDecode

    from hardwon import settings
else:
    settings = lazy.Module("hardwon.settings")

PREFIX = "HARDWON_"
SPOOL_MAX_BYTES = 64 * 2**20


class Tuning:
    """The fields of `Settings`, which checks the values that are given."""

    mode: Literal["serve", "shadow", "approve"] = "serve"
    holdout: Annotated[float, Field(ge=0, le=1)] = 0.0
    min_similarity: Annotated[float, Field(ge=-1, le=1)] = 0.3
    deadline_seconds: Annotated[float, Field(gt=0)] = 5.0
    spool_path: Path | None = None
    spool_max_bytes: Annotated[int, Field(gt=0)] = SPOOL_MAX_BYTES

    trusted_scopes: Annotated[tuple[str, ...], NoDecode] = ("repo:*",)
    generalise_after_scopes: Annotated[int, Field(ge=2)] = 2
    review_below_confidence: Annotated[float, Field(ge=0, le=1)] = 0.35
    card_ttl_days: Annotated[float | None, Field(gt=0)] = 90.0
    trace_retention_days: Annotated[float | None, Field(gt=0)] = 90.0
    recall_retention_days: Annotated[float | None, Field(gt=0)] = 90.0
    sweep_every_hours: Annotated[float | None, Field(gt=0)] = 6.0

    background: bool = True
    lease_seconds: Annotated[float, Field(gt=0)] = 120.0
    max_attempts: Annotated[int, Field(ge=1)] = 3

    embedder_path: Path | None = None
    auto_migrate: bool = True
    accept_unbound_feedback: bool = True

    learner_model: str | None = None
    learner_base_url: str | None = None
    learner_max_calls_per_day: Annotated[int, Field(ge=0)] = 1_000
    learner_max_reply_tokens: Annotated[int, Field(ge=1)] = 8_000
    learner_max_tokens_per_day: Annotated[int, Field(ge=0)] = 2_000_000

    central_url: str | None = None
    central_token: SecretStr | None = None
    sync_every_seconds: Annotated[float | None, Field(gt=0, le=86_400)] = 10.0
    distribute_after_nodes: Annotated[int, Field(ge=1, le=1_000_000)] = 1

    def __init__(self, **given: Any) -> None:
        vars(self).update(given)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"Settings do not change. Use `but({name}=...)`.")

    def was_given(self, name: str) -> bool:
        return name in vars(self)

    def but(self, **changes: Any) -> Tuning:
        return Tuning(**vars(self) | changes)


def load_settings(overrides: dict[str, Any]) -> Tuning:
    variables = {f"{PREFIX}{name}".lower() for name in Tuning.__annotations__}
    tuning = settings.checked(overrides) if overrides or variables & set(map(str.lower, os.environ)) else Tuning()
    # Expiry is central's business. A sidecar that is behind would take a card in daily use for stale, fleet-wide.
    return tuning.but(card_ttl_days=None) if tuning.central_url else tuning
