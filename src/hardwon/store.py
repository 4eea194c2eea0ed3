"""Wires the parts together."""

from dataclasses import replace
from copy import copy

from hardwon.context import Context, system_clock
from hardwon.db.database import Database
from hardwon.decisions.service import Decisions
from hardwon.search.embedder import OnnxEmbedder
from hardwon.search.service import Search
from hardwon.settings import load_settings
from hardwon.traces.redaction import redact


class Store:
    def __init__(self, location, *, tenant="default", clock=system_clock, embedder=None, **settings):
        chosen = load_settings(settings)
        self._context = Context(Database(location), Search(embedder or OnnxEmbedder()), chosen, tenant, clock, redact)

    @property
    def decisions(self):
        return Decisions(self._context)

    def for_tenant(self, name):
        view = copy(self)
        view._context = replace(self._context, tenant=name)
        return view

    def close(self):
        self._context.db.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()
