"""The toolkit's recordings, which are read without it."""

import json
import sys

import pytest

from minutebook.daemon.files.ingesting import read_any
from minutebook.events.errors import MinutebookError


def line(action, *colours, state="NOT_FINISHED", finished=0, **fields):
    data = {
        "frame": [[[colour, 0]] for colour in colours],
        "state": state,
        "levels_completed": finished,
        "action_input": {"id": action, "data": {"x": 1, "y": 0, "game_id": "mb01"}},
    }
    return {"timestamp": "", "data": data | fields}


@pytest.fixture
def read(tmp_path):
    def read(*lines):
        (path := tmp_path / "game.jsonl").write_text("\n".join(map(json.dumps, lines)))
        return [
            (r["before"]["frame"][0][0], r["action"], r["after"]["frame"][0][0], r["outcome"])
            for r in read_any(path)[0]
        ]

    return read


def test_levels_losses_and_restarts_break_the_chain(read):
    assert read(
        line("RESET", 1),
        line("ACTION6", 9, 2, 3, finished=1),
        line("ACTION1", 4, state="GAME_OVER", finished=1),
        line("ACTION1", state="GAME_OVER"),
        line("RESET", 3, finished=1),
        line("RESET", 1, full_reset=True),
        line("ACTION2", 5, guid="another play"),
        line("ACTION2", 6, 7, state="WIN", finished=1, guid="another play"),
    ) == [
        (1, {"name": "ACTION6", "x": 1, "y": 0}, 2, "won"),
        (3, "ACTION1", 4, "lost"),
        (5, "ACTION2", 7, "won"),
    ]


def test_the_older_format_reads_the_same(read):
    lines = [line(0, 1), line(3, 2, 3, finished=1)]
    for one in lines:
        one["data"]["score"] = one["data"].pop("levels_completed")
    assert read(*lines, {"data": {"won": 0, "played": 1}}) == [(1, "ACTION3", 2, "won")]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"frame": [[[1], [1, 2]]]}, "not a list of grids"),
        ({"frame": [[[16, 0]]]}, "not a list of grids"),
        ({"levels_completed": "1"}, "not a whole number"),
        ({"state": "PAUSED"}, "`state` is none of"),
        ({"action_input": {"id": 8}}, "names no action"),
        ({"action_input": {"id": 6, "data": {"x": 64, "y": 0}}}, "lacks an x and a y"),
    ],
)
def test_a_bad_line_is_named(read, fields, cause):
    with pytest.raises(MinutebookError, match=f"line 2: .*{cause}"):
        read(line("RESET", 1), {"data": line("ACTION1", 2)["data"] | fields})


def test_a_public_recording_is_ingested_and_learned_from(data, cli, name):
    path = data / "arc/cd82.recording.jsonl.gz"
    assert cli("ingest", name, path)["transitions"] == 73
    cli("learn", name)
    assert sum(item["name"].endswith("-route") for item in cli("show", name)["items"]) == 6


def test_a_missing_extra_is_named(cli, name, monkeypatch):
    monkeypatch.setitem(sys.modules, "arcengine", None)
    assert "[arc]'" in cli.error("run", name, "--env", "arc:mb01")
