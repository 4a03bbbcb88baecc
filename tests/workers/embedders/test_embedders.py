import os
import subprocess
import sys
from importlib.metadata import version

import numpy as np
import pytest

from minutebook.memory.embedder import EmbedderError
from minutebook.workers.embedders import open_embedder
from tests.support.scripted_model import bag_of_words

EMBED = """
from minutebook.memory.embedder import EmbedderError
from minutebook.workers.embedders import open_embedder
try:
    print(open_embedder("minilm", timeout=1).embed(["tea"]).shape)
except EmbedderError as error:
    print(error)
"""
FORBID_NETWORK = """
import os, sys
sys.addaudithook(lambda name, _: name in ("socket.connect", "socket.getaddrinfo") and os._exit(9))
"""


def run(code, **variables):
    command, environment = [sys.executable, "-c", code], os.environ | variables
    return subprocess.run(
        command, env=environment, capture_output=True, text=True, check=True
    ).stdout


def test_minilm_puts_paraphrases_together_whatever_the_batch():
    embedder = open_embedder("minilm", timeout=1)
    vectors = embedder.embed(["A dog barks.", "The puppy is yapping.", "Tax is due.", "x " * 9999])
    assert np.allclose(np.linalg.norm(vectors, axis=1), 1)
    assert vectors[0] @ vectors[1] > vectors[0] @ vectors[2] + 0.2
    assert np.array_equal(embedder.embed(["A dog barks."])[0], vectors[0])


def test_minilm_stays_off_the_network_once_it_is_cached():
    open_embedder("minilm", timeout=1).embed(["tea"])
    assert run(FORBID_NETWORK + EMBED) == "(1, 384)\n"


def test_minilm_says_when_it_cannot_be_had(tmp_path):
    empty = dict.fromkeys(("HF_HUB_CACHE", "HF_ASSETS_CACHE"), str(tmp_path))
    assert "could not be loaded" in run(EMBED, HF_HUB_OFFLINE="1", **empty)


@pytest.mark.parametrize("copy", ["unwritable", "emptied"])
def test_minilm_gives_the_same_vectors_without_its_optimised_copy(copy, tmp_path):
    (tmp_path / f"minutebook/minilm-onnxruntime-{version('onnxruntime')}").mkdir(parents=True)
    assets = os.devnull if copy == "unwritable" else str(tmp_path)
    vectors = open_embedder("minilm", timeout=1).embed(["tea"]).tolist()
    code = EMBED.replace(".shape", ".tolist()")
    assert run(code, HF_ASSETS_CACHE=assets) == f"{vectors}\n"


def test_importing_recall_loads_no_embedder():
    code = "import sys, minutebook.daemon.service.search.recall; print(*sys.modules)"
    assert not {"onnxruntime", "litellm", "huggingface_hub"} & set(run(code).split())


def test_a_remote_embedders_vectors_come_in_order_and_at_unit_length(model):
    texts = [f"text {number}" for number in range(150)]
    expected = np.array([bag_of_words(text) for text in texts])
    expected /= np.linalg.norm(expected, axis=1, keepdims=True)
    assert np.allclose(open_embedder(model.name, timeout=30).embed(texts), expected, atol=1e-6)


def test_vectors_of_unequal_size_are_refused(model):
    model.embedding = lambda text: [1.0] * len(text)
    with pytest.raises(EmbedderError, match="unequal size"):
        open_embedder(model.name, timeout=30).embed(["a", "bb"])


def test_an_unknown_embedder_is_named(model):
    with pytest.raises(EmbedderError, match="minilmm"):
        open_embedder("minilmm", timeout=30).embed(["a"])
