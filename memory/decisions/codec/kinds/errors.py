"""Exceptions. Each is built without its `__init__`, and then given its arguments and attributes."""

import sys
from contextlib import suppress
from typing import Any

from pydantic_core import PydanticCustomError, ValidationError

from minutebook.events.encoding import decode, encode
from minutebook.memory.decisions.codec.classes import (
    LOOK_ALIKE,
    attributes,
    native_base,
    set_attributes,
)
from minutebook.memory.decisions.codec.kinds.base import Kind
from minutebook.memory.decisions.codec.placeholders import (
    PlaceholderError,
    is_placeholder,
    missing_in,
)
from minutebook.memory.decisions.codec.sidecar import EXCEPTION

_SCALARS = (type(None), int, float, str)


def summary(error: BaseException) -> dict[str, Any]:
    """Return an exception's view: its type, message, arguments and scalar fields."""
    cls = type(error)
    return {
        "type": f"{cls.__module__}:{cls.__qualname__}",
        "message": _text(error),
        "arguments": vars(cls).get(LOOK_ALIKE) or _shown_arguments(error),
        "fields": {name: part for name, part in vars(error).items() if _is_scalar(part)},
    }


def _shown_arguments(error: BaseException) -> list[Any]:
    return [part if _is_scalar(part) else _text(part) for part in error.args]


def _is_scalar(value: object) -> bool:
    return issubclass(type(value), _SCALARS)


def _text(value: object) -> str:
    try:
        return str(value)
    except Exception:  # noqa: BLE001
        return f"<unprintable {type(value).__name__}>"


def _state(error: BaseException) -> dict[str, Any]:
    fields = attributes(error, BaseException)
    state: dict[str, Any] = {"arguments": list(error.args), "fields": fields}
    if error.__cause__ is not None:
        state["cause"] = error.__cause__
    if isinstance(error, ValidationError):
        state["validation"] = _validation_state(error)
    elif native_base(type(error)).__module__ != "builtins":
        raise TypeError("its state is out of reach")
    if isinstance(error, BaseExceptionGroup):
        group = [fields.pop("message"), list(fields.pop("exceptions"))]
        if list(error.args) != group:
            state["group"] = group
    if isinstance(error, BlockingIOError) and hasattr(error, "characters_written"):
        state["written"] = error.characters_written
    psycopg = sys.modules.get("psycopg.errors")
    if psycopg and isinstance(error, psycopg.Error) and error.pgresult is not None:
        info = psycopg._info_to_dict(error.pgresult)  # What `error.diag` reads.
        fields["_info"] = {int(code): text for code, text in info.items() if text is not None}
    return state


def _build(cls: type[BaseException], state: dict[str, Any]) -> BaseException:
    arguments, fields = state["arguments"], state["fields"]
    if type(arguments) is not list or type(fields) is not dict:
        raise TypeError("an exception's arguments or fields are malformed")
    error: BaseException
    if issubclass(cls, ValidationError):
        error = _validation_error(cls, **state["validation"])
    elif issubclass(cls, BaseExceptionGroup):
        message, members = state.get("group", arguments)
        error = BaseExceptionGroup.__new__(cls, message, members)
    else:
        error = native_base(cls).__new__(cls)
    if issubclass(cls, UnicodeError):
        _check_position(cls, fields)
    if "written" in state:
        vars(OSError)["characters_written"].__set__(error, state["written"])
    vars(BaseException)["args"].__set__(error, arguments)
    set_attributes(error, fields)
    if "cause" in state:
        vars(BaseException)["__cause__"].__set__(error, _as_cause(state["cause"]))
    return error


def _as_cause(cause: Any) -> Any:
    if not is_placeholder(cause):
        return cause
    missing = missing_in(cause)
    with suppress(LookupError, TypeError):
        missing.text = str(missing.recorded().json["message"])
    return PlaceholderError(missing)


def _check_position(cls: type, fields: dict[str, Any]) -> None:
    """Refuse a bad position. Python's `__str__` reads `object[start]` unchecked, and may crash."""
    if not issubclass(cls, UnicodeDecodeError | UnicodeEncodeError | UnicodeTranslateError):
        return
    expected = bytes if issubclass(cls, UnicodeDecodeError) else str
    if not issubclass(type(fields.get("object", expected())), expected) or fields["start"] < 0:
        raise ValueError("a Unicode error's position is not in its text")


def with_message(error: BaseException, state: dict[str, Any], view: Any) -> BaseException:
    """Return the exception, as a subclass with the recorded message if its own differs.

    They differ where the text holds an address, say, or a part that was not restored.
    """
    for argument, text in zip(state["arguments"], view["arguments"], strict=True):
        if is_placeholder(argument):
            missing_in(argument).text = str(text)
    message, shown = str(view["message"]), decode(encode(view["arguments"]))
    if _text(error) == message and encode(_shown_arguments(error)) == encode(shown):
        return error
    cls = type(error)
    namespace = {
        "__str__": lambda _: message,
        "__module__": cls.__module__,
        "__qualname__": cls.__qualname__,
        LOOK_ALIKE: shown,
    }
    return _build(type(cls.__name__, (cls,), namespace), state)


def _validation_state(error: ValidationError) -> dict[str, Any]:
    lines = [
        {
            "type": line["type"],
            "loc": [{"part": part} for part in line["loc"]],
            "message": line["msg"],
            # Under its field's name, so that redaction knows a password.
            "input": {str(line["loc"][-1]) if line["loc"] else "": line["input"]},
            "context": line.get("ctx"),
            "custom": "url" not in line,
        }
        for line in error.errors()
    ]
    return {"title": error.title, "lines": lines, "hidden": "input_value=" not in str(error)}


def _validation_error(
    cls: type[ValidationError], title: str, lines: list[Any], hidden: bool
) -> ValidationError:
    details: list[Any] = [
        {
            "type": PydanticCustomError(line["type"], line["message"], line["context"])
            if line["custom"]
            else line["type"],
            "loc": tuple(step["part"] for step in line["loc"]),
            "input": next(iter(line["input"].values())),
        }
        | ({} if line["context"] is None else {"ctx": line["context"]})
        for line in lines
    ]
    error = cls.from_exception_data(title, details, "python", hidden)
    if [line["msg"] for line in error.errors()] == [line["message"] for line in lines]:
        return error
    return cls.from_exception_data(title, details, "json", hidden)


ERROR = Kind(
    BaseException,
    _state,
    dict,
    _build,
    view=lambda error, _: summary(error),
    covers=None,
    alias=EXCEPTION,
)
