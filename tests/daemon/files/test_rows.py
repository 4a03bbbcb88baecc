import gzip
import json

import pytest

from minutebook.daemon.files import rows, text
from minutebook.daemon.files.rows import read_rows
from minutebook.events import decoding
from minutebook.events.errors import MinutebookError

EXPECTED = ["query"], ["skill"]
ROWS = [{"query": "café, s'il vous plaît", "skill": "a"}, {"query": "two\nlines", "skill": "b"}]
CSV = 'query,skill\n"café, s\'il vous plaît",a\n"two\nlines",b\n'
LINES = "\n".join(json.dumps(row, ensure_ascii=False) for row in ROWS)


@pytest.fixture
def read(tmp_path):
    def read(data, **options):
        path = tmp_path / "rows"
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        return list(read_rows(path, EXPECTED, **options))

    return read


@pytest.mark.parametrize(
    "data",
    [
        CSV,
        LINES,
        json.dumps(ROWS),
        json.dumps(ROWS, indent=2),
        "\n".join(json.dumps(row, indent=2) for row in ROWS),
        gzip.compress(CSV.encode(), mtime=0),
        CSV.encode("utf-8-sig"),
        CSV.replace("\n", "\r"),
        LINES.replace("\n", "\n\ufeff"),
        CSV.replace("\n", "\r\n"),
        LINES.replace("\n", "\r\n\r\n"),
        LINES.replace('"skill"', '"Skill"'),
        'sep=;\nQuery;SKILL\ncafé, s\'il vous plaît;a\n;\n"two\nlines";b',
        '[Export] May\n\n query \tskill\t\ncafé, s\'il vous plaît\ta\t\n"two\nlines"\tb\t\n',
    ],
    ids=lambda _: "",
)
def test_every_way_of_saving_gives_the_same_rows(read, data):
    assert [row.fields for row in read(data)] == ROWS


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ('{"query": 1}\n\n{"query": \n', "line 3: this is not JSON"),
        ('[\n{"query": 1},\n{"query":\n oops}]', "line 4: this is not JSON"),
        ('[{"query": 1},\n', "line 2: the array is cut short"),
        ('{"query": 1}\n7', "line 2: this is not an object"),
        ('{"query": 1, "Query": 2}', "'query' appears twice"),
        ('{"query": ' + "[" * 200 + "]" * 200 + "}", "nested more than 100 deep"),
        ('{"query": ' + "[" * 200_000, "nested over 100 deep"),
        (CSV + "a,b,c\n", "line 5: the row has 3 cells"),
        (CSV + '"open,b\n', "line 5: this is not CSV"),
        ("May\nask;tool\n1;2\n", "line 2: the columns are 'ask', 'tool', .* are: query; skill"),
        ("query,tool\n1,2\n", "the columns are 'query', 'tool'"),
        (CSV.encode("cp1252"), "line 2: this is not UTF-8"),
        (CSV.encode("utf-16"), "line 1: this is not UTF-8"),
        (LINES.encode("utf-16-le").replace(b"\xe9", b"e").replace(b"\xee", b"i"), "as UTF-16"),
        (CSV.encode() + b"a,b\n" * 9000 + b"\xff,c", "line 9005: this is not UTF-8"),
        (CSV.encode() + b"\xff,c", "line 5: this is not UTF-8"),
        (gzip.compress(CSV.encode())[:-9], "cut short"),
        (b"PK\x03\x04", "workbook"),
    ],
    ids=lambda _: "",
)
def test_a_bad_file_is_refused_with_its_line_and_cause(read, data, message):
    with pytest.raises(MinutebookError, match=message):
        read(data)


def test_bad_lines_can_be_reported_and_passed_over(read):
    errors = []
    found = read('{"query": 1}\n{oops\n{"query": 3}', on_error=errors.append)
    assert ([row.line for row in found], [error.line for error in errors]) == ([1, 3], [2])


def test_the_limit_on_size_applies_once_unpacked(read, monkeypatch):
    monkeypatch.setattr(text, "MAX_BYTES", 1 << 20)
    with pytest.raises(MinutebookError, match="over 1 MB"):
        read(gzip.compress(b" " * (3 << 20)))


def test_there_is_a_limit_on_rows(read, monkeypatch):
    monkeypatch.setattr(rows, "MAX_ROWS", 2)
    assert len(read(CSV)) == 2
    with pytest.raises(MinutebookError, match="over 2 rows"):
        read(CSV + "a,b")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-be"])
def test_a_named_encoding_is_used(read, encoding):
    assert [row.fields for row in read(CSV.encode(encoding), encoding=encoding)] == ROWS


@pytest.mark.parametrize("indent", [None, 1])
def test_an_array_is_read_across_the_ends_of_its_buffer(read, monkeypatch, indent):
    monkeypatch.setattr(decoding, "MAX_BYTES", 1001)
    given = [{"query": "é" * (n % 50), "skill": [n, None, -1.5]} for n in range(5000)]
    assert [row.fields for row in read(json.dumps(given, indent=indent))] == given


def test_a_lone_column_needs_no_quotes_around_commas(tmp_path):
    (path := tmp_path / "queries.csv").write_text('query\nRefund it, please\n"Now; or, never"')
    found = [row.fields["query"] for row in read_rows(path, [["query"]])]
    assert found == ["Refund it, please", "Now; or, never"]


def test_a_title_above_json_lines_is_named_by_its_line(tmp_path):
    (path := tmp_path / "queries.jsonl").write_text('\n# Monday\n{"query": "Hello"}\n')
    with pytest.raises(MinutebookError, match="line 2: this is not JSON"):
        list(read_rows(path, [["query"]]))


@pytest.mark.parametrize("data", [CSV, json.dumps(ROWS, indent=2)], ids=["csv", "json"])
def test_too_many_rows_are_refused_before_the_first(read, tmp_path, monkeypatch, data):
    monkeypatch.setattr(rows, "MAX_ROWS", 2)
    assert len(read(data, whole=True)) == 2
    monkeypatch.setattr(rows, "MAX_ROWS", 1)
    with pytest.raises(MinutebookError, match="over 1 rows"):
        next(read_rows(tmp_path / "rows", EXPECTED, whole=True))
