"""A first look at a text, which rules out most texts in one pass."""

from collections.abc import Callable, Iterable

from pydantic_core import SchemaValidator, core_schema


def any_of(hints: Iterable[str]) -> Callable[[str | bytes], bool]:
    """Return a test of whether ASCII text holds one of some ASCII strings, in any letter case.

    It uses pydantic's regular expressions, which search for all at once. Python's try each in turn.
    """
    escaped = ("".join(rf"\x{byte:02x}" for byte in hint.encode()) for hint in hints)
    pattern = f"(?i-u){'|'.join(escaped)}"
    return SchemaValidator(core_schema.str_schema(pattern=pattern)).isinstance_python
