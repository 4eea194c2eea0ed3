"""Turns a template into a response."""

from collections.abc import Mapping
from functools import partial
from typing import Any
from urllib.parse import urlencode

from fastapi import Request
from fastapi.responses import HTMLResponse, RedirectResponse, Response
from jinja2 import Environment, PackageLoader, StrictUndefined

import hardwon
from hardwon.holdout import wording
from hardwon.holdout.comparison import MIN_TASKS
from hardwon.server.dashboard import charts, formats

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'; "
        "frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}

# A link names a notice and cannot word one, so nobody can put their own words in the dashboard's mouth.
_NOTICES = {
    "add": "Card added.",
    "edit": "Saved. The learner now leaves these words alone.",
    "pin": "Pinned. It comes first in its scope, and the sweep leaves it alone.",
    "unpin": "Unpinned.",
    "approve": "Approved.",
    "archive": "Archived. It is no longer served, and can be restored.",
    "restore": "Restored. The holdout judges it afresh from here.",
    "retry": "Back in the queue.",
    "apply": "Applied. Later tasks run with these options.",
    "reject": "Rejected.",
}

_templates = Environment(
    loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
)
_templates.filters.update(formats.FILTERS)
_templates.globals.update(wording=wording, charts=charts, MIN_TASKS=MIN_TASKS, version=hardwon.__version__)


def base(request: Request) -> str:
    """Where the dashboard is mounted, with a proxy's prefix if there is one."""
    return str(request.scope["root_path"])


def here(request: Request) -> str:
    return _path(request) + (f"?{request.url.query}" if request.url.query else "")


def url(request: Request, path: str, /, **query: object) -> str:
    """Always under the dashboard's own path, so a `path` that came from a form cannot lead to another site."""
    given = urlencode({name: value for name, value in query.items() if value not in (None, "")})
    return f"{base(request)}/{path.lstrip('/')}" + (f"?{given}" if given else "")


def redirect(request: Request, path: str, /, **query: object) -> Response:
    return RedirectResponse(url(request, path, **query), 303, _HEADERS)


def page(request: Request, template: str, status: int, values: Mapping[str, Any]) -> HTMLResponse:
    query = {name: value for name, value in request.query_params.items() if name != "done"}
    common = {
        "url": partial(url, request),
        "with_query": lambda **changes: url(request, _path(request), **(query | changes)),
        "section": _path(request).split("/")[1],
        "notice": _NOTICES.get(request.query_params.get("done", "")),
        "who": None,
    }
    html = _templates.get_template(template).render(common | dict(values))
    return HTMLResponse(html.encode(errors="replace"), status, _HEADERS)  # a run may hold half a surrogate pair


def _path(request: Request) -> str:
    return str(request.scope["path"]).removeprefix(base(request)) or "/"
