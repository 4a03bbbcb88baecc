import pytest

from minutebook.daemon.files.ingesting import read_any
from minutebook.daemon.files.suspect_values import warnings_about
from minutebook.events.errors import MinutebookError

CLEAN = """\
before.open,before.card.limit,before.tags,action,action.amount,after.open,after.card.limit,after.tags
true,500,[],raise,12.5,true,512.5,[]
true,512.5,[],close,,false,,"[""shut""]"
"""


def amounts(*cells):
    return "before,after,action,action.n\n" + "".join(f'0,0,pay,"{cell}"\n' for cell in cells)


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "log.csv").write_text(text, encoding="utf-8")
        return list(read_any(tmp_path / "log.csv")[0])

    return read


def test_one_column_of_dates_shows_how_to_read_another(read):
    (row,) = read("before.due,action,action.on,after.due\n31/01/2026,move,01/02/2026,\n")
    assert row["action"]["on"] == "2026-02-01"


def test_an_episodes_transitions_come_together(read):
    found = read("episode,before,action,after\nb,1,go,2\na,5,go,6\nb,2,go,3\n")
    assert [row["before"] for row in found] == [1, 2, 5]


def test_the_last_cell_of_a_long_column_counts(read):
    assert read(amounts(*range(3000), "007"))[5]["action"]["n"] == "5"


def test_cells_are_typed_and_columns_nested(read):
    first, second = read(CLEAN)
    assert first["before"] == {"open": True, "card": {"limit": 500}, "tags": []}
    assert (first["action"], second["action"]) == ({"name": "raise", "amount": 12.5}, "close")
    assert second["after"] == {"open": False, "card": {"limit": None}, "tags": ["shut"]}


@pytest.mark.parametrize(
    "text",
    [
        f"\ufeffCard log, March\n\n{CLEAN}\n,,,,,,,\n",
        CLEAN.replace(",", ";").replace(".5", ",5"),
        CLEAN.replace("true", "TRUE").replace('"[""shut""]"', "['shut']"),
        CLEAN.replace(header := CLEAN.partition("\n")[0], header.upper()),
    ],
    ids=["titled", "semicolons", "other-spellings", "upper-case"],
)
def test_a_file_as_people_save_it(read, text):
    assert read(text) == read(CLEAN)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,500", "2,000.25", "$3.50", "-$4"], [1500, 2000.25, 3.5, -4]),
        (["1.500", "2.000,25", "3,5 €", "1\u00a0200"], [1500, 2000.25, 3.5, 1200]),
        (["(5.5)", "5-", "\u22125", "\uff15", "1e3", "1.234"], [-5.5, -5, -5, 5, 1000, 1.234]),
        (["01/02/2026", "13/02/2026"], ["2026-02-01", "2026-02-13"]),
        (["007", "120"], ["007", "120"]),
        (
            ["10.100.100.100", "1.2.3", "-", "unlimited", "5"],
            ["10.100.100.100", "1.2.3", "-", "unlimited", 5],
        ),
        ([*"abcdfghijkl", "12e4"], [*"abcdfghijkl", "12e4"]),
    ],
)
def test_a_column_says_what_its_cells_mean(read, cells, values):
    assert [row["action"]["n"] for row in read(amounts(*cells))] == values


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (amounts("01/01/2026", "12/02/2026"), "line 3: '12/02/2026' under action.n could have"),
        (amounts("1,500", "7"), "line 2: '1,500' under action.n is ambiguous"),
        (amounts(*range(11), "#DIV/0!"), "line 13: '#DIV/0!' under action.n is not a number"),
        (CLEAN.replace("after.tags", "after.tag"), "lacks before.tag or after.tag"),
        (CLEAN.replace("close", ""), "line 3: `action` is missing"),
        ('{"before": {}, "action": [1], "after": {}}', "line 1: an action is a name"),
        ('{"before": {}, "action": 1, "after": {}, "outcome": "ok"}', "'ok' is no outcome"),
        ("state,action,next\n1,a,2", "are 'state', 'action', 'next', .*: before; action; after"),
        ('{"state": 1, "action": 1}', "`before` is missing, and the row has 'state'"),
        ("[]", "holds no transitions"),
    ],
)
def test_what_is_refused(read, text, cause):
    with pytest.raises(MinutebookError, match=cause):
        read(text)


def test_a_column_that_is_left_out_is_named(read, caplog):
    read(CLEAN)
    assert not caplog.text
    read("before.n,action,after.n,result\n1,add,2,won")
    assert "left out 'result'" in caplog.text


@pytest.mark.parametrize(
    ("text", "doubt"),
    [
        (amounts("2026-01-31", "46053"), "action.n holds both numbers and text, such as 46053"),
        (amounts("5", "n/a"), "such as 5 and 'n/a'"),
        (amounts("open", "OPEN."), "both 'open' and 'OPEN.'"),
        (amounts("caf\xe9", "cafe\u0301"), r"both 'caf\xe9' and 'cafe\u0301'"),
        (amounts("5", ""), "Only 1 of 2 'pay' actions have 'n'"),
    ],
)
def test_what_looks_mistyped_is_told(read, text, doubt):
    (told,) = warnings_about(read(text), ignores=lambda name: False)
    assert doubt in told


def test_clean_and_ignored_fields_raise_no_doubt(read):
    assert not list(
        warnings_about(read(CLEAN) + read(amounts("k", "K")), ignores=lambda name: False)
    )
    assert not list(
        warnings_about(read(amounts("5", "n/a")), ignores=lambda name: name == "action.n")
    )
