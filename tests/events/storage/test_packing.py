import pytest
from hypothesis import given
from hypothesis import strategies as st

from minutebook.events.encoding import encode
from minutebook.events.errors import DamagedError
from minutebook.events.storage.packing import pack, unpack


@given(st.text("ab{z", max_size=5), st.integers(0, 500))
def test_a_body_of_any_size_unpacks_to_itself(text, times):
    body = encode({"text": text * times})
    assert unpack(pack(body)) == body


def test_a_change_to_any_byte_of_a_compressed_frame_is_noticed():
    packed = pack(encode({"cells": list(range(200))}))
    for index in range(1, len(packed)):
        with pytest.raises(DamagedError):
            unpack(packed[:index] + bytes([packed[index] ^ 1]) + packed[index + 1 :])
