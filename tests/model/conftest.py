import pytest

import hardwon
from hardwon.search.embedder import OnnxEmbedder
from tests.model.fakes import Scripted


@pytest.fixture(scope="session")
def embedder():
    return OnnxEmbedder(None)


@pytest.fixture
def scripted(open_store, embedder):
    """Opens a store, on each database, whose model gives these replies."""

    def make(*replies, **settings):
        script = Scripted(*replies)
        return open_store(learner_model=script.model, embedder=embedder, **{"background": False, **settings}), script

    return make


@pytest.fixture
def served(new_location, clock, embedder):
    """Opens the one SQLite store, with the model at this URL."""
    location, opened = new_location(), []

    def make(url, **settings):
        options = {"learner_model": "local", "learner_base_url": url, "background": False, **settings}
        opened.append(hardwon.Store(location, clock=clock, embedder=embedder, **options))
        return opened[-1]

    make.location = location
    yield make
    for store in opened:
        store.close()
