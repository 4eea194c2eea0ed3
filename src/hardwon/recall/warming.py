"""Makes a store's first recall shorter: what else it needs is loaded while the model is."""

from collections.abc import Sequence
from importlib import import_module

from hardwon import lazy
from hardwon.cards import repository
from hardwon.cards.indexing import SPACE, bucket
from hardwon.context import Context
from hardwon.search.meanwhile import meanwhile


def warm_up(context: Context, scopes: Sequence[str], depth: int) -> None:
    if (embedder := context.search.embedder_to_load()) is None:
        return
    # A daemon, since it may have to download the model. The embedder itself holds off forks and the exit.
    loading = meanwhile(lambda: context.search.try_embed([""]), daemon=True)
    with context.read() as session:
        context.search.preload(session, SPACE, [bucket(scope) for scope in scopes], embedder)
        best = [row for scope in scopes for row in repository.best_supported(session, scope, depth)]
    if any(row["facts"] for row in best):
        with lazy.importing():
            import_module("hardwon.recall.learned")
    loading.result()  # outside the session: a fork waits for that, and the model's thread for the fork
