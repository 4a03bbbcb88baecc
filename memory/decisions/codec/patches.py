"""Patches store what a lossy view lacks, such as a model's excluded fields.

A patch is empty where the view is the state. Otherwise it holds the `whole` state or, between two
dicts, a patch for each of the state's `fields`. Those that the view lacks are kept in `lost`, under
their own names, where redaction finds them.
"""

from collections.abc import Mapping

from minutebook.events.encoding import Json, encode


def difference(state: Json, view: Json, aliases: Mapping[str, str]) -> dict[str, Json]:
    """Return the patch from a view to a state. `aliases` are the view's names for its fields."""
    if _same(state, view):
        return {}
    if not (isinstance(state, dict) and isinstance(view, dict)):
        return {"whole": state}
    fields: dict[str, Json] = {}
    lost = {}
    for name, part in state.items():
        key = aliases.get(name, name)
        if key in view and "whole" not in (patch := difference(part, view[key], {})):
            fields[name] = patch if key == name else patch | {"alias": key}
        else:
            fields[name], lost[name] = {}, part
    return {"fields": fields, "lost": lost}


def patched(view: Json, patch: Json) -> Json:
    if "fields" not in patch:
        return patch.get("whole", view)
    lost = patch["lost"]
    return {
        name: lost[name] if name in lost else patched(view[part.get("alias", name)], part)
        for name, part in patch["fields"].items()
    }


def _same(a: Json, b: Json) -> bool:
    """Unlike `==`, tells 1 from 1.0, minds the order of keys, and takes NaN for NaN."""
    return a is b or (type(a) is type(b) and encode(a) == encode(b))
