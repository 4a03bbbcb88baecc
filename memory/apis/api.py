"""What a codec provides. It accepts any JSON: whether a request is valid is for its provider."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

from minutebook.memory.apis.base import Body, json_object
from minutebook.memory.apis.sse import event_data
from minutebook.memory.apis.stored import IdFields, Reference
from minutebook.memory.model import Message, Reply


class Api(ABC):
    name: ClassVar[str]
    provider: ClassVar[str]
    path: ClassVar[str]
    """Where requests go, below the provider's base URL."""
    length_field: ClassVar[str]
    """The field of a request that limits its reply's tokens."""

    @abstractmethod
    def messages(self, request: Body) -> list[Message]:
        """Return a request's conversation as chat messages, with text for their content."""

    @abstractmethod
    def with_notes(self, request: Body, notes: str) -> Body:
        """Return the request with text added at its end, so that a cached prefix stays whole."""

    @abstractmethod
    def rests_on_provider(self, request: Body) -> bool:
        """Whether a request uses the provider's stored state, or tools that the provider runs."""

    @abstractmethod
    def references(self, request: Body) -> list[Reference]:
        """Return the stored objects that a request names."""

    @abstractmethod
    def stored_ids(self, request: Body) -> IdFields | None:
        """Return where a request's answer names what it stored, or None if it stores nothing."""

    def not_found(self, reference: Reference) -> tuple[int, Body]:
        """Return the status and the body with which the provider refuses an unknown id."""
        message = f"{reference.kind.capitalize()} with id '{reference.id}' not found."
        error = {"message": message, "type": "invalid_request_error", "param": None, "code": None}
        if reference.kind == "previous response":
            cause = {"param": "previous_response_id", "code": "previous_response_not_found"}
            return 400, {"error": error | cause}
        return 404, {"error": error | {"param": "input" if reference.kind == "item" else None}}

    @abstractmethod
    def reply(self, response: Body) -> Reply:
        """Read a response that was not streamed."""

    @abstractmethod
    def assemble(self, events: Sequence[Body]) -> Body:
        """Return the response that a stream's events make up, as far as they go."""

    @abstractmethod
    def is_last(self, data: str) -> bool:
        """Whether an event with this data ends a stream."""

    @abstractmethod
    def is_finished(self, response: Body) -> bool:
        """Whether a response says why the model stopped."""

    def follows(self, request: Body) -> str | None:
        """Return the provider's id of what a request continues, if it does not repeat that."""
        return None

    def identifier(self, response: Body) -> str | None:
        """Return the id by which a later request can follow a response."""
        return None

    def parse(self, text: str) -> Body:
        """Return the response in an answer's body, streamed or not."""
        if whole := json_object(text):
            return whole
        return self.assemble([event for data in event_data(text) if (event := json_object(data))])
