"""Embedders by name: `minilm`, any of litellm's, or `none`."""

from minutebook.memory.embedder import NO_EMBEDDER, Embedder

__all__ = ["LOCAL", "open_embedder"]

LOCAL = "minilm"
"""The embedder that runs in this process."""


def open_embedder(name: str, *, timeout: float) -> Embedder | None:
    """Return an embedder, which loads on first use, or None. `timeout` is in seconds."""
    if name == NO_EMBEDDER:
        return None
    # Both need numpy, which a process that embeds nothing should not pay for.
    from minutebook.workers.embedders.minilm import MiniLM
    from minutebook.workers.embedders.remote import RemoteEmbedder

    return MiniLM() if name == MiniLM.name else RemoteEmbedder(name, timeout)
