"""hardwon as a contender, from the checkout or the release: public calls with their defaults."""

import time
from collections.abc import Sequence
from typing import Any

import hardwon
from benchmarks.speed import vectors
from benchmarks.speed.corpus import ERROR_SCOPE, SCOPE
from benchmarks.speed.worker import timed
from hardwon.search.embedder import OnnxEmbedder, Vector


class _Clocked(OnnxEmbedder):
    """The default embedder, which notes how long it has taken."""

    milliseconds = 0.0

    def embed(self, texts: Sequence[str]) -> Vector:
        spent, rows = timed(super().embed, texts)
        self.milliseconds += spent
        return rows


class Contender:
    _store: hardwon.Store | None = None

    def embed_cards(self, path: str, count: int) -> None:
        vectors.embed_cards(path, count)

    def open(self, location: str) -> None:
        self._embedder = _Clocked()
        self._embedder.embed(["Load the model."])
        self._store = hardwon.Store(location, embedder=self._embedder)

    def recall(self, task: str) -> tuple[float, list[str], float]:
        """Last comes the time that went on the embedding."""
        self._embedder.milliseconds = 0
        spent, recall = timed(self._store.recall, task, scopes=[SCOPE])
        return spent, [hit.card.text for hit in recall.worked], self._embedder.milliseconds

    def recall_error(self, tool: str, arguments: dict[str, Any], error: str) -> tuple[float, str]:
        spent, recall = timed(self._store.recall_error, tool, error, arguments=arguments, scopes=[SCOPE, ERROR_SCOPE])
        return spent, recall.prompt

    def check(self, tool: str, arguments: dict[str, Any]) -> tuple[float, str]:
        spent, recall = timed(self._store.check, tool, arguments, scopes=[SCOPE, ERROR_SCOPE])
        return spent, recall.prompt

    def look_up(self, question: str) -> tuple[float, list[str]]:
        spent, bundle = timed(self._store.decisions.lookup, "orders", {"text": question})
        return spent, [hit.hit_type for hit in bundle.hits] if bundle else []

    def add(self, text: str) -> str:
        return self._store.cards.add(text, scope=SCOPE).id

    def archive(self, card: str) -> None:
        self._store.cards.archive(card)

    def learn(self, path: str) -> tuple[float, int]:
        spent, report = timed(self._store.learn, path)
        return spent, report.traces

    def cpu_seconds(self) -> float:
        return time.process_time()

    def settle(self) -> None:
        """Waits for the sweep that a store's first recall starts, which would disturb whoever is measured next."""
        self._store.flush()

    def close(self) -> None:
        if self._store:
            self._store.close()
