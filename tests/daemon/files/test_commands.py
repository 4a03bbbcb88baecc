"""The commands that read files: encodings, and memory that does not grow with the file."""

import gzip
import tracemalloc

import pytest

from minutebook.daemon.files import rows
from minutebook.events import bulk
from tests.support.skills import manifest, write_folder, write_library

COMMANDS = [
    ["ingest"],
    ["predict"],
    ["solve"],
    ["bank", "--domain"],
    ["skills outcomes"],
    ["skills route", "--file"],
    ["skills run"],
    ["skills bench"],
    ["skills import"],
    ["propose"],
]


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command[0])
def test_each_command_reads_in_the_encoding_that_it_is_given(cli, name, agent, tmp_path, command):
    (path := tmp_path / "SKILL.md").write_bytes(b"a\n" + "возврат".encode("cp1251"))
    words, *option = command
    line = [*words.split(), name, *option, tmp_path if words.endswith(("import", "pose")) else path]
    refusal = cli.error(*line)
    assert "line 2: this is not UTF-8 text" in refusal
    assert "--encoding" in refusal
    assert "this is not ascii text" in cli.error(*line, "--encoding", "ascii")
    assert "'base64' is not a text encoding" in cli.error(*line, "--encoding", "base64")


@pytest.mark.parametrize(("encoding", "word"), [("cp1251", "возврат"), ("cp1250", "złożyć")])
def test_windows_text_is_right_with_its_encoding(cli, name, tmp_path, encoding, word):
    (path := tmp_path / "log.csv").write_text(f"before,action,after\n0,{word},1\n", encoding)
    assert "--encoding" in cli.error("ingest", name, path)
    cli("ingest", name, path, "--encoding", encoding)
    path.write_text(path.read_text(encoding), "utf-8")
    assert cli("ingest", name, path)["duplicates"] == 1

    folder = write_folder(tmp_path / "skill", {"SKILL.md": manifest("a", word).encode(encoding)})
    cli("skills", "import", name, folder, "--encoding", encoding)
    assert cli("skills", "list", name)["skills"][0]["description"] == word


@pytest.mark.parametrize(
    ("header", "row", "end"),
    [
        ("before,action,after\n", "{text},go,{n}\n", ""),
        ("[\n", '{{"before": "{text}", "action": "go", "after": {n}}},\n', "]"),
    ],
    ids=["csv", "array"],
)
def test_a_large_file_is_checked_whole_in_little_memory(
    cli, name, agent, tmp_path, header, row, end
):
    text = header + "".join(row.format(text="x" * 20_000, n=n) for n in range(1000))
    (path := tmp_path / "log.gz").write_bytes(gzip.compress(f"{text}oops{end}".encode(), 1))
    cli.error("ingest", name, tmp_path / "absent")  # So that no import is counted.
    tracemalloc.start()
    try:
        assert "line 1002" in cli.error("ingest", name, path)
        assert tracemalloc.get_traced_memory()[1] < len(text) / 5
    finally:
        tracemalloc.stop()
    assert cli.log(name, "transition.logged") == []


def test_only_so_many_rows_are_held(cli, name, tmp_path, monkeypatch):
    monkeypatch.setattr(rows, "MAX_HELD", 2)
    cli("skills", "import", name, write_library(tmp_path / "in", {"tea": "Brew tea."}))
    (path := tmp_path / "queries.csv").write_text("query\na\nb\nc\n")
    assert "over 2 rows" in cli.error("skills", "route", name, "--file", path)
    assert rows.held(path, rows.read_rows(path, [["query"]]), limit=1)[0].fields == {"query": "a"}


def test_large_rows_are_stored_in_small_batches(cli, name, tmp_path, monkeypatch):
    batches, copy = [], bulk._copy

    def counted(connection, table, types, rows):
        batches.append(len(rows := list(rows)))
        copy(connection, table, types, rows)

    monkeypatch.setattr(bulk, "_copy", counted)
    monkeypatch.setattr(bulk, "_BATCH_BYTES", 1500)
    lines = "".join(f"{'x' * 1000},go,{n}\n" for n in range(5))
    (path := tmp_path / "log.csv").write_text(f"before,action,after\n{lines}")
    assert cli("ingest", name, path)["transitions"] == 5
    assert (batches, cli("verify", name)["ok"]) == ([2, 4, 3, 1], True)
