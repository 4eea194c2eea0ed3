"""Turns text into vectors. The default is MiniLM, run locally through ONNX."""

import hashlib
import os
import threading
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hardwon.db import forks
from hardwon.errors import EmbedderUnavailable

Vector = NDArray[np.float32]
Tokens = tuple[int, ...]

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
MODEL_FILE, TOKENIZER_FILE = "onnx/model.onnx", "tokenizer.json"
MAX_TOKENS = 128
RETRY_SECONDS = 300
_MAX_CHARACTERS = 4000  # far more than MAX_TOKENS can hold, so the tokenizer need not read a whole document
_BATCH_TOKENS = 256
_REMEMBERED_TEXTS = 512

_loading = threading.Lock()


class Embedder(Protocol):
    @property
    def name(self) -> str:
        """Stored with each vector. Change it whenever the vectors would change."""

    def embed(self, texts: Sequence[str]) -> ArrayLike:
        """One row for each text. Several threads may call it at once."""


class OnnxEmbedder:
    """A mean-pooled sentence model: MiniLM by default, or a folder with `tokenizer.json` and `onnx/model.onnx`."""

    def __init__(self, folder: str | Path | None = None) -> None:
        self._folder = None if folder is None else Path(folder).expanduser().absolute()
        self._model: _Model | None = None
        self._failure = ""
        self._retry_at = float("-inf")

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
        return (self._model or self._load()).embed(texts)

    def _load(self) -> "_Model":
        with forks.held_off(), _loading:
            if time.monotonic() < self._retry_at:  # a download can take long to fail, and every recall would wait
                raise EmbedderUnavailable(self._failure)
            try:
                self._model = _shared_model(self._folder or download(), self.name)
            except EmbedderUnavailable as error:
                self._failure, self._retry_at = str(error), time.monotonic() + RETRY_SECONDS
                raise
            return self._model


def download() -> Path:
    """The default model's folder. Only a file that is not yet in the Hugging Face cache causes a request."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import constants  # the rest of the package takes longer to import than the model to load

    folder = Path(constants.HF_HUB_CACHE, f"models--{REPOSITORY.replace('/', '--')}", "snapshots", REVISION)
    try:
        for file in (TOKENIZER_FILE, MODEL_FILE):
            if not (folder / file).is_file():
                from huggingface_hub import hf_hub_download

                hf_hub_download(REPOSITORY, file, revision=REVISION)
    except Exception as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        raise EmbedderUnavailable(
            f"Could not download {REPOSITORY} into {constants.HF_HUB_CACHE}: {cause}. "
            "Set HF_HOME to a writable folder, or HARDWON_EMBEDDER_PATH to a copy of the model"
        ) from error
    return folder


class _Model:
    def __init__(self, folder: Path) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read at import
        import onnxruntime

        onnxruntime.disable_telemetry_events()  # in case the host imported it first
        self._tokenizer = load_tokenizer(folder / TOKENIZER_FILE, MAX_TOKENS)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # leaves the agent its cores, and keeps the model usable after a fork
        self._session = onnxruntime.InferenceSession(folder / MODEL_FILE, options, providers=["CPUExecutionProvider"])
        self._inputs = [given.name for given in self._session.get_inputs()]
        self._run_one = lru_cache(_REMEMBERED_TEXTS)(lambda tokens: self._run([tokens]))

    def embed(self, texts: Sequence[str]) -> Vector:
        tokenized = [self._tokenize(text) for text in texts]
        if len(tokenized) == 1:
            return self._run_one(tokenized[0]).copy()
        rows: dict[Tokens, Vector] = {}
        for batch in _batches(tokenized):
            rows.update(zip(batch, self._run(batch), strict=True))
        return np.array([rows[tokens] for tokens in tokenized], np.float32)

    def _tokenize(self, text: str) -> Tokens:
        with forks.held_off():
            return tuple(self._tokenizer.encode(text[:_MAX_CHARACTERS].encode(errors="replace").decode()).ids)

    def _run(self, batch: list[Tokens]) -> Vector:
        ids = np.array(batch, np.int64)
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        with forks.held_off():
            states = self._session.run(None, {name: feed[name] for name in self._inputs})[0]
        return np.asarray(states.mean(axis=1), np.float32)


def load_tokenizer(file: Path, max_tokens: int) -> Any:
    """Without padding. tokenizers 1.0 changed the API, and transformers and its like still require 0.x."""
    import tokenizers

    tokenizer: Any = tokenizers.Tokenizer.from_file(str(file))
    if tokenizers.__version__.startswith("0."):
        tokenizer.no_padding()
        tokenizer.enable_truncation(max_tokens)
        return tokenizer
    tokenizer.padding, tokenizer.truncation = None, tokenizers.Truncation(max_length=max_tokens)
    return tokenizer.compile()


def _batches(tokenized: list[Tokens]) -> Iterator[list[Tokens]]:
    """Distinct texts of equal length: on a CPU, padding would cost more than batching saves."""
    by_length = defaultdict(list)
    for tokens in dict.fromkeys(tokenized):
        by_length[len(tokens)].append(tokens)
    for length, group in by_length.items():
        size = _BATCH_TOKENS // max(length, 1)
        for start in range(0, len(group), size):
            yield group[start : start + size]


@cache
def _shared_model(folder: Path, name: str) -> _Model:
    """One for the process, however many stores it opens. The name tells apart two files that had one path."""
    try:
        return _Model(folder)
    except Exception as error:
        raise EmbedderUnavailable(f"Could not load the embedding model in {folder}: {error}") from error


def _after_fork() -> None:
    global _loading
    _loading = threading.Lock()  # the thread that held it does not exist in the child


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
