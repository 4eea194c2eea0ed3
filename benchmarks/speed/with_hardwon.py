"""hardwon as a contender: public calls with their defaults, each leaving its record."""

import time
from typing import Any

import hardwon
from benchmarks.speed.worker import timed
from hardwon.search.embedder import OnnxEmbedder

SCOPE = "service:office"
ERROR_SCOPE = "service:records"


class Contender:
    def open(self, location: str) -> None:
        self._store, self._embedder = hardwon.Store(location), OnnxEmbedder()
        self._embedder.embed(["Load the model."])

    def embed(self, text: str) -> tuple[float, None]:
        return timed(self._embedder.embed, [text])[0], None

    def recall(self, task: str) -> tuple[float, list[str]]:
        spent, recall = timed(self._store.recall, task, scopes=[SCOPE])
        return spent, [hit.card.text for hit in recall.worked]

    def recall_error(self, tool: str, arguments: dict[str, Any], error: str) -> tuple[float, str]:
        spent, recall = timed(self._store.recall_error, tool, error, arguments=arguments, scopes=[SCOPE, ERROR_SCOPE])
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
        self._store.close()
