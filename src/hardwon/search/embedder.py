"""Turns text into vectors. The default is MiniLM, run locally through ONNX."""

import hashlib
import os
import threading
from collections.abc import Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hardwon.errors import EmbedderUnavailable

Vector = NDArray[np.float32]

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
MODEL_FILE, TOKENIZER_FILE = "onnx/model.onnx", "tokenizer.json"
MAX_TOKENS = 128
_MAX_CHARACTERS = 4000  # far more than MAX_TOKENS can hold, so the tokenizer need not read a whole document

_loading = threading.Lock()


class Embedder(Protocol):
    @property
    def name(self) -> str:
        """Stored with each vector. Change it whenever the vectors would change."""

    def embed(self, texts: Sequence[str]) -> ArrayLike:
        """One row for each text."""


class OnnxEmbedder:
    """A mean-pooled sentence model: MiniLM by default, or a folder with `tokenizer.json` and `onnx/model.onnx`."""

    def __init__(self, folder: str | Path | None = None) -> None:
        self._folder = None if folder is None else Path(folder).expanduser()

    @cached_property
    def name(self) -> str:
        if self._folder is None:
            return f"{REPOSITORY}@{REVISION[:12]}"
        try:
            with (self._folder / MODEL_FILE).open("rb") as model:
                return f"onnx@{hashlib.file_digest(model, 'sha256').hexdigest()[:12]}"
        except OSError as error:
            raise EmbedderUnavailable(f"No embedding model in {self._folder}: {error}") from error

    def embed(self, texts: Sequence[str]) -> Vector:
        with _loading:
            tokenizer, session, inputs = _load(self._folder)
        rows = []
        for text in texts:  # one at a time: on a CPU, padding a batch costs more than batching saves
            ids = np.array([tokenizer.encode(text[:_MAX_CHARACTERS].encode(errors="replace").decode()).ids], np.int64)
            feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
            rows.append(session.run(None, {name: feed[name] for name in inputs})[0][0].mean(axis=0))
        return np.array(rows, np.float32)


def download() -> Path:
    """The default model's folder. Only a file that is not yet in the Hugging Face cache causes a request."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    def fetch(file: str) -> str:
        cached = try_to_load_from_cache(REPOSITORY, file, revision=REVISION)
        return cached if isinstance(cached, str) else hf_hub_download(REPOSITORY, file, revision=REVISION)

    try:
        fetch(MODEL_FILE)
        return Path(fetch(TOKENIZER_FILE)).parent
    except Exception as error:
        raise EmbedderUnavailable(f"Could not download {REPOSITORY}: {error}") from error


@cache
def _load(folder: Path | None) -> tuple[Any, Any, list[str]]:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read at import
    import onnxruntime
    from tokenizers import Tokenizer, Truncation

    folder = folder or download()
    try:
        tokenizer = Tokenizer.from_file(str(folder / TOKENIZER_FILE))
        tokenizer.padding = None
        tokenizer.truncation = Truncation(max_length=MAX_TOKENS)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # leaves the agent its cores, and keeps the model usable after a fork
        session = onnxruntime.InferenceSession(folder / MODEL_FILE, options, providers=["CPUExecutionProvider"])
        return tokenizer.compile(), session, [given.name for given in session.get_inputs()]
    except Exception as error:
        raise EmbedderUnavailable(f"Could not load the embedding model in {folder}: {error}") from error
