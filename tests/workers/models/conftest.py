import pytest

from minutebook.memory.model import Message, Request
from minutebook.workers.models import open_model


@pytest.fixture(params=[False, True], ids=["whole", "streamed"])
def streamed(request):
    return request.param


@pytest.fixture
def call(model):
    """Script an answer, ask for it, and return the reply."""

    def call(answer, name=model.name, *, streamed=False, after=(), **options):
        model.default("decide", answer)
        messages = (Message("user", "?"), *map(Message.of, after))
        request, opened = Request("decide", messages, options=options), open_model(name, timeout=30)
        if not streamed:
            return opened.complete(request)
        *pieces, reply = opened.stream(request)
        assert all(pieces)
        assert "".join(pieces) == reply.text
        return reply

    return call
