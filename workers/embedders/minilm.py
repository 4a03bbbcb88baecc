"""all-MiniLM-L6-v2, run on the CPU by ONNX Runtime. It is downloaded on first use."""

import logging
import os
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from minutebook.memory.embedder import EmbedderError, Vectors

_REPOSITORY = "Xenova/all-MiniLM-L6-v2"
_MOST_TOKENS = 256

_logger = logging.getLogger(__name__)


class MiniLM:
    name = "minilm"

    def embed(self, texts: Sequence[str], *, query: bool = False) -> Vectors:
        # One at a time: padding costs a CPU what batching saves, and would alter the last digits.
        return np.stack([_embed(text) for text in texts])


def _embed(text: str) -> Vectors:
    tokenizer, network = _load()
    ids = np.array([tokenizer.encode(text).ids], dtype=np.int64)
    inputs = {
        "input_ids": ids,
        "attention_mask": np.ones_like(ids),
        "token_type_ids": np.zeros_like(ids),
    }
    mean = network.run(None, inputs)[0][0].mean(axis=0)
    unit: Vectors = mean / np.linalg.norm(mean)
    return unit


@cache
def _load() -> tuple[Any, Any]:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Read at import.
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    import onnxruntime
    from tokenizers import Tokenizer

    options = onnxruntime.SessionOptions()
    # Threads that spin between texts would take the cores from Postgres and the other workers.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    try:
        tokenizer = Tokenizer.from_file(_file("tokenizer.json"))
        network = onnxruntime.InferenceSession(
            _file("onnx/model.onnx"), options, providers=["CPUExecutionProvider"]
        )
    except Exception as error:  # The three libraries' errors share no base class.
        raise EmbedderError(
            f"The embedder minilm could not be loaded from {_REPOSITORY} "
            f"({type(error).__name__}). Check the network and the Hugging Face cache, "
            "or set MINUTEBOOK_EMBEDDER to another, or to none."
        ) from error
    tokenizer.no_padding()
    tokenizer.enable_truncation(_MOST_TOKENS)
    return tokenizer, network


def _file(name: str) -> str:
    """Return a model file's path, and download it only if it is not in the cache."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if isinstance(path := try_to_load_from_cache(_REPOSITORY, name), str):
        return path
    _logger.warning("Downloading %s of %s, once.", name, _REPOSITORY)
    return hf_hub_download(_REPOSITORY, name)
