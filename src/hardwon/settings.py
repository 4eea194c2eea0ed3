"""Reads and checks a store's settings: keywords of `Store`, or `HARDWON_*` environment variables."""

from typing import TYPE_CHECKING, Any, Self, get_type_hints
from urllib.parse import urlsplit

from pydantic import Field, SecretStr, ValidationError, create_model, field_validator, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from hardwon.errors import InvalidInput
from hardwon.tuning import PREFIX, Tuning

if TYPE_CHECKING:

    class _Fields(BaseSettings, Tuning): ...

else:
    _pydantics = {"Field": Field, "NoDecode": NoDecode, "SecretStr": SecretStr}
    _types = get_type_hints(Tuning, localns=_pydantics, include_extras=True)
    _Fields = create_model(
        "_Fields", __base__=BaseSettings, **{name: (type, getattr(Tuning, name)) for name, type in _types.items()}
    )


class Settings(_Fields):
    """A store's settings. Each is a keyword of `Store`, and an environment variable such as `HARDWON_MODE`."""

    model_config = SettingsConfigDict(env_prefix=PREFIX, env_parse_none_str="none", extra="forbid", frozen=True)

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


def checked(overrides: dict[str, Any]) -> Tuning:
    try:
        settings = Settings(**overrides)
    except ValidationError as error:
        raise InvalidInput(f"Bad setting: {explain(error).removeprefix(': ')}") from None
    return Tuning(**{name: getattr(settings, name) for name in settings.model_fields_set})


def as_model(tuning: Tuning) -> Settings:
    return Settings.model_construct(**vars(tuning))


def explain(error: ValidationError) -> str:
    """Pydantic's complaints on one line, without the offending values, which may be secret."""
    return "; ".join(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
