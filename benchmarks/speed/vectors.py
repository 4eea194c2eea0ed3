"""The cards' vectors: the model's own for the first cards, and mixtures of those for the rest."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from benchmarks.speed import corpus
from hardwon.search.embedder import OnnxEmbedder, Vector

_WEIGHTS = np.array([0.8, 0.5, 0.33], np.float32)  # their squares sum to 1, which keeps the real vectors' spread
_CHUNK = 10_000


def embed_cards(path: str, count: int) -> None:
    rows = OnnxEmbedder().embed(corpus.cards(count))
    np.save(path, rows / np.linalg.norm(rows, axis=1, keepdims=True))


class Prepared(OnnxEmbedder):
    """An embedder for loading, which looks the corpus's cards up. A store takes it for the model that made them."""

    def __init__(self, path: str | Path, count: int) -> None:
        super().__init__()
        self.texts = corpus.cards(count)
        self._places = {text: place for place, text in enumerate(self.texts)}
        self._real = np.load(path)
        self._centre = self._real.mean(axis=0)
        self._parents = np.random.default_rng(0).integers(len(self._real), size=(count, len(_WEIGHTS)))

    def embed(self, texts: Sequence[str]) -> Vector:
        return self._rows(np.array([self._places[text] for text in texts]))

    def nearest(self, queries: Vector, k: int) -> list[set[str]]:
        """By comparing each query with every card of the large scope."""
        scores = np.concatenate([queries @ rows.T for rows in self._chunks()], axis=1)
        scores[:, : corpus.GENERAL_CARDS] = -np.inf
        return [{self.texts[place] for place in np.argpartition(-row, k)[:k]} for row in scores]

    def _chunks(self) -> Iterator[Vector]:
        for start in range(0, len(self.texts), _CHUNK):
            yield self._rows(np.arange(start, min(start + _CHUNK, len(self.texts))))

    def _rows(self, places: np.ndarray) -> Vector:
        rows = self._centre + np.einsum("p,npw->nw", _WEIGHTS, self._real[self._parents[places]] - self._centre)
        is_real = places < len(self._real)
        rows[is_real] = self._real[places[is_real]]
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)
