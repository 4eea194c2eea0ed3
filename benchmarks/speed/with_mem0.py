"""mem0 as a contender. This runs in mem0's environment."""

import gzip
import json
import logging
from pathlib import Path
from typing import Any

from mem0 import Memory

from benchmarks.speed.vectors import Prepared
from benchmarks.speed.worker import timed
from hardwon.search.embedder import Embedder, OnnxEmbedder

_USER = "agent"
_WIDTH = 384


class _Embedding:
    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder

    def embed(self, text: str, memory_action: str | None = None) -> list[float]:
        return self._embedder.embed([text])[0].tolist()

    def embed_batch(self, texts: list[str], memory_action: str | None = None) -> list[list[float]]:
        return self._embedder.embed(texts).tolist()


class Contender:
    def open(self, location: str, history: str) -> None:
        """mem0's defaults, but for where it keeps its files. Its OpenAI clients are made and never called."""
        logging.getLogger("mem0").setLevel(logging.ERROR)
        provider, key = ("pgvector", "connection_string") if "://" in location else ("qdrant", "path")
        unused = {"config": {"api_key": "unused"}}
        store = {"provider": provider, "config": {key: location, "embedding_model_dims": _WIDTH}}
        self._memory = Memory.from_config(
            {"vector_store": store, "history_db_path": history, "llm": unused, "embedder": unused}
        )
        self._memory.embedding_model = _Embedding(OnnxEmbedder())
        self._memory.embedding_model.embed("Load the model.")

    def fill(self, vectors: str, count: int) -> None:
        self._memory.embedding_model = _Embedding(prepared := Prepared(vectors, count))
        for text in prepared.texts:
            self._memory.add(text, user_id=_USER, infer=False)

    def recall(self, task: str) -> tuple[float, list[str]]:
        spent, found = timed(self._memory.search, task, filters={"user_id": _USER})
        return spent, [result["memory"] for result in found["results"]]

    def learn(self, path: str) -> tuple[float, int]:
        return timed(self._store_runs, Path(path))

    def _store_runs(self, path: Path) -> int:
        """One text for a run, and so one embedding. Given the messages, mem0 would embed each of them."""
        with gzip.open(path, "rt", encoding="utf-8") as lines:
            texts = (_as_text(json.loads(line)) for line in lines)
            return sum(len(self._memory.add(text, user_id=_USER, infer=False)["results"]) for text in texts)

    def close(self) -> None:
        self._memory.close()
        if client := getattr(self._memory.vector_store, "client", None):
            client.close()


def _as_text(run: dict[str, Any]) -> str:
    said = (message for message in run["messages"] if message["role"] != "system")
    return "\n".join(f"{m['role']}: {m.get('content') or json.dumps(m.get('tool_calls'))}" for m in said)
