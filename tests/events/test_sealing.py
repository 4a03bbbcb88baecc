import pytest

from minutebook.events.encoding import Json
from minutebook.events.redaction import REDACTED
from minutebook.events.types.base import Erasable, Sealable

KEY = "sk-" + "proj-a1B2c3D4" * 3


class Call(Sealable):
    subject: Erasable[str | None] = None
    request: Erasable[Json] = None


@pytest.mark.parametrize(
    "value",
    [
        {"authorization": "ch_3NqK7aB2"},
        f"{REDACTED} {KEY} {REDACTED}{KEY} \ud800",
        {KEY: 1, KEY + "x": (2, KEY), REDACTED: float("nan")},
    ],
    ids=["field", "text", "keys"],
)
def test_unsealing_gives_back_exactly_what_was_sealed(session, value):
    sealed = session.seal(Call(request=value))
    assert KEY not in repr(sealed)
    assert sealed.sealed
    assert repr(session.unseal(sealed)) == repr(Call(request=value))
