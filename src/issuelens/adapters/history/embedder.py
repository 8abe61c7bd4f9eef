"""A small language model, from the extra `issuelens[semantic]`, that turns an issue into a vector on this machine."""

import logging
import os
import threading
import time
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Protocol

import numpy as np

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
_WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
_TOKENIZER = "tokenizer.json"
_TOKENS = 128
"""The title and the first paragraphs. The time grows with this."""
_UNKNOWN, _MOST_UNKNOWN = ("[UNK]", "<unk>"), 0.15
"""To an English model all Chinese texts look alike, since it lacks most of their characters."""
_RETRY_SECONDS = 3600
_log = logging.getLogger(__name__)


class Embedder(Protocol):
    name: str

    @property
    def unavailable(self) -> bool:
        """Whether loading failed lately, so that there is no point in trying yet."""

    def load(self, *, download: bool) -> bool:
        """Whether it is ready. It never raises, since history works without it."""

    def embed(self, text: str) -> bytes:
        """A signed byte for each dimension, or nothing if the model cannot read the text's script."""


def is_installed() -> bool:
    return all(map(find_spec, ("onnxruntime", "tokenizers", "huggingface_hub")))


class OnnxEmbedder:
    """`name` is a folder, or a repository on the Hugging Face hub. The model's output is averaged over the tokens."""

    def __init__(self, name: str = DEFAULT_MODEL) -> None:
        self.name = name
        self._loaded: tuple[Any, Any] | None = None
        self._loading = threading.Lock()
        self._retry_at = 0.0

    @property
    def unavailable(self) -> bool:
        return time.monotonic() < self._retry_at

    def load(self, *, download: bool) -> bool:
        if self._loaded or self.unavailable:
            return self._loaded is not None
        try:
            if files := self._files(download=False) or (download and self._files(download=True)):
                with self._loading:  # not around the download, for which no triage may wait
                    self._loaded = self._loaded or _open(*files)
            elif download:
                raise FileNotFoundError(f"{_TOKENIZER} and {_WEIGHTS[0]} were not found there")
        except Exception as error:  # three libraries, whose errors have no other base in common
            cause = str(error).partition("\n")[0][:200].rstrip(".")
            _log.warning(
                f"The embedding model {self.name} could not be loaded ({cause}), so history compares words alone; "
                "check ISSUELENS_EMBEDDING_MODEL and the network."
            )
            self._retry_at = time.monotonic() + _RETRY_SECONDS
        return self._loaded is not None

    def embed(self, text: str) -> bytes:
        assert self._loaded
        return _embed(*self._loaded, text)

    def _files(self, *, download: bool) -> tuple[str, str] | None:
        """The tokenizer and the weights."""

        def find(name: str) -> str | None:
            if (folder := Path(self.name).expanduser()).is_absolute() or folder.is_dir():
                return str(folder / name) if (folder / name).is_file() else None
            os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
            os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
            from huggingface_hub import hf_hub_download
            from huggingface_hub.errors import EntryNotFoundError

            try:
                return str(hf_hub_download(self.name, name, local_files_only=not download))
            except EntryNotFoundError:
                return None

        tokenizer = find(_TOKENIZER)
        weights = tokenizer and next(filter(None, map(find, _WEIGHTS)), None)
        return (tokenizer, weights) if tokenizer and weights else None


def _open(tokenizer_file: str, weights_file: str) -> tuple[Any, Any]:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # or the runtime reports to its makers as soon as it loads
    import onnxruntime
    import tokenizers

    tokenizer = tokenizers.Tokenizer.from_file(tokenizer_file)
    tokenizer.padding, tokenizer.truncation = None, tokenizers.Truncation(_TOKENS)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # the other cores are for triage
    loaded = tokenizer.compile(), onnxruntime.InferenceSession(weights_file, options, ["CPUExecutionProvider"])
    _embed(*loaded, "Is this a model of the right kind?")
    return loaded


def _embed(tokenizer: Any, session: Any, text: str) -> bytes:
    """One text at a time: a quantised model's output depends on the others in its batch."""
    ids = np.array([tokenizer.encode(text.encode(errors="replace").decode()).ids], np.int64)
    if sum(tokenizer.id_to_token(each) in _UNKNOWN for each in ids[0].tolist()) > _MOST_UNKNOWN * ids.size:
        return b""
    inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
    output = session.run(None, {each.name: inputs[each.name] for each in session.get_inputs()})[0]
    vector = output.reshape(-1, output.shape[-1]).mean(axis=0)
    return bytes((vector * 127 / np.abs(vector).max()).round().astype(np.int8))
