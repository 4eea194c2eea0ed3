"""The declared schema. A test holds the migrations to it."""

from hardwon.db.tables import access, cards, core, decisions, fleet, model_calls, runs, vectors
from hardwon.db.tables.core import metadata

__all__ = ["access", "cards", "core", "decisions", "fleet", "metadata", "model_calls", "runs", "vectors"]
