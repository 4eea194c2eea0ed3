import pytest

import hardwon
from hardwon.search.embedder import OnnxEmbedder


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def backend():
    """The integrations hold no SQL, so one database is enough."""
    return "sqlite"


@pytest.fixture(scope="session")
def _embedder():
    return OnnxEmbedder(None)


@pytest.fixture
def store(location, _embedder):
    """On the real clock, which the commands under test also use."""
    with hardwon.Store(location, embedder=_embedder) as opened:
        yield opened


@pytest.fixture(autouse=True)
def _no_tracing(monkeypatch):
    monkeypatch.setenv("LANGSMITH_TRACING", "false")
    monkeypatch.setenv("OPENAI_AGENTS_DISABLE_TRACING", "1")
