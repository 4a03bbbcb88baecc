"""The sidecar's format.

A sidecar is `PLAIN`, or a node with some of these keys. Decoding applies them in this order.

    patch            turns a lossy view into the value's state: see `patches.py`
    quoted           the state is JSON text, as a dict's key must be; the sidecar of what it holds
    of               the sidecar of a state that has a kind of its own
    each             the sidecar of every element of a list or dict
    at               by name, the sidecars of those elements of a dict that are not plain
    variants, order  the distinct sidecars of a list's elements, and which one each element has
    keys             `each` or `at`, for a dict's keys
    entries          the state is a list of one-entry dicts, to be merged
    details          `json` and `types` of what the view leaves out, such as a time zone
    class            the value's class, where that is not the kind's own: see `classes.py`
    kind             the `Kind` that builds the value from its state and details

An *opaque* node, `{"opaque": "a threading.lock"}`, stands for what cannot be restored.

Redaction hides a string that lies under a name such as "password", or follows one in a list. So
users' names appear here only as keys, and the only strings directly under them are users' data.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Final, Literal, TypeAlias

from minutebook.events.encoding import Json, encode
from minutebook.events.errors import MinutebookError

PLAIN: Final = "plain"
"""The sidecar of a value that is exactly its JSON."""

EXCEPTION: Final = "exception"
"""The kind of every exception."""
DEFAULTDICT: Final = "defaultdict"

Trust: TypeAlias = Literal["builtin", "loaded", "import"] | frozenset[str]
"""Which classes stored data may name.

builtin: the standard types, Minutebook's dataclasses, and exceptions that are already imported.
a set of modules: also their classes, importing them if need be, and of the libraries that are
    already imported only the enums, pydantic models and types in `kinds/`. None with a `__del__`.
loaded: any class that is already imported, unless it has a `__del__`.
import: any class, importing its module if need be.
"""

_FEWEST_FOR_EACH = 8


@dataclass(frozen=True, slots=True)
class Encoded:
    json: Json
    """The plain view."""
    types: Json
    """The sidecar. It is never None."""


class RestoreError(MinutebookError):
    """A recorded value cannot be given back as it was."""


def of_list(types: list[Json]) -> Json:
    """Return a list's sidecar, given those of its elements."""
    if types.count(PLAIN) == len(types):
        return PLAIN
    texts = list(map(repr, types))  # Equality would take 1 for True.
    variants = dict(zip(texts, types, strict=True))
    if len(variants) == 1:
        return {"each": types[0]}
    index = {text: number for number, text in enumerate(variants)}
    return {"variants": list(variants.values()), "order": [index[text] for text in texts]}


def of_dict(types: dict[str, Json], size: int) -> dict[str, Json]:
    """Return the node for a dict of `size` entries, given the sidecars that are not plain."""
    if len(types) == size >= _FEWEST_FOR_EACH and len(set(map(repr, types.values()))) == 1:
        return {"each": next(iter(types.values()))}
    return {"at": types} if types else {}


def unrestorable(types: Json) -> str | None:
    """Describe the first part of a value that cannot be restored, or return None.

    What an exception holds does not count, nor does a `defaultdict`'s factory. They are restored
    as placeholders.
    """
    try:
        return next(_opaque_parts(types, ""), None)
    except (AttributeError, LookupError, TypeError, ValueError, RecursionError):
        return "a value whose recorded types are malformed"


def _opaque_parts(node: Json, path: str) -> Iterator[str]:
    if node == PLAIN or node.get("kind") == EXCEPTION:
        return
    if "opaque" in node:
        yield f"{node['opaque']} at {path.removeprefix('.')}" if path else str(node["opaque"])
    for key in ("of", "quoted", "keys"):
        yield from _opaque_parts(node.get(key, PLAIN), path)
    yield from _opaque_parts(node.get("each", PLAIN), f"{path}[*]")
    for name, part in node.get("at", {}).items():
        yield from _opaque_parts(
            part, f"{path}.{name}" if name.isidentifier() else f"{path}[{name!r}]"
        )
    first = {number: index for index, number in reversed(list(enumerate(node.get("order", ()))))}
    for number, part in enumerate(node.get("variants", ())):
        yield from _opaque_parts(part, f"{path}[{first[number]}]")
    if "details" in node and node.get("kind") != DEFAULTDICT:
        yield from _opaque_parts(node["details"]["types"], path)


def same_types(a: Json, b: Json) -> bool:
    """Whether two values with equal views also agree in all that the views leave out.

    That is their types, and details such as a time zone or a `SecretStr`'s text. The order of a
    dict's keys and the modules that classes live in do not count.
    """
    return encode(_canonical(a)) == encode(_canonical(b))


def _canonical(node: Json) -> Json:
    if isinstance(node, list):
        return [_canonical(part) for part in node]
    if not isinstance(node, dict):
        return node
    match node:
        # Variants that differ only in what does not count are one variant.
        case {"variants": list(variants), "order": list(order)} if all(
            type(number) is int and 0 <= number < len(variants) for number in order
        ):
            parts = [_canonical(part) for part in variants]
            merged = of_list([parts[number] for number in order])
            rest = {key: _canonical(node[key]) for key in node.keys() - {"variants", "order"}}
            return dict(sorted((rest | ({} if merged == PLAIN else merged)).items()))
    return {key: _canonical(node[key]) for key in sorted(node) if key != "__module__"}
