"""Turns a template into a response."""

from collections.abc import Mapping
from functools import partial
from typing import Any
from urllib.parse import parse_qsl, urlencode

from fastapi import Request
from fastapi.responses import HTMLResponse, RedirectResponse, Response

from hardwon.server.dashboard import notices
from hardwon.server.dashboard.templating import templates

_POLICY = (
    "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_WITH_A_SCRIPT = {"Content-Security-Policy": f"{_POLICY}; script-src 'self'; connect-src 'self'"}
# A browser can go back to the answer to a posted form only if it may keep that answer.
_POSTED = {"Cache-Control": "private, no-cache"}


def base(request: Request) -> str:
    """Where the dashboard is mounted, with a proxy's prefix if there is one."""
    return str(request.scope["root_path"])


def here(request: Request) -> str:
    """The page's address under the dashboard, without the notice that it may be showing."""
    return _address(_path(request), _query(request))


def url(request: Request, path: str, /, **query: object) -> str:
    """Always under the dashboard's own path, so a `path` that came from a form cannot lead to another site."""
    path, _, given = path.partition("?")
    return f"{base(request)}/{_address(path, dict(parse_qsl(given)) | query).lstrip('/')}"


def redirect(request: Request, path: str, /, **query: object) -> Response:
    return RedirectResponse(url(request, path, **query), 303, _HEADERS)


def page(request: Request, template: str, status: int, values: Mapping[str, Any]) -> HTMLResponse:
    """`path`, among the values, is for a page that answers a form which was posted elsewhere."""
    path, query = values.get("path", _path(request)), _query(request)
    common = {
        "url": partial(url, request),
        "with_query": lambda **changes: url(request, path, **(query | changes)),
        "here": _address(path, query),
        "query": query,
        "section": path.split("/")[1],
        "pick": notices.pick,
        **dict.fromkeys(("who", "notice", "has_script")),
    }
    html = templates.get_template(template).render(common | dict(values))
    headers = _HEADERS | (_WITH_A_SCRIPT if values.get("has_script") else {})
    headers |= _POSTED if request.method == "POST" else {}
    return HTMLResponse(html.encode(errors="replace"), status, headers)  # a run may hold half a surrogate pair


def _address(path: str, query: Mapping[str, object]) -> str:
    given = urlencode({name: value for name, value in query.items() if value not in (None, "")})
    return f"{path}?{given}" if given else path


def _query(request: Request) -> dict[str, str]:
    return {name: value for name, value in request.query_params.items() if name not in notices.PARAMETERS}


def _path(request: Request) -> str:
    return str(request.scope["path"]).removeprefix(base(request)) or "/"
