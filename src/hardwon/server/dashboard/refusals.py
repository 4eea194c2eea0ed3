"""Errors, as pages that say what to do next."""

from http import HTTPStatus
from urllib.parse import urlsplit

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import Response
from starlette.exceptions import HTTPException

from hardwon.context import log
from hardwon.errors import Conflict, InvalidInput, NotFound, StorageError
from hardwon.server.dashboard import rendering
from hardwon.server.dashboard.session import Visit

_LISTS = ("cards", "traces", "checks", "decisions", "advisories")


def explain(request: Request, error: Exception) -> Response:
    status, message = _status_and_message(error)
    if status == HTTPStatus.UNAUTHORIZED:
        wanted = rendering.here(request) if request.method == "GET" else "/"
        return rendering.redirect(request, "/sign-in", next=None if wanted == "/" else wanted)
    values: dict[str, object] = {
        "heading": HTTPStatus(status).phrase.capitalize(),
        "message": message,
        "ways_out": _ways_out(request),
    }
    values["typed"] = getattr(request.state, "typed", "")
    visit: Visit | None = getattr(request.state, "visit", None)
    if visit is None or isinstance(error, StorageError):  # the frame of a page needs the database
        return rendering.page(request, "error.html", status, values)
    return visit.page("error.html", status_code=status, **values)


def _ways_out(request: Request) -> list[tuple[str, str]]:
    """The page that the visitor came from, if it is one of ours, and the list that the refused address is under."""
    referrer, base = urlsplit(request.headers.get("referer", "")), rendering.base(request)
    is_ours = referrer.path.startswith(f"{base}/")
    back = [("Go back", f"{referrer.path.removeprefix(base)}?{referrer.query}")] if is_ours else []
    section = rendering.here(request).partition("?")[0].split("/")[1]
    return [*back, *([(f"See all {section}", section)] if section in _LISTS else []), ("Go to the overview", "/")]


def _status_and_message(error: Exception) -> tuple[int, str]:
    if isinstance(error, HTTPException):
        return error.status_code, "There is no such page." if error.status_code == 404 else error.detail
    if isinstance(error, RequestValidationError):
        return 400, "; ".join(f"{fault['loc'][-1]}: {fault['msg']}" for fault in error.errors())
    for kind, status in ((InvalidInput, 400), (NotFound, 404), (Conflict, 409)):
        if isinstance(error, kind):
            return status, str(error)
    log.error("A dashboard page failed: %s", error)
    return 503, "The store is not available just now. The server's log has the cause."
