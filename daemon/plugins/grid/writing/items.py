"""Writes a reading and its dynamics out as the rules that a person reads."""

from collections.abc import Iterator
from dataclasses import asdict

from minutebook.daemon.plugins.grid.induction.dynamics import Dynamics
from minutebook.daemon.plugins.grid.reading.examples import Reading
from minutebook.daemon.plugins.grid.rules import VIEWS, rule_item
from minutebook.daemon.plugins.grid.runtime.perception import View, fingerprint, label
from minutebook.daemon.plugins.grid.runtime.scene import ONWARD, TALLY, Controls, Tally
from minutebook.daemon.plugins.grid.writing import conjectures, remarks
from minutebook.daemon.plugins.grid.writing.wording import (
    Wording,
    direction_words,
    value_words,
    verb_words,
)
from minutebook.memory.rulebook.evidence import Transition
from minutebook.memory.rulebook.inducer.english import listed, show, slug
from minutebook.memory.rulebook.inducer.family import RuleItem

WAYS = ("the way that it faces", "to its right", "backwards", "to its left")


def rule_items(reading: Reading, dynamics: Dynamics) -> list[RuleItem]:
    wording = Wording(reading.ground)
    laws = [
        rule_item(
            wording.name(law), wording.text(law), "law", **law._asdict(), ground=reading.ground
        )
        for law in dynamics.laws
    ]
    otherwise = "Whatever no rule changes stays as it is: a move that no rule allows is blocked."
    return [
        _view(reading.view),
        _avatar(reading),
        *_controls(reading.controls),
        *_tally(reading.controls.tally),
        *laws,
        rule_item("otherwise", otherwise, "default"),
        *_exceptions(dynamics.exceptions),
        *_guesses(reading),
        *conjectures.rule_items(reading),
        RuleItem("tiles", remarks.describe_tiles(reading)),
        RuleItem("unknowns", remarks.describe_unknowns(reading, dynamics)),
    ]


def _view(view: View) -> RuleItem:
    where = listed(f"`{label(path)}`" for path in view.arrays)
    text = f"The world is a grid of tiles, shown in {where}, {VIEWS[view.form]}."
    if view.fields:
        text += f" The observation also holds {listed(f'`{name}`' for name in view.names)}."
    return rule_item("grid", text, "view", **asdict(view))


def _avatar(reading: Reading) -> RuleItem:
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
    return rule_item(
        "avatar",
        text,
        "avatar",
        **asdict(avatar),
        ground=reading.ground,
        starts_on=usual if avatar.opaque else None,
        starts_on_by_look=unusual,
    )


def _controls(controls: Controls) -> Iterator[RuleItem]:
    for action, (verb, way) in controls.moves.items():
        where = WAYS[way] if isinstance(way, int) else direction_words(way)
        text = f"Action {show(action)} is {verb_words(verb)}: it tries to take the avatar {where}."
        text += ' For this action, "ahead" is that way.' if way else ""
        yield rule_item(slug("action", action), text, "move", action=action, verb=verb, way=way)
    if controls.value:
        shown_in = value_words(controls.value)
        shown_in = (
            shown_in if controls.channel is None else f"channel {controls.channel} of {shown_in}"
        )
        headings = sorted(controls.headings.items(), key=repr)
        codes = listed(f"{show(code)} is {direction_words(way)}" for code, way in headings)
        text = f'The way that the avatar faces, "ahead", shows in {shown_in}: {codes}.'
        data = {"value": controls.value, "channel": controls.channel, "headings": headings}
        yield rule_item("heading", text, "heading", **data)
    for tile, way in controls.drifts.items():
        where = "the same way" if way == ONWARD else direction_words(way)
        text = (
            f"Tile {show(tile)} carries the avatar: on moving onto it, the avatar at once makes "
            f"another move, {where}, under the usual rules."
        )
        yield rule_item(slug("carried-by", tile), text, "drift", tile=tile, way=way)


def _tally(tally: Tally | None) -> Iterator[RuleItem]:
    if tally:
        step = "any action" if tally.verb is None else verb_words(tally.verb)
        place = {"ahead": "ahead", "here": "under the avatar", "beside": "next to the avatar"}
        step += f" with tile {show(tally.tile)} {place[tally.cell]}" if tally.cell else ""
        limit = f"after {tally.top} goes back to 0" if tally.wraps else f"stops at {tally.top}"
        text = f"Nothing shows `{TALLY}`. It starts at 0, goes up by 1 on {step}, and {limit}."
        yield rule_item("hidden-count", text, "tally", tally=tally)


def _exceptions(exceptions: list[Transition]) -> Iterator[RuleItem]:
    steps = {fingerprint(t.before, t.action): [t.after, t.outcome] for t in exceptions}
    if steps:
        text = "Some steps that no rule explains are remembered whole. They may have been chance."
        listing = [[key, *steps[key]] for key in sorted(steps)]
        yield rule_item("oddities", text, "oddities", oddities=listing)


def _guesses(reading: Reading) -> Iterator[RuleItem]:
    if any(example.scene.after.outcome == "won" for example in reading.examples):
        return
    for tile in remarks.unreached(reading):
        text = f"A guess, as nothing has been won yet: the goal is to move onto tile {show(tile)}."
        yield rule_item(slug("guess-reach", tile), text, "guess", aim="reach", tile=tile)
    for tile in remarks.uncleared(reading):
        text = f"A guess, as nothing has been won yet: the goal is to leave no tile {show(tile)}."
        yield rule_item(slug("guess-clear", tile), text, "guess", aim="clear", tile=tile)
