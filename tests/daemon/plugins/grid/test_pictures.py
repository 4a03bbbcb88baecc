"""How an observation, its prediction and what followed are drawn."""

from minutebook.daemon.console.observation_diffs import compare
from minutebook.memory.rulebook.sandboxed.executable import UNKNOWN


def test_changed_and_unknown_parts_are_marked():
    saw = {"board": [[0, 1], [0, 0]], "stock": {"tea": 3}}
    predicted = {"board": [[0, 0], [UNKNOWN, 1]], "stock": UNKNOWN}
    found = compare([saw, predicted, {"board": [[0, 0], [0, 1]], "stock": {"tea": 2}}])
    picture = found.pictures["board"][1]
    assert (picture.changes, picture.rectangles[2].label) == (2, "?")
    assert found.fields == {"stock.tea": ["3", "unknown", "2"]}


def test_cells_that_touch_share_one_outline():
    _, after = compare([[[0, 0], [0, 0]], [[0, 1], [0, 1]]]).pictures["the observation"]
    edges = set(after.outline.split("M")[1:])
    assert edges == {"1 0h1", "1 2h1", "1 0v1", "1 1v1", "2 0v1", "2 1v1"}


def test_boxes_are_drawn_at_one_scale_and_keep_their_numbers():
    wall = ["wall", 0, 0, 4, 30]
    views = [[wall, ["ball", 10, 5, 2, 2]], UNKNOWN, [wall, ["ball", 18, 5, 2, 2]]]
    found = compare([{"objects": view} for view in views])
    before, predicted, after = found.pictures["objects"]
    assert predicted is None
    assert (before.width, before.height) == (after.width, after.height) == (20, 30)
    assert (before.changes, after.changes) == (0, 1)
    assert "18, 5" in found.fields["objects"][2]


def test_only_an_action_with_whole_coordinates_points_somewhere():
    actions = [{"name": "tap", "x": 1, "y": 0}, {"x": "<b>", "y": 0}, 3]
    assert [compare([[[0, 0], [0, 0]]], action).click for action in actions] == [(1, 0), None, None]
