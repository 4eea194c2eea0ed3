"""What a server can be tuned by: `HARDWON_SERVER_*` environment variables."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field, SecretStr, ValidationError, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict, SettingsError

from hardwon.errors import InvalidInput
from hardwon.settings import explain


class Runtime(BaseModel):
    """An executor or verifier that requests may name. The fields are those of `HttpRuntime`."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    url: str = Field(repr=False)
    profile: str = "default"
    headers: dict[str, SecretStr] = Field(default_factory=dict)
    timeout_ms: int = Field(30_000, ge=1)
    version: str | None = None
    cost_units: int = Field(1, ge=0)
    required: bool = False

    @model_validator(mode="before")
    @classmethod
    def _from_bare_url(cls, given: Any) -> Any:
        return {"url": given} if isinstance(given, str) else given


class ServerSettings(BaseSettings):
    """A server's settings. Each is an environment variable, such as `HARDWON_SERVER_PORT`."""

    model_config = SettingsConfigDict(env_prefix="HARDWON_SERVER_", extra="forbid", frozen=True)

    host: str = "127.0.0.1"
    port: int = Field(8765, ge=0, le=65535)
    path_prefix: str = Field("", pattern=r"^(/[\w.~-]+)*$")
    processes: int = Field(1, ge=0, le=256)
    shutdown_seconds: int = Field(20, ge=1)
    """How long a shutdown waits for requests, and then for the worker."""

    max_body_bytes: int = Field(16 * 2**20, ge=1024)
    max_requests_per_tenant: int = Field(32, ge=1)
    """Requests that one server works on at once for a tenant. Further ones wait."""
    max_pending: int = Field(10_000, ge=1)
    """Runs that one tenant may have waiting. The last request let in may overshoot it."""
    idempotency_hours: float = Field(24, gt=0)
    """How long an answer is kept for a retry."""

    worker: bool = True
    poll_seconds: float = Field(0.5, gt=0)
    """How often an idle worker looks for work."""
    settle_every_seconds: float = Field(60, gt=0)
    """How often a worker settles decisions, prunes, and checks whether a sweep is due."""

    span_grace_seconds: float = Field(5, ge=0)
    """The wait after a trace's latest span, once its root has ended."""
    span_quiet_seconds: float = Field(300, ge=0)
    """The same wait, for a trace without a root."""
    span_retention_hours: float = Field(24, gt=0)
    """How long spans are kept, in case more arrive late."""
    max_spans_per_trace: int = Field(20_000, ge=1)

    mcp_check: bool = False
    """Whether `/mcp` offers `check_call`."""
    mcp_origins: list[str] = Field(default_factory=list)
    """Web pages that may call `/mcp` besides those on localhost, as a JSON list of origins. Others get 403."""

    runtimes: dict[str, Runtime] = Field(default_factory=dict)
    max_deciding: int = Field(16, ge=1)
    """Calls of `POST /v1/decisions` that one process runs at once."""


def load_server_settings(**given: Any) -> ServerSettings:
    """What is None is left to the environment."""
    try:
        return ServerSettings(**{name: value for name, value in given.items() if value is not None})
    except ValidationError as error:
        raise InvalidInput(f"Bad server setting: {explain(error)}") from None
    except SettingsError as error:
        raise InvalidInput(f"Bad server setting: {error}. Write it as JSON.") from None
