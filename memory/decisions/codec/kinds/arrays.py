"""numpy's arrays and scalars. numpy is imported only once a value or a sidecar has named it."""

import math
from typing import Any

from minutebook.events.limits import MAX_BYTES
from minutebook.memory.decisions.codec.kinds.base import MAX_ELEMENTS, Kind

_MAX_MEMORY = MAX_BYTES * 8


def _elements(value: Any) -> Any:
    import numpy as np

    array = np.asarray(value)
    _check_size(array.shape, array.dtype)
    if array.dtype.names:
        return {name: _elements(array[name]) for name in array.dtype.names}
    if array.dtype.char == "G":
        raise ValueError("numpy parses long complex numbers inexactly")
    if array.dtype.char in "Mg":  # Python's own dates and floats are too coarse.
        return array.astype(str).tolist()
    return (array.astype("int64") if array.dtype.kind == "m" else array).tolist()


def _layout(value: Any) -> dict[str, Any]:
    dtype = value.dtype
    if dtype.names:
        return {"dtype": dtype.descr, "shape": list(value.shape)}
    # `long` and `long long` have one `str`, but are two classes.
    code = dtype.char if dtype.char in "qQT" and dtype.isnative else dtype.str
    return {"dtype": code, "shape": list(value.shape) or None}


def _array(cls: type, elements: Any, dtype: Any, shape: Any = ()) -> Any:
    import numpy as np

    dtype = np.lib.format.descr_to_dtype(dtype)
    _check_size(shape, dtype)
    array = np.zeros(shape, dtype)
    _fill(array, elements)
    return array.view(cls) if issubclass(cls, np.ndarray) else array[()]


def _fill(array: Any, elements: Any) -> None:
    import numpy as np

    if array.dtype.names:
        for name in array.dtype.names:
            _fill(array[name], elements[name])
        return
    flat = [elements]
    for _ in array.shape:
        if any(type(row) is not list for row in flat):
            raise ValueError("an array's elements do not have its shape")
        flat = [element for row in flat for element in row]
    array[...] = np.fromiter(flat, object).astype(array.dtype).reshape(array.shape)


def _check_size(shape: Any, dtype: Any) -> None:
    count = math.prod(max(int(length), 1) for length in shape)
    if count > MAX_ELEMENTS or count * dtype.itemsize > _MAX_MEMORY:
        raise ValueError("the array is too large")


KINDS = (
    Kind("numpy:ndarray", _elements, object, _array, _layout),
    Kind("numpy:generic", _elements, object, _array, _layout, family=True),
    Kind("numpy:str_", str.__str__, str, lambda cls, text: cls(text), family=True),
    Kind("numpy:bytes_", bytes, bytes, lambda cls, data: cls(data), family=True),
)
