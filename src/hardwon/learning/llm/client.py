"""One request to a model, through pydantic-ai. Nothing here retries: every request on the wire was reserved."""

import asyncio
import os
import selectors
import threading
import time
from contextlib import nullcontext
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from functools import cache
from typing import TYPE_CHECKING

from hardwon.context import Context
from hardwon.db import exits
from hardwon.errors import HardwonError, InvalidInput, MissingExtra, needs_extra
from hardwon.learning.llm.reply import Reply

if TYPE_CHECKING:
    from pydantic_ai.messages import ModelResponse
    from pydantic_ai.models import Model

API_KEY_VARIABLE = "HARDWON_LEARNER_API_KEY"

_PLAIN_REPLY_TOKENS = 1_200
"""Enough for the reply itself. A model that thinks first shows that by being cut off, and then gets the whole cap."""
_LONGEST_WAIT = 86_400
_refuse_schemas: set[tuple[str, str | None]] = set()
_need_room: set[tuple[str, str | None]] = set()


class CallFailed(HardwonError):
    """No answer came. The message quotes nothing that the endpoint said, since that may echo the run."""

    def __init__(
        self,
        message: str,
        *,
        may_have_cost: bool = False,
        try_again: bool = False,
        is_busy: bool = False,
        retry_after: float | None = None,
    ) -> None:
        super().__init__(message)
        self.may_have_cost, self.try_again = may_have_cost, try_again
        self.is_busy, self.retry_after = is_busy, retry_after


@dataclass(frozen=True)
class Completion:
    text: str
    cut_off: bool
    prompt_tokens: int
    completion_tokens: int


def model_name(context: Context) -> str | None:
    chosen = context.learner_model
    return chosen if chosen is None or isinstance(chosen, str) else getattr(chosen, "model_name", type(chosen).__name__)


def check_model(context: Context) -> None:
    """Raises if a model is set and cannot be used, as far as that shows without calling it."""
    if context.learner_model is not None:
        ModelClient(context)


class ModelClient:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._model = _resolve(context)
        self._endpoint = (self._model.model_name, context.settings.learner_base_url)

    @property
    def max_reply_tokens(self) -> int:
        cap = self._context.settings.learner_max_reply_tokens
        usual = cap if self._endpoint in _need_room else min(cap, _PLAIN_REPLY_TOKENS)
        return (self._model.settings or {}).get("max_tokens", usual)

    def ask(self, instructions: str, question: str, *, timeout: float) -> Completion:
        from pydantic_ai.exceptions import ModelHTTPError

        with_schema = self._takes_a_schema()
        future = asyncio.run_coroutine_threadsafe(
            self._request(instructions, question, with_schema), _loop(os.getpid())
        )
        try:
            with exits.allowed():
                response = future.result(timeout)
        except TimeoutError as error:
            message = f"the model did not answer in {timeout:g} seconds; for a slow one, raise lease_seconds"
            raise CallFailed(message, may_have_cost=True) from error
        except ModelHTTPError as error:
            if with_schema and any(word in str(error.body) for word in ("response_format", "schema")):
                _refuse_schemas.add(self._endpoint)
                raise CallFailed("the endpoint does not take a JSON schema", try_again=True) from error
            wait = _seconds((getattr(error, "headers", None) or {}).get("retry-after"))
            message, is_busy = f"the model's endpoint answered HTTP {error.status_code}", error.status_code == 429
            raise CallFailed(message, is_busy=is_busy or wait is not None, retry_after=wait) from error
        except Exception as error:  # each provider's SDK has errors of its own
            raise CallFailed(f"the request to the model failed with {type(error).__name__}") from error
        finally:
            future.cancel()
        usage = response.usage
        if response.finish_reason == "length":
            _need_room.add(self._endpoint)
        return Completion(
            response.text or "", response.finish_reason == "length", usage.input_tokens, usage.output_tokens
        )

    def _takes_a_schema(self) -> bool:
        try:
            supported = self._model.profile.get("supports_json_schema_output", False)
        except NotImplementedError:  # a model that routes to others
            return False
        return supported and self._endpoint not in _refuse_schemas

    async def _request(self, instructions: str, question: str, with_schema: bool) -> "ModelResponse":
        from pydantic_ai.direct import model_request
        from pydantic_ai.messages import ModelRequest
        from pydantic_ai.models import ModelRequestParameters
        from pydantic_ai.output import OutputObjectDefinition

        output = OutputObjectDefinition(Reply.model_json_schema(), name="review")
        parameters = ModelRequestParameters(output_mode="native", output_object=output) if with_schema else None
        # Leaving a model closes its connections, which for the caller's own object is not ours to do.
        async with nullcontext() if self._model is self._context.learner_model else self._model:
            return await model_request(
                self._model,
                [ModelRequest.user_text_prompt(question, instructions=instructions)],
                model_settings={"max_tokens": self.max_reply_tokens, "max_retries": 0},
                model_request_parameters=parameters,
                instrument=False,
            )


def _seconds(retry_after: str | None) -> float | None:
    """The header gives seconds or a date."""
    if retry_after is None:
        return None
    try:
        is_seconds = retry_after.replace(".", "", 1).isdecimal()
        seconds = float(retry_after) if is_seconds else parsedate_to_datetime(retry_after).timestamp() - time.time()
    except ValueError:
        return None
    return min(max(seconds, 0), _LONGEST_WAIT)


class _Idling(selectors.DefaultSelector):
    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
        with exits.allowed():
            return super().select(timeout)


@cache
def _loop(pid: int) -> asyncio.AbstractEventLoop:
    """One for each process, on its own thread: a model's connections belong to a loop, and the caller may be in one."""
    loop = asyncio.SelectorEventLoop(_Idling())

    def run() -> None:
        with exits.held_off():
            loop.run_forever()

    threading.Thread(target=run, name="hardwon-model", daemon=True).start()
    return loop


def _resolve(context: Context) -> "Model":
    with needs_extra("model"):
        from pydantic_ai.exceptions import UserError
        from pydantic_ai.models import Model, infer_model
    chosen, base_url = context.learner_model, context.settings.learner_base_url
    if isinstance(chosen, Model):
        return chosen
    if not isinstance(chosen, str):
        raise InvalidInput(f"learner_model is a model's name or a pydantic-ai Model, not {type(chosen).__name__}.")
    try:
        return _served_at(base_url, chosen) if base_url else infer_model(chosen)
    except ImportError as error:
        raise MissingExtra(f"learner_model {chosen!r} needs a package that is not installed. {error}") from error
    except (UserError, ValueError) as error:
        cause = context.redact(str(error)).partition(" To try ")[0].rstrip(".")  # the rest is about agents
        raise InvalidInput(
            f"learner_model {chosen!r} cannot be used: {cause}. "
            "Name it as provider:model, or set learner_base_url for a server of your own."
        ) from error


def _served_at(base_url: str, name: str) -> "Model":
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.profiles.openai import OpenAIModelProfile
    from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider

    if not base_url.startswith(("http://", "https://")):
        raise ValueError("learner_base_url must start with http:// or https://")
    # Some local servers ignore `max_completion_tokens`, and would then write without end.
    profile = OpenAIModelProfile(supports_json_schema_output=True, openai_chat_supports_max_completion_tokens=False)
    key = os.environ.get(API_KEY_VARIABLE)
    provider = OpenAICompatibleProvider("learner", base_url=base_url, api_key=key, profile=profile)
    prefix, _, bare = name.partition(":")
    return OpenAIChatModel(bare if prefix in ("openai", "openai-chat", "ollama") else name, provider=provider)
