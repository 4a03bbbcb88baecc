"""Writes a reading and its dynamics out as lessons: the rulebook that a person reads."""

from collections.abc import Iterator
from typing import Any

from minutebook.daemon.plugins.grid.induction.dynamics import Dynamics
from minutebook.daemon.plugins.grid.reading.examples import Reading
from minutebook.daemon.plugins.grid.rules import NAME
from minutebook.daemon.plugins.grid.runtime.perception import (
    LAST_MOVE,
    View,
    fingerprint,
    label,
    thawed,
)
from minutebook.daemon.plugins.grid.runtime.scene import ONWARD, TALLY, Compass, Tally
from minutebook.daemon.plugins.grid.writing import conjectures, remarks
from minutebook.daemon.plugins.grid.writing.wording import (
    Wording,
    direction_words,
    value_words,
    verb_words,
)
from minutebook.memory.rulebook.evidence import Transition
from minutebook.memory.rulebook.inducer.english import listed, show, slug
from minutebook.memory.rulebook.inducer.family import Lesson

FORMS = {
    "rows": "row by row",
    "channels-last": "row by row, each tile a list of channels",
    "channels-first": "one channel after another; a tile is written as the list of its channels",
    "layers": "one channel in each; a tile is written as the list of its channels",
    "flat": "as one list, {width} tiles to a row",
    "text": "as lines of text",
}
WAYS = ("the way that it faces", "to its right", "backwards", "to its left")


def lessons(reading: Reading, dynamics: Dynamics) -> list[Lesson]:
    wording = Wording(reading.ground)
    laws = [
        _lesson(wording.name(law), wording.text(law), "law", **law._asdict(), ground=reading.ground)
        for law in dynamics.laws
    ]
    otherwise = "Whatever no rule changes stays as it is: a move that no rule allows is blocked."
    return [
        view_lesson(reading.view),
        _avatar(reading),
        *_compass(reading.compass),
        *_tally(reading.compass.tally),
        *laws,
        _lesson("otherwise", otherwise, "default"),
        *_restless(reading),
        *oddity_lessons(dynamics.oddities),
        *_guesses(reading),
        *conjectures.lessons(reading),
        Lesson("tiles", remarks.describe_tiles(reading)),
        Lesson("unknowns", remarks.describe_unknowns(reading, dynamics)),
    ]


def _lesson(name: str, text: str, kind: str, /, **data: Any) -> Lesson:
    return Lesson(
        name, text, {"family": NAME, "kind": kind} | {k: thawed(v) for k, v in data.items()}
    )


def view_lesson(view: View) -> Lesson:
    where = listed([f"`{label(path)}`" for path in view.arrays] or [""])
    form = FORMS.get(view.form, "").format(width=view.width)
    text = f"The world is a grid of tiles, shown in {where}, {form}."
    if view.form == "blank":
        text = (
            f"The world is an empty grid of {view.height} by {view.width} cells, not itself shown."
        )
    if view.readouts:
        text += " Some cells at its edge only display values."
    if view.fields:
        text += f" The observation also holds {listed(f'`{name}`' for name in view.names)}."
    return _lesson(
        "grid",
        text,
        "view",
        form=view.form,
        arrays=view.arrays,
        fields=view.fields,
        width=view.width,
        height=view.height,
    )


def _avatar(reading: Reading) -> Lesson:
    avatar, usual = reading.avatar, reading.usual_start
    marks = listed(map(show, avatar.marks or [None]), "or")
    text = "The avatar is what the actions control."
    if avatar.layer:
        text += f" It is drawn over its tile, in channel {listed(map(str, avatar.layer))}."
    elif avatar.channel is not None:
        text += f" It is the one tile whose channel {avatar.channel} is {marks}."
    elif avatar.marks:
        text += f" It is the one tile {marks}."
    if avatar.coordinates:
        text += " Its row is `{}` and its column is `{}`.".format(*avatar.coordinates)
    unusual = sorted(((k, v) for k, v in reading.starts_on.items() if v != usual), key=repr)
    if avatar.opaque:
        text += f" It hides the tile that it stands on, which at the start is {show(usual)}"
        text += "".join(
            f", or {show(tile)} if it looks like {show(look)}" for look, tile in unusual
        )
        text += "."
    text += f" It mostly walks on {show(reading.ground)}, here called open ground."
    return _lesson(
        "avatar",
        text,
        "avatar",
        marks=avatar.marks,
        channel=avatar.channel,
        layer=avatar.layer,
        coordinates=avatar.coordinates,
        ground=reading.ground,
        starts_on=usual if avatar.opaque else None,
        starts_on_by_look=unusual,
    )


