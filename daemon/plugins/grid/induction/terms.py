"""The language of grid rules. Each form of term has a meaning, a piece of code and a wording.

A term is a tuple: its form, then its arguments. A test is `(term, comparison, term)`, and an
effect is `(target, term)`.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from minutebook.daemon.plugins.grid.runtime.perception import part, with_part
from minutebook.daemon.plugins.grid.runtime.scene import Scene

Term = tuple[Any, ...]


class Form(NamedTuple):
    read: Callable[..., Any]
    code: str
    words: str
    nested: bool = False
    """Its first argument is a term."""


FORMS = {
    "const": Form(lambda s, value: value, "{0!r}", "{0}"),
    "verb": Form(lambda s: s.verb, "s.verb", "the action"),
    "action": Form(lambda s: s.action, "s.action", "the action"),
    "direction": Form(lambda s: s.direction, "s.direction", "the direction"),
    "heading": Form(lambda s: s.heading, "s.heading", "the avatar's heading"),
    "carried": Form(lambda s: s.carried, "s.carried", "the avatar is being carried"),
    "cell": Form(getattr, "s.{0}", "{0}"),
    "value": Form(lambda s, name: s.values[name], "s.values[{0!r}]", "{0}"),
    "count": Form(
        lambda s, tile: s.state.number_of(tile), "s.state.number_of({0!r})", "the count of {0}"
    ),
    "gone": Form(
        lambda s, tile: s.state.gone(tile), "s.state.gone({0!r})", "the count of {0} gone"
    ),
    "beside": Form(Scene.beside, "s.beside({0!r})", "{0} is next to the avatar"),
    "part": Form(
        lambda s, whole, c: part(whole, c), "part({0}, {1!r})", "channel {1} of {0}", nested=True
    ),
    # Known once the avatar has moved.
    "moves": Form(lambda s: s.moves, "s.moves", "the avatar moves"),
    # Known once everything has changed.
    "entered": Form(lambda s: s.entered, "s.entered", "the tile that the avatar ends up on"),
    "after": Form(lambda s, name: s.after.values[name], "s.after.values[{0!r}]", "{0} afterwards"),
    "remaining": Form(
        lambda s, tile: s.after.number_of(tile),
        "s.after.number_of({0!r})",
        "the count of {0} afterwards",
    ),
    # New values.
    "plus": Form(Scene.plus, "s.plus({0!r}, {1!r})", "{0} plus {1}"),
    "with": Form(
        lambda s, whole, c, value: with_part(whole, c, value),
        "with_part({0}, {1!r}, {2!r})",
        "{0} with channel {1} set to {2}",
        nested=True,
    ),
    "match": Form(
        Scene.match,
        "s.match({0!r}, {1!r}, {2!r}, {3!r})",
        "{0}, but with channel {1} as in the tile whose channel {2} is {3}",
    ),
    "turn": Form(Scene.turn, "s.turn({0!r})", "turns {0}"),
    "face": Form(
        lambda s: s.controls.facing(s.values, s.direction),
        "s.controls.facing(s.values, s.direction)",
        "turns to face that way",
    ),
    # Places for the avatar.
    "step": Form(Scene.cell, "s.cell({0!r})", "moves onto {0}"),
    "twin": Form(
        lambda s, name: s.other(getattr(s, name), s.cell(name)),
        "s.other(s.{0}, s.cell({0!r}))",
        "is carried to the other tile like {0}",
    ),
}


def reader(term: Term) -> Callable[[Scene], Any]:
    form, arguments = FORMS[term[0]], term[1:]
    if not form.nested:
        return lambda scene: form.read(scene, *arguments)
    inner, rest = reader(arguments[0]), arguments[1:]
    return lambda scene: form.read(scene, inner(scene), *rest)


def code(term: Term) -> str:
    form, arguments = FORMS[term[0]], term[1:]
    if form.nested:
        return form.code.format(code(arguments[0]), *arguments[1:])
    return form.code.format(*arguments)


def is_known(term: Term) -> bool:
    return term[0] in FORMS and (not FORMS[term[0]].nested or is_known(term[1]))


def root(term: Term) -> Term:
    """The innermost term: what a term is ultimately about."""
    return root(term[1]) if FORMS[term[0]].nested else term
