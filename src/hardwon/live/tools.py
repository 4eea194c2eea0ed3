"""A decorator that makes a plain function's calls steps of the current task."""

import inspect
from collections.abc import Callable
from functools import partial, wraps
from typing import Any, TypeVar, cast, overload

from hardwon.errors import InvalidInput
from hardwon.live import current
from hardwon.live.task import Task
from hardwon.live.threads import in_thread

F = TypeVar("F", bound=Callable[..., Any])


@overload
def tool(function: F, /, *, name: str | None = None) -> F: ...
@overload
def tool(*, name: str | None = None) -> Callable[[F], F]: ...
def tool(function: Any = None, /, *, name: str | None = None) -> Any:
    """Records each call in the enclosing `store.task`, and does nothing outside one.

    What is known about a failure is appended to a result that is text, and added to an exception as a note.
    """
    if function is None:
        return partial(tool, name=name)
    if not callable(function) or inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise InvalidInput('@hardwon.tool takes a function that returns its result. To rename it, write name="...".')
    begin = partial(_Call, name or getattr(function, "__name__", type(function).__name__), inspect.signature(function))
    is_async = inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(type(function).__call__)
    return (_wrap_async if is_async else _wrap)(function, begin)


def with_hint(text: str, hint: str) -> str:
    return f"{text}\n\n{hint}" if hint else text


class _Call:
    def __init__(
        self, name: str, signature: inspect.Signature, task: Task, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> None:
        self._record = partial(task._record, name, _arguments(signature, args, kwargs), batch=task._batch_now())

    def returned(self, result: Any) -> Any:
        hint = self._record(result, hint=type(result) is str)
        return with_hint(result, hint) if hint else result

    def raised(self, error: BaseException) -> None:
        hint = self._record(None, error=error, hint=True, interrupted=not isinstance(error, Exception))
        if hint and hint not in getattr(error, "__notes__", ()):
            BaseException.__setattr__(error, "__notes__", [*getattr(error, "__notes__", ()), hint])  # frozen ones too


def _arguments(signature: inspect.Signature, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
    """By name, as a model would have passed them. A call that does not fit the signature is a step like any other."""
    try:
        positional = signature.bind_partial(*args).arguments
    except TypeError:
        positional = {"args": args}
    return {name: value for name, value in positional.items() if name not in ("self", "cls")} | kwargs


def _wrap(function: F, begin: Callable[..., _Call]) -> F:
    @wraps(function)
    def recorded(*args: Any, **kwargs: Any) -> Any:
        if (task := current.task()) is None:
            return function(*args, **kwargs)
        call = begin(task, args, kwargs)
        try:
            with current.hidden():
                result = function(*args, **kwargs)
        except BaseException as error:
            call.raised(error)
            raise
        return call.returned(result)

    return cast(F, recorded)


def _wrap_async(function: F, begin: Callable[..., _Call]) -> F:
    @wraps(function)
    async def recorded(*args: Any, **kwargs: Any) -> Any:
        if (task := current.task()) is None:
            return await function(*args, **kwargs)
        call = begin(task, args, kwargs)
        try:
            with current.hidden():
                result = await function(*args, **kwargs)
        except Exception as error:
            await in_thread(call.raised, error)
            raise
        except BaseException as error:
            call.raised(error)  # an interruption asks nothing of the store
            raise
        return await in_thread(call.returned, result)

    return cast(F, recorded)
