"""The dashboard: pages rendered on the server, which work without scripts and load nothing from another origin."""

from pathlib import Path

from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import RedirectResponse, Response
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from hardwon.errors import HardwonError
from hardwon.server.dashboard import refusals, session
from hardwon.server.dashboard.pages import (
    advisories,
    cards,
    decisions,
    editing,
    overview,
    recall,
    review,
    sign_in,
    traces,
)

__all__ = ["mount"]

PATH = "/dashboard"
SIGNED_IN = [page.router for page in (overview, editing, cards, review, recall, traces, decisions, advisories)]


def mount(app: FastAPI) -> None:
    """Adds the pages as an application of their own, so that their errors are pages and OpenAPI leaves them out."""
    pages = FastAPI(openapi_url=None)
    pages.state = app.state
    pages.include_router(sign_in.router)
    for router in SIGNED_IN:
        pages.include_router(router, dependencies=[Depends(session.guard)])
    pages.mount("/static", StaticFiles(directory=Path(__file__).parent / "static"))
    for kind in (HardwonError, HTTPException, RequestValidationError):
        pages.add_exception_handler(kind, refusals.explain)
    for path in ("/", PATH):
        app.add_api_route(path, _enter, include_in_schema=False)
    app.mount(PATH, pages)


def _enter(request: Request) -> Response:
    return RedirectResponse(f"{request.scope.get('root_path', '')}{PATH}/")