def _compass(compass: Compass) -> Iterator[Lesson]:
    for action, (verb, way) in compass.moves.items():
        where = WAYS[way] if isinstance(way, int) else direction_words(way)
        text = f"Action {show(action)} is {verb_words(verb)}: it tries to take the avatar {where}."
        text += ' For this action, "ahead" is that way.' if way else ""
        yield _lesson(slug("action", action), text, "move", action=action, verb=verb, way=way)
    if compass.value:
        gauge = value_words(compass.value)
        gauge = gauge if compass.channel is None else f"channel {compass.channel} of {gauge}"
        headings = sorted(compass.headings.items(), key=repr)
        codes = listed(f"{show(code)} is {direction_words(way)}" for code, way in headings)
        text = f'The way that the avatar faces, "ahead", shows in {gauge}: {codes}.'
        if compass.value == LAST_MOVE:
            text = (
                'Nothing shows the way that the avatar faces, "ahead". It is that of its last move.'
            )
        yield _lesson(
            "heading",
            text,
            "heading",
            value=compass.value,
            channel=compass.channel,
            headings=headings,
        )
    for tile, way in compass.drifts.items():
        where = "the same way" if way == ONWARD else direction_words(way)
        text = (
            f"Tile {show(tile)} carries the avatar: on moving onto it, the avatar at once makes "
            f"another move, {where}, under the usual rules."
        )
        yield _lesson(slug("carried-by", tile), text, "drift", tile=tile, way=way)
    for axis, edges in enumerate(("top and bottom", "left and right")):
        if compass.wraps[axis]:
            text = f"The {edges} edges of the grid are joined."
            yield _lesson(slug("wrap", edges), text, "wrap", axis=axis)


def _tally(tally: Tally | None) -> Iterator[Lesson]:
    if tally:
        step = "any action" if tally.verb is None else verb_words(tally.verb)
        place = {"ahead": "ahead", "here": "under the avatar", "beside": "next to the avatar"}
        step += f" with tile {show(tally.tile)} {place[tally.cell]}" if tally.cell else ""
        limit = f"after {tally.top} goes back to 0" if tally.wraps else f"stops at {tally.top}"
        text = f"Nothing shows `{TALLY}`. It starts at 0, goes up by 1 on {step}, and {limit}."
        yield _lesson("hidden-count", text, "tally", tally=tally)


def _restless(reading: Reading) -> Iterator[Lesson]:
    if reading.restless:
        deadly = any(example.caught for example in reading.examples)
        tiles = listed(map(show, reading.restless), "or")
        text = f"A tile {tiles} moves by itself, and where it goes next is unknown."
        text += " Ending a step next to one has lost, so keep clear." if deadly else ""
        yield _lesson("restless", text, "restless", perils=reading.restless if deadly else [])


def oddity_lessons(oddities: list[Transition]) -> Iterator[Lesson]:
    steps = {fingerprint(t.before, t.action): [t.after, t.outcome] for t in oddities}
    if steps:
        text = "Some steps that no rule explains are remembered whole. They may have been chance."
        yield _lesson(
            "oddities", text, "oddities", oddities=[[k, *steps[k]] for k in sorted(steps)]
        )


def _guesses(reading: Reading) -> Iterator[Lesson]:
    if any(example.scene.after.outcome == "won" for example in reading.examples):
        return
    for row, column in reading.landmarks:
        text = (
            f"A guess, as nothing has been won yet: the goal is at row `{row}`, column `{column}`."
        )
        yield _lesson(slug("guess-go-to", row), text, "guess", aim="go-to", tile=(row, column))
    for tile in remarks.unreached(reading):
        text = f"A guess, as nothing has been won yet: the goal is to move onto tile {show(tile)}."
        yield _lesson(slug("guess-reach", tile), text, "guess", aim="reach", tile=tile)
    for tile in remarks.uncleared(reading):
        text = f"A guess, as nothing has been won yet: the goal is to leave no tile {show(tile)}."
        yield _lesson(slug("guess-clear", tile), text, "guess", aim="clear", tile=tile)
