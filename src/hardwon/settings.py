"""What a store can be tuned by: keywords of `Store`, or `HARDWON_*` environment variables."""

from pathlib import Path
from typing import Any, Literal

from pydantic import Field, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from hardwon.errors import InvalidInput


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="HARDWON_", env_parse_none_str="none", extra="forbid", frozen=True)

    mode: Literal["serve", "shadow", "approve"] = "serve"
    holdout: float = Field(0.0, ge=0, le=1)
    min_similarity: float = Field(0.3, ge=-1, le=1)
    deadline_seconds: float = Field(5.0, gt=0)

    generalise_after_scopes: int = Field(2, ge=2)
    review_below_confidence: float = Field(0.35, ge=0, le=1)
    card_ttl_days: float | None = Field(90, gt=0)
    trace_retention_days: float | None = Field(90, gt=0)
    recall_retention_days: float | None = Field(90, gt=0)
    sweep_every_hours: float | None = Field(6, gt=0)

    background: bool = True
    lease_seconds: float = Field(120, gt=0)
    max_attempts: int = Field(3, ge=1)

    embedder_path: Path | None = None
    auto_migrate: bool = True

    learner_model: str | None = None
    learner_base_url: str | None = None
    learner_max_calls_per_day: int = Field(1_000, ge=0)
    learner_max_tokens_per_day: int = Field(2_000_000, ge=0)


def load_settings(overrides: dict[str, Any]) -> Settings:
    try:
        return Settings(**overrides)
    except ValidationError as error:
        raise InvalidInput(f"Bad setting: {explain(error)}") from None


def explain(error: ValidationError) -> str:
    """Pydantic's complaints on one line, without the offending values, which may be secret."""
    return "; ".join(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
