"""Turns text into vectors. The default is MiniLM, run locally through ONNX."""

import hashlib
import logging
import os
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hardwon.db import exits, forks
from hardwon.errors import EmbedderUnavailable

Vector = NDArray[np.float32]

log = logging.getLogger("hardwon")

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
MODEL_FILE, QUANTISED_FILE, TOKENIZER_FILE = "onnx/model.onnx", "onnx/model_quantized.onnx", "tokenizer.json"
MAX_TOKENS = 128
RETRY_SECONDS = 300
_MAX_CHARACTERS = 4000  # far more than MAX_TOKENS can hold, so the tokenizer need not read a whole document
_REMEMBERED_TEXTS = 512

# MiniLM's quantised file gives nearly the vectors of its full one (a cosine of 0.99), in half the time. The two share
# a name, so that either can search what the other stored. This maps the digest of the one to that of the other.
_COMPARABLE_WITH = {"afdb6f1a0e45": "759c3cd2b7fe"}

_loading, _loading_tokenizer = threading.Lock(), threading.Lock()


class Embedder(Protocol):
    """What a store needs of a model that turns texts into vectors. Pass your own as `Store(embedder=...)`."""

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
            with _model_in(self._folder).open("rb") as model:
                digest = hashlib.file_digest(model, "sha256").hexdigest()[:12]
            return f"onnx@{_COMPARABLE_WITH.get(digest, digest)}"
        except OSError as error:
            raise EmbedderUnavailable(f"No embedding model in {self._folder}: {error}") from error

    @property
    def is_untried(self) -> bool:
        return self._model is None and not self._failure

    def embed(self, texts: Sequence[str]) -> Vector:
        return (self._model or self._load()).embed(texts)

    def preload_tokenizer(self) -> None:
        """Takes that part over from a thread that has begun to load the model. Reporting a failure is left to it."""
        with exits.held_off(), forks.held_off(), suppress(Exception):
            _shared_tokenizer(self._folder or _cached_folder(), self.name)

    def _load(self) -> "_Model":
        with forks.held_off(), _loading:
            if time.monotonic() < self._retry_at:  # a download can take long to fail, and every recall would wait
                raise EmbedderUnavailable(self._failure)
            try:
                file = _default_model() if self._folder is None else _model_in(self._folder)
                self._model = _shared_model(file, self.name)
            except EmbedderUnavailable as error:
                self._failure, self._retry_at = str(error), time.monotonic() + RETRY_SECONDS
                raise
            return self._model


def _model_in(folder: Path) -> Path:
    """The full file comes first: the user has not asked to trade its precision for speed."""
    full, quantised = folder / MODEL_FILE, folder / QUANTISED_FILE
    return quantised if quantised.is_file() and not full.is_file() else full


def _default_model() -> Path:
    try:
        return download() / QUANTISED_FILE
    except EmbedderUnavailable:
        if not (full := _cached_folder() / MODEL_FILE).is_file():
            raise
        log.warning("Embedding with an earlier release's model file. `hardwon download-model` fetches a faster one.")
        return full


def _cached_folder() -> Path:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import constants  # the rest of the package takes longer to import than the model to load

    return Path(constants.HF_HUB_CACHE, f"models--{REPOSITORY.replace('/', '--')}", "snapshots", REVISION)


def download() -> Path:
    """The default model's folder. Only a file that is not yet in the Hugging Face cache causes a request."""
    folder = _cached_folder()
    try:
        for file in (TOKENIZER_FILE, QUANTISED_FILE):
            if not (folder / file).is_file():
                from huggingface_hub import hf_hub_download

                hf_hub_download(REPOSITORY, file, revision=REVISION)
    except Exception as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        raise EmbedderUnavailable(
            f"Could not download {REPOSITORY} into {folder.parents[2]}: {cause}. "
            "Set HF_HOME to a writable folder, or HARDWON_EMBEDDER_PATH to a copy of the model"
        ) from error
    return folder


class _Model:
    def __init__(self, file: Path, name: str) -> None:
        self._session = _load_session(file)
        self._tokenizer = _shared_tokenizer(file.parents[1], name)
        self._inputs = [given.name for given in self._session.get_inputs()]
        self._embed_one = lru_cache(_REMEMBERED_TEXTS)(self._run)

    def embed(self, texts: Sequence[str]) -> Vector:
        """One at a time: a quantised model scales a batch as a whole, so a vector would depend on its neighbours."""
        return np.array([self._embed_one(text[:_MAX_CHARACTERS]) for text in texts], np.float32)

    def _run(self, text: str) -> Vector:
        with forks.held_off(), exits.held_off():
            ids = np.array([self._tokenizer.encode(text.encode(errors="replace").decode()).ids], np.int64)
            feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
            states = self._session.run(None, {name: feed[name] for name in self._inputs})[0]
        return np.asarray(states[0].mean(axis=0), np.float32)


def _load_session(file: Path) -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read at import
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # in case the host imported it first
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # leaves the agent its cores, and keeps the model usable after a fork
    return onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])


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


def _shared_tokenizer(folder: Path, name: str) -> Any:
    with _loading_tokenizer:  # `cache` alone would let each thread that asks in the meantime load its own
        return _cached_tokenizer(folder, name)


@cache
def _cached_tokenizer(folder: Path, name: str) -> Any:
    return load_tokenizer(folder / TOKENIZER_FILE, MAX_TOKENS)


@cache
def _shared_model(file: Path, name: str) -> _Model:
    """One for the process, however many stores it opens. The name tells apart two files that had one path."""
    try:
        with exits.held_off():
            return _Model(file, name)
    except Exception as error:
        raise EmbedderUnavailable(f"Could not load the embedding model in {file.parents[1]}: {error}") from error


def _after_fork() -> None:
    global _loading, _loading_tokenizer
    _loading, _loading_tokenizer = threading.Lock(), threading.Lock()  # their holders do not exist in the child


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
