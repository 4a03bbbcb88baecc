"""The protocol of embedders, which turn texts into vectors that are close for similar meanings."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol, TypeAlias

from minutebook.events.errors import MinutebookError

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Vectors: TypeAlias = "NDArray[np.float32]"

NO_EMBEDDER = "none"


class EmbedderError(MinutebookError):
    """An embedder returned no usable vectors. The message never quotes the texts."""

    def __init__(self, message: str, *, transient: bool = False) -> None:
        super().__init__(message)
        self.transient = transient


class Embedder(Protocol):
    @property
    def name(self) -> str:
        """Vectors can be compared only with others made under the same name."""

    def embed(self, texts: Sequence[str], *, query: bool = False) -> Vectors:
        """Return one row of unit length for each of one or more texts, or raise `EmbedderError`.

        Some embedders treat a `query` differently from the documents that it should find.
        """
