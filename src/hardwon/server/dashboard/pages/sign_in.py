"""Signing in with a token, and out again."""

import secrets
from typing import Annotated

from fastapi import APIRouter, Depends, Form, Request
from fastapi.responses import Response

from hardwon.server.dashboard import rendering, session
from hardwon.server.tokens import authenticate

router = APIRouter()

_NONCE = "hardwon_sign_in"
"""Stands in for the session in the form's CSRF token, so that no other site can sign a browser in to its tenant."""


async def _check_form(request: Request) -> None:
    await session.check_form(request, request.cookies.get(_NONCE, ""))


@router.get("/sign-in")
def ask(request: Request, next: str = "/") -> Response:
    return _form(request, next)


@router.post("/sign-in", dependencies=[Depends(_check_form)])
def sign_in(request: Request, token: Annotated[str, Form()] = "", next: Annotated[str, Form()] = "/") -> Response:
    if authenticate(request.app.state.store, token.strip()) is None:
        return _form(request, next, "That token is unknown or has been revoked.")
    response = rendering.redirect(request, next)
    session.set_cookie(request, response, session.COOKIE, token.strip())
    return response


@router.post("/sign-out", dependencies=[Depends(session.guard)])
def sign_out(request: Request) -> Response:
    response = rendering.redirect(request, "/sign-in")
    session.set_cookie(request, response, session.COOKIE, "")
    return response


def _form(request: Request, next: str, problem: str = "") -> Response:
    nonce = request.cookies.get(_NONCE) or secrets.token_hex(32)
    values = {"csrf": session.csrf_token(nonce), "next": next, "problem": problem}
    response = rendering.page(request, "sign_in.html", 401 if problem else 200, values)
    if nonce != request.cookies.get(_NONCE):
        session.set_cookie(request, response, _NONCE, nonce)
    return response
