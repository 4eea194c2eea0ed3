"""What a store can be tuned by: keywords of `Store`, or `HARDWON_*` environment variables."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, SecretStr, ValidationError, field_validator, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from hardwon.errors import InvalidInput

SPOOL_MAX_BYTES = 64 * 2**20


class Settings(BaseSettings):
    """A store's settings. Each is a keyword of `Store`, and an environment variable such as `HARDWON_MODE`."""

    model_config = SettingsConfigDict(env_prefix="HARDWON_", env_parse_none_str="none", extra="forbid", frozen=True)

    mode: Literal["serve", "shadow", "approve"] = "serve"
    holdout: float = Field(0.0, ge=0, le=1)
    min_similarity: float = Field(0.3, ge=-1, le=1)
    deadline_seconds: float = Field(5.0, gt=0)
    spool_path: Path | None = None
    spool_max_bytes: int = Field(SPOOL_MAX_BYTES, gt=0)

    trusted_scopes: Annotated[tuple[str, ...], NoDecode] = ("repo:*",)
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
    accept_unbound_feedback: bool = True

    learner_model: str | None = None
    learner_base_url: str | None = None
    learner_max_calls_per_day: int = Field(1_000, ge=0)
    learner_max_reply_tokens: int = Field(8_000, ge=1)
    learner_max_tokens_per_day: int = Field(2_000_000, ge=0)

    central_url: str | None = None
    central_token: SecretStr | None = None
    sync_every_seconds: float | None = Field(10, gt=0, le=86_400)
    distribute_after_nodes: int = Field(1, ge=1, le=1_000_000)

    @field_validator("trusted_scopes", mode="before")
    @classmethod
    def _split_patterns(cls, patterns: Any) -> Any:
        is_text = patterns is None or isinstance(patterns, str)
        return [pattern.strip() for pattern in (patterns or "").split(",") if pattern.strip()] if is_text else patterns

    @field_validator("central_url")
    @classmethod
    def _check_address(cls, url: str | None) -> str | None:
        if not (url := (url or "").strip()):
            return None
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0 or parts.username:
            raise ValueError("write it as http://host:port or https://host")
        return url

    @model_validator(mode="after")
    def _check_central(self) -> Self:
        token = self.central_token.get_secret_value().strip() if self.central_token else ""
        if self.central_url and not (token and token.isascii() and token.isprintable()):
            raise ValueError("central_url needs central_token, a token of central with the write role")
        return self


def load_settings(overrides: dict[str, Any]) -> Settings:
    try:
        settings = Settings(**overrides)
    except ValidationError as error:
        raise InvalidInput(f"Bad setting: {explain(error).removeprefix(': ')}") from None
    # Expiry is central's business. A sidecar that is behind would take a card in daily use for stale, fleet-wide.
    return settings.model_copy(update={"card_ttl_days": None}) if settings.central_url else settings


def explain(error: ValidationError) -> str:
    """Pydantic's complaints on one line, without the offending values, which may be secret."""
    return "; ".join(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
