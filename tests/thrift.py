"""Work that a program does once, and that thousands of short tests would each do again."""

from functools import cache, partial

import sqlalchemy
import typer.testing
from sqlalchemy import Dialect
from starlette.routing import Mount, Route

from hardwon.db import backends


class _Statements(dict):
    """Compiled SQL. SQLAlchemy keys it by an engine's own dialect object, and here any of that class will do."""

    def get(self, key, default=None):
        return super().get(self._general(key), default)

    def __setitem__(self, key, compiled):
        super().__setitem__(self._general(key), compiled)

    @staticmethod
    def _general(key):
        return tuple(type(part) if isinstance(part, Dialect) else part for part in key)


def compile_statements_once(monkeypatch):
    sharing = partial(sqlalchemy.create_engine, execution_options={"compiled_cache": _Statements()})
    monkeypatch.setattr(backends, "create_engine", sharing)


def build_commands_once(monkeypatch):
    monkeypatch.setattr(typer.testing, "_get_command", cache(typer.main.get_command))


_first_routes = {}


def with_known_routes(app, kind):
    """FastAPI analyses a route anew for each application. Routes hold no state, so those of one `kind` share them."""
    for n, route in enumerate(app.routes):
        if isinstance(route, Mount) and hasattr(route.app, "routes"):
            with_known_routes(route.app, (kind, n))
        elif not isinstance(route, Mount | Route):
            app.routes[n] = _first_routes.setdefault((kind, n), route)
    return app
