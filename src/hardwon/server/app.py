"""Assembles the application."""

from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse

import hardwon
from hardwon.server import dashboard
from hardwon.server.routes import fleet
from hardwon.server.settings import ServerSettings, load_server_settings
from hardwon.store import Store


def create_app(store: Store, settings: ServerSettings | None = None) -> FastAPI:
    app = FastAPI(title="hardwon", version=hardwon.__version__, docs_url=None, redoc_url=None)
    app.state.store, app.state.settings = store, settings or load_server_settings()
    app.get("/readyz")(lambda: {"ok": True})

    @app.exception_handler(hardwon.HardwonError)
    def refuse(_: Request, error: Exception) -> JSONResponse:
        kinds = {hardwon.InvalidInput: 400, hardwon.NotFound: 404, hardwon.Conflict: 409}
        status = next((status for kind, status in kinds.items() if isinstance(error, kind)), 503)
        return JSONResponse({"ok": False, "error": str(error), "kind": type(error).__name__}, status)

    app.include_router(fleet.router)
    dashboard.mount(app)
    return app
