"""all-MiniLM-L6-v2, run on the CPU by ONNX Runtime. It is downloaded on first use.

An optimised copy is then kept among Hugging Face's cached assets. Its weights are mapped and not
parsed, so that it loads several times faster.
"""

import logging
import os
import shutil
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from minutebook.memory.embedder import EmbedderError, Vectors

_REPOSITORY = "Xenova/all-MiniLM-L6-v2"
_TOKENIZER, _NETWORK, _COPIED = "tokenizer.json", "onnx/model.onnx", "model.onnx"
_MAX_TOKENS = 256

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
    try:
        tokenizer, network = _load_copy() or _load_files(_download(_TOKENIZER), _download(_NETWORK))
    except Exception as error:  # The three libraries' errors share no base class.
        raise EmbedderError(
            f"The embedder minilm could not be loaded from {_REPOSITORY} "
            f"({type(error).__name__}). Check the network and the Hugging Face cache, "
            "or set MINUTEBOOK_EMBEDDER to another, or to none."
        ) from error
    tokenizer.no_padding()
    tokenizer.enable_truncation(_MAX_TOKENS)
    return tokenizer, network


def _load_copy() -> tuple[Any, Any] | None:
    if copy := _optimised_copy():
        try:
            return _load_files(copy / _TOKENIZER, copy / _COPIED, optimise=False)
        except Exception:  # noqa: BLE001
            _logger.warning("The copy of minilm in %s is damaged. Delete it to load faster.", copy)
    return None


def _load_files(
    tokenizer: str | Path, network: str | Path, *, optimise: bool = True
) -> tuple[Any, Any]:
    from tokenizers import Tokenizer

    return Tokenizer.from_file(str(tokenizer)), _open(network, optimise=optimise)


def _open(path: str | Path, *, optimise: bool = True, save_as: Path | None = None) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    # Threads that spin between texts would take the cores from Postgres and the other workers.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    # The one level above "extended" would tie the copy to this machine's processor.
    level = onnxruntime.GraphOptimizationLevel
    options.graph_optimization_level = (
        level.ORT_ENABLE_EXTENDED if optimise else level.ORT_DISABLE_ALL
    )
    if save_as:
        options.optimized_model_filepath = str(save_as)
        entry = "session.optimized_model_external_initializers_file_name"
        options.add_session_config_entry(entry, "weights")
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


def _optimised_copy() -> Path | None:
    """Return the copy's folder, which is made if need be, or None if it cannot be made."""
    import onnxruntime
    from huggingface_hub.constants import HF_ASSETS_CACHE

    copy = Path(HF_ASSETS_CACHE, "minutebook", f"minilm-onnxruntime-{onnxruntime.__version__}")
    if not os.access(copy, os.X_OK):
        originals = _download(_TOKENIZER), _download(_NETWORK)
        with suppress(Exception):  # The cache is read-only or full, or another process was first.
            _write_copy(copy, *originals)
    return copy if os.access(copy, os.X_OK) else None


def _write_copy(copy: Path, tokenizer: str, network: str) -> None:
    """The folder appears only once all of its files are on disk."""
    copy.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=copy.parent) as scratch:
        (draft := Path(scratch, copy.name)).mkdir()
        shutil.copyfile(tokenizer, draft / _TOKENIZER)
        _open(network, save_as=draft / _COPIED)
        for path in draft.iterdir():
            with path.open("rb") as file:
                os.fsync(file.fileno())
        draft.rename(copy)


def _download(name: str) -> str:
    """Return a model file's path, and download it only if it is not in the cache."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if isinstance(path := try_to_load_from_cache(_REPOSITORY, name), str):
        return path
    _logger.warning("Downloading %s of %s, once.", name, _REPOSITORY)
    return hf_hub_download(_REPOSITORY, name)
