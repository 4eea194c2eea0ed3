"""The declared schema. A test holds the migrations to it."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hardwon.db.tables.core import metadata as metadata
else:

    def __getattr__(name: str) -> Any:
        """`metadata` has every table. They are declared only once it is asked for, since a recall needs few of them."""
        if name != "metadata":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from hardwon.db.tables import access, cards, core, decisions, fleet, model_calls, runs, vectors  # noqa: F401

        return core.metadata
