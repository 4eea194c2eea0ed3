"""Makes a store's first recall shorter: what else it needs is loaded while the model is."""

import threading
from collections.abc import Sequence
from importlib import import_module

from hardwon import lazy
from hardwon.cards import repository
from hardwon.cards.indexing import SPACE, bucket
from hardwon.context import Context


def warm_up(context: Context, question: str, scopes: Sequence[str], depth: int) -> None:
    """The model remembers the question's vector, and the store the scopes' best cards, so no work is done twice."""
    if (embedder := context.search.embedder_to_load()) is None:
        return
    # A daemon, since it may have to download the model. The embedder itself holds off forks and the exit.
    loading = threading.Thread(target=context.search.try_embed, args=([question],), name="hardwon-loading", daemon=True)
    try:
        loading.start()
    except RuntimeError:  # the process may have no more threads, or is exiting
        return
    context.search.preload_tokenizer()
    with context.read() as session:
        context.search.preload(session, SPACE, [bucket(scope) for scope in scopes], embedder)
        best = [row for scope in scopes for row in repository.best_supported(session, scope, depth)]
    if any(row["facts"] for row in best):
        with lazy.importing():
            import_module("hardwon.recall.learned")
    loading.join()  # outside the session: a fork waits for that, and the model's thread for the fork
