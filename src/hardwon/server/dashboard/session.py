"""Who is looking, and proof that a form came from one of our own pages."""

import hmac
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

from fastapi import Depends, HTTPException, Request
from fastapi.responses import HTMLResponse, Response

from hardwon.context import Context
from hardwon.server.access import curating_role
from hardwon.server.dashboard import notices, rendering, review
from hardwon.server.dashboard.commands import commands_for
from hardwon.server.tokens import Principal, Role, authenticate
from hardwon.store import Store, context_of

COOKIE = "hardwon_session"


@dataclass(frozen=True)
class Visit:
    """One request by someone who is signed in. `store` is the view of their token's tenant."""

    request: Request
    principal: Principal
    store: Store
    csrf: str

    @property
    def context(self) -> Context:
        return context_of(self.store)

    @cached_property
    def notice(self) -> notices.Notice | None:
        return notices.notice(self.context, self.request.query_params)

    def page(self, template: str, /, *, status_code: int = 200, **values: Any) -> HTMLResponse:
        frame = {
            "who": self.principal,
            "csrf": self.csrf,
            "may_curate": self.principal.may(curating_role(self.store)),
            "to_review": review.counts(self.context),
            "notice": self.notice,
            "commands": commands_for(self.principal, self.request.app.state.store),
            "now": self.context.now(),
            "node": self.context.db.node,
            "settings": self.store.settings,
        }
        return rendering.page(self.request, template, status_code, frame | values)

    def redirect(self, path: str, /, **query: object) -> Response:
        return rendering.redirect(self.request, path, **query)


def csrf_token(secret: str) -> str:
    """Derived from a cookie that no other site can read, so every server of a fleet accepts it without shared state."""
    return hmac.new(secret.encode(errors="replace"), b"hardwon dashboard form", "sha256").hexdigest()


async def check_form(request: Request, secret: str) -> None:
    form = await request.form()
    sent = str(form.get("csrf", "")).encode(errors="replace")
    # Another port of this host can plant cookies, but it cannot make the browser say "same-origin".
    from_here = request.headers.get("sec-fetch-site", "same-origin") in ("same-origin", "none")
    request.state.typed = str(form.get("text", "")) if from_here else ""  # so that a refusal can give it back
    if not (secret and from_here and hmac.compare_digest(sent, csrf_token(secret).encode())):
        raise HTTPException(403, "That form is out of date, or came from another site. Reload the page and try again.")


def set_cookie(request: Request, response: Response, name: str, value: str) -> None:
    """It lasts until the browser closes. An empty value removes it."""
    path, secure = rendering.base(request), request.url.scheme == "https"
    response.set_cookie(name, value, None if value else 0, path=path, secure=secure, httponly=True, samesite="lax")


def _visit(request: Request) -> Visit:
    root: Store = request.app.state.store
    token = request.cookies.get(COOKIE, "")
    principal = authenticate(root, token) if token else None
    if principal is None:
        raise HTTPException(401)
    visit = request.state.visit = Visit(request, principal, root.for_tenant(principal.tenant), csrf_token(token))
    return visit


Reader = Annotated[Visit, Depends(_visit)]


async def guard(visit: Reader) -> None:
    """Stands before every page but the sign-in, so that no route can forget the session or the form's token."""
    if visit.request.method != "GET":
        await check_form(visit.request, visit.request.cookies[COOKIE])


def _needing(role_for: Callable[[Store], Role]) -> Callable[[Visit], Visit]:
    def allowed(visit: Reader) -> Visit:
        role = role_for(visit.store)
        if not visit.principal.may(role):
            raise HTTPException(403, f"This needs the {role} role, and your token has {visit.principal.role}.")
        return visit

    return allowed


Writer = Annotated[Visit, Depends(_needing(lambda _: "write"))]
Curator = Annotated[Visit, Depends(_needing(curating_role))]
Admin = Annotated[Visit, Depends(_needing(lambda _: "admin"))]
