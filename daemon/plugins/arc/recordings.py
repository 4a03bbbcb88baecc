"""The toolkit's recordings, as the transitions that playing those actions would have given."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from minutebook.daemon.files.rows import Row
from minutebook.daemon.plugins.arc import conversion
from minutebook.daemon.plugins.screens.sandboxed.pixels import is_screen
from minutebook.events.encoding import Json

_STATES = "NOT_PLAYED", "NOT_STARTED", "NOT_FINISHED", "WIN", "GAME_OVER"


class _Response(NamedTuple):
    play: Json
    action: Json
    frames: list[Json]
    state: str
    finished: int
    restarts: bool
    """It begins the whole game anew."""


def is_recording(rows: Iterable[Row]) -> bool:
    return any(_data(row).keys() >= {"state", "action_input"} for row in rows)


def transitions(rows: Iterable[Row]) -> Iterator[Row]:
    """Each attempt at a level is an episode. A reset that opens one is no transition."""
    last: _Response | None = None
    attempt = 0
    for row in rows:
        if (now := _response(row)) is None:
            continue
        if last is None or last.play != now.play or not _goes_on(last, now):
            attempt += 1
        else:
            advanced = now.finished > last.finished
            frame, outcome = conversion.result(now.frames, now.state, advanced=advanced)
            fields = {
                "before": conversion.observation(last.frames[-1], last.finished),
                "action": now.action,
                "after": conversion.observation(frame, last.finished),
                "episode": attempt,
                "outcome": outcome,
            }
            yield Row(row.path, row.line, fields)
            attempt += advanced
        last = now


def _goes_on(last: _Response, now: _Response) -> bool:
    over = last.state in ("WIN", "GAME_OVER")
    return not (over or now.restarts or now.finished < last.finished)


def _data(row: Row) -> dict[str, Json]:
    data = row.fields.get("data", row.fields)
    return data if isinstance(data, dict) else {}


def _response(row: Row) -> _Response | None:
    """None for a line that shows nothing: a summary, or an action after the game had ended."""
    data = _data(row)
    if "action_input" not in data or data.get("frame") == []:
        return None
    if "frame" not in data:
        raise row.error("the recording has no frames. Record with include_frame_data=True.")
    frames, finished = data["frame"], data.get("levels_completed", data.get("score"))
    if not (
        type(frames) is list and all(is_screen(conversion.observation(f, 0)) for f in frames[-2:])
    ):
        raise row.error("`frame` is not a list of grids of colours 0 to 15. Correct the line.")
    if type(finished) is not int:
        raise row.error("`levels_completed` is not a whole number. Correct the line.")
    if data.get("state") not in _STATES:
        raise row.error(f"`state` is none of {', '.join(_STATES)}. Correct the line.")
    play, action = [data.get("game_id"), data.get("guid")], _action(row, data["action_input"])
    restarts = action == conversion.RESET and bool(data.get("full_reset"))
    return _Response(play, action, frames[-2:], data["state"], finished, restarts)


def _action(row: Row, given: Json) -> Json:
    """Older recordings number the actions."""
    name = given.get("id") if isinstance(given, dict) else None
    if type(name) is int and 0 <= name < len(conversion.ACTIONS):
        name = conversion.ACTIONS[name]
    if name not in conversion.ACTIONS:
        raise row.error("`action_input` names no action. Give RESET, ACTION1 to 7, or 0 to 7.")
    if name != conversion.CLICK:
        return name
    match given.get("data"):
        case {"x": int(x), "y": int(y)} if 0 <= x < conversion.SIDE and 0 <= y < conversion.SIDE:
            return {"name": name, "x": x, "y": y}
    raise row.error(f"{name} lacks an x and a y from 0 to {conversion.SIDE - 1}. Correct the line.")
