"""What the routes share: bounded inputs, and paging."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Generic, Literal, TypeVar

from fastapi import Depends, Query, Request
from fastapi.dependencies.utils import get_flat_params
from pydantic import BaseModel, ConfigDict, Field

from hardwon.errors import InvalidInput
from hardwon.server.settings import ServerSettings

T = TypeVar("T")

MAX_INTEGER = 2**31 - 1
MAX_PAGE = 1000

Scopes = Annotated[list[str], Field(max_length=100, examples=[["repo:shop"]])]
Version = Annotated[int, Field(ge=1, le=MAX_INTEGER)]


class Input(BaseModel):
    """A field that is not known, such as `tenant`, is an error."""

    model_config = ConfigDict(extra="forbid")


class Reason(Input):
    reason: str = Field("", max_length=10_000)


class Done(BaseModel):
    ok: Literal[True] = True


class Page(BaseModel, Generic[T]):
    items: list[T]
    next_offset: int | None = Field(description="The `offset` of the next page; null on the last.")


@dataclass
class _Paging:
    limit: Annotated[int, Query(ge=1, le=MAX_PAGE)] = 100
    offset: Annotated[int, Query(ge=0, le=MAX_INTEGER)] = 0

    def of(self, listing: Callable[..., Sequence[T]], **filters: Any) -> Page[T]:
        return self._page(listing(**filters, limit=self.limit + 1, offset=self.offset))

    def cut(self, everything: Sequence[T]) -> Page[T]:
        return self._page(everything[self.offset : self.offset + self.limit + 1])

    def _page(self, found: Sequence[T]) -> Page[T]:
        more = len(found) > self.limit
        return Page(items=list(found[: self.limit]), next_offset=self.offset + self.limit if more else None)


async def _settings(request: Request) -> ServerSettings:
    settings: ServerSettings = request.app.state.settings
    return settings


async def _body(request: Request) -> bytes:
    return await request.body()


async def known_query(request: Request) -> None:
    """A mistyped filter is an error: ignored, it would list every subject's records."""
    if request.query_params:
        declared = get_flat_params(request.scope["route"].dependant)
        known = [field.alias for field in declared if field.alias not in request.path_params]
        if unknown := sorted(request.query_params.keys() - known):
            raise InvalidInput(f"The query has no {unknown[0][:60]!r}. It takes: {', '.join(known) or 'nothing'}.")


Paging = Annotated[_Paging, Depends()]
Settings = Annotated[ServerSettings, Depends(_settings)]
RawBody = Annotated[bytes, Depends(_body)]


def takes(schemas: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """Describes, by media type, a body that the route reads itself."""
    return {"requestBody": {"required": True, "content": {kind: {"schema": one} for kind, one in schemas.items()}}}
