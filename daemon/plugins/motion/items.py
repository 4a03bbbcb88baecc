"""Puts each law in words."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from minutebook.daemon.plugins.motion.runtime.bodies import Body
from minutebook.daemon.plugins.motion.runtime.laws import (
    Chase,
    Drive,
    Exit,
    Flight,
    Rebound,
)
from minutebook.events.encoding import Json
from minutebook.memory.rulebook.inducer.family import RuleItem

NAME = "motion"
Law = Drive | Flight | Chase | Rebound | Exit


def rule_items(bodies: Sequence[Body], laws: Sequence[Law]) -> Iterator[RuleItem]:
    for number, body in enumerate(bodies):
        (left, right), (top, bottom) = body.stage
        text = (
            f"Body {number} is the object of colour {body.colour}, {body.size[0]} by "
            f"{body.size[1]} pixels. It is seen between x = {left} and {right}, and y = {top} and "
            f"{bottom}, and is cut off at those edges."
        )
        yield RuleItem(f"body-{number}", text, _data(body) | {"body": number})
    axis = next((law.axis for law in laws if isinstance(law, Drive)), 0)
    for law in laws:
        data = _data(law)
        whose = ("low" if law.side < 0 else "high") if isinstance(law, Exit) else law.body
        yield RuleItem(f"{data['law']}-{whose}", _text(law, "xy"[axis], "yx"[axis]), data)
    if not laws:
        text = "No object is known to obey the actions yet."
        yield RuleItem("unknown-motion", text, {"family": NAME, "law": "none"})


def exceptions(listed: dict[str, Json]) -> RuleItem:
    text = (
        f"At {len(listed)} recorded steps, an earlier rulebook predicted better than these laws "
        "do. Its predictions for them are kept. They bear on no choice of action."
    )
    return RuleItem("exceptions", text, {"family": NAME, "law": "exceptions", "listed": listed})


def _data(law: Law | Body) -> dict[str, Json]:
    return {"family": NAME, "law": type(law).__name__.lower(), **law._asdict()}


def _text(law: Law, along: str, across: str) -> str:
    match law:
        case Drive():
            return (
                f"Body {law.body} follows a hidden set point on {along}, which actions move: "
                f"{_by_action(law.pushes)}. It makes {law.prompt:.0%} of a move at once, and "
                f"closes {law.pull:.0%} of the remaining gap at each step. The set point stays "
                f"between {law.travel[0]:g} and {law.travel[1]:g}, and the body between "
                f"{law.stops[0]:g} and {law.stops[1]:g}. The usual error is {law.error:g} pixels."
            )
        case Flight():
            sides = (along, law.walls_along), (across, law.walls_across)
            walls = [f"{axis} = {at:g}" for axis, ends in sides for at in ends if at is not None]
            turns = f", and bounces at {' and '.join(walls)}" if walls else ""
            return f"Body {law.body} is the flier. It keeps its speed{turns}."
        case Chase():
            return (
                f"Body {law.body} makes for the flier's {along} {law.offset:+g}, at up to "
                f"{law.speed:g} pixels a step. Where it goes when there is no flier is unknown."
            )
        case Rebound():
            return _rebound(law, along, across)
        case Exit():
            return (
                f"When the flier passes {across} = {law.edge:g} on its way out, the reward is "
                f"{law.reward:+g}."
            )


def _rebound(law: Rebound, along: str, across: str) -> str:
    zones = "; ".join(
        f"{turn:+g} from {low:g} to {high:g}"
        for turn, (low, high) in zip(law.turns, pairwise(law.bounds), strict=True)
    )
    text = (
        f"Body {law.body} turns the flier back at {across} = {law.plane:g}. By the flier's {along} "
        f"less its own, the speed on {along} {'changes by' if law.keeps else 'becomes'} {zones}. "
        f"At any other offset the flier passes. The usual error is {law.doubt:g} pixels."
    )
    if law.delay:
        when = "after" if law.delay > 0 else "before"
        text += f" The flier's {along} is taken {abs(law.delay):g} of a step {when} it turns."
    if law.boosts:
        text += f" The speed on {across} grows, up to {law.fastest:g}: {_by_action(law.boosts)}."
    return f"{text} The reward is {law.reward:+g}." if law.reward else text


def _by_action(pairs: Sequence[Sequence[Json]]) -> str:
    actions: dict[float, list[str]] = {}
    for action, amount in pairs:
        actions.setdefault(amount, []).append(str(action))
    return "; ".join(f"{amount:+g} for {' or '.join(some)}" for amount, some in actions.items())
