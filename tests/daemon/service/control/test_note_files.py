"""`remember --from`: notes from Markdown and from rows."""

import pytest

from tests.support.skills import write_folder, write_rows

pytestmark = pytest.mark.usefixtures("full_text_only")

FAQ = """\
# Questions
Ask us anything.

## Refunds ##
Up to 50.

### Exceptions
```sh
## not a heading
```

## Empty
<!--
## Withdrawn
Up to 500.
-->

## Hours
From 9.
"""


def test_files_and_headings_name_the_notes(cli, name, texts, tmp_path):
    files = {
        "faq.md": FAQ.replace("\n", "\r\n"),
        "shop/tone.MD": "# Tone\nBe brief.\n",
        "parts.md": "# One\n## Inner\nFirst.\n# Two\nSecond.\n",
        "ada.md": "---\nName: address\nsubject: 007\n---\n## Home\nLeeds\n",
        "ruled.md": "---\nKeep this\n---\nAnd this.\n",
        "hugo.md": '+++\ndate = 2024-01-01\nsubject = "c-43"\n+++\n<!-- Ask. --> Hull\n',
        "node_modules/left-pad/README.md": "Pads.",
        ".trash/old.md": "Gone.",
        "logo.png": b"\x89PNG",
    }
    assert cli("remember", name, "--from", write_folder(tmp_path, files))["version"] == 1
    assert texts() == {
        "faq": "Ask us anything.",
        "faq/Refunds": "Up to 50.\n\n### Exceptions\n```sh\n## not a heading\n```",
        "faq/Hours": "From 9.",
        "shop/tone": "# Tone\nBe brief.",
        "parts/One": "## Inner\nFirst.",
        "parts/Two": "Second.",
        "address": "## Home\nLeeds",
        "hugo": "Hull",
        "ruled": "---\nKeep this\n---\nAnd this.",
    }
    private = {i["name"]: i["subject"] for i in cli("show", name)["items"] if i["subject"]}
    assert private == {"address": "007", "hugo": "c-43"}
    again = cli("remember", name, "--from", tmp_path / "faq.md")
    assert again == {"version": 1, "added": 0, "changed": 0, "unchanged": 3}


def test_rows_make_one_version_that_can_be_reverted_and_erased(cli, name, texts, tmp_path):
    cli("remember", name, "limit", "50")
    cli("remember", name, "hours", "From 9.")
    rows = "Name;Text;Subject\nlimit;80;\nhours;From 9.;\ndrink;Café;c-41\nseat;Aisle;c-42\n"
    (file := tmp_path / "notes.csv").write_text(rows, "cp1252")
    assert "--encoding" in cli.error("remember", name, "--from", file)
    report = cli("remember", name, "--from", file, "--encoding", "cp1252")
    assert report == {"version": 3, "added": 2, "changed": 1, "unchanged": 1}
    assert not cli("remember", name, "drink", "Café", "--subject", "c-41")["changed"]
    cli("erase", name, "--subject", "c-42")
    assert texts() == {"limit": "80", "hours": "From 9.", "drink": "Café"}
    cli("revert", name, 3, "--reason", "The wrong file.")
    assert texts() == {"limit": "50", "hours": "From 9."}
    assert cli("verify", name)["ok"]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"name": " a", "text": "Again."}, "the name 'a' is also at line 1"),
        ({"name": "b"}, "`text` is missing"),
        ({"name": "b", "text": ["x"]}, "`text` is not text"),
        ({"name": "b" * 300, "text": "x"}, "An item's name must have"),
        ({"name": "b", "text": "x", "user_id": 7}, "`user_id` would be ignored"),
        ({"name": "b", "text": "x", "subject": "", "Customer Email": "a@b.c"}, "`Customer Email`"),
    ],
)
def test_a_bad_row_keeps_all_out(cli, name, tmp_path, row, cause):
    file = write_rows(tmp_path / "notes.jsonl", [{"name": "a", "text": "Fine."}, row])
    assert f"line 2: {cause}" in cli.error("remember", name, "--from", file)
    assert "no agent" in cli.error("show", name)


def test_bad_markdown_and_bad_arguments_are_named(cli, name, tmp_path):
    def error(text):
        return cli.error("remember", name, "--from", write_folder(tmp_path, {"a.md": text}))

    assert "line 6: the name 'a/B' is also at line 4" in error("---\nx: y\n---\n## B\n1\n## B\n2")
    assert "front matter never ends" in error("---\nsubject: c-41\nLeeds\n")
    assert "is not TOML" in error("+++\nsubject: c-41\n+++\nLeeds\n")
    assert "holds no notes" in error("\n")
    assert "or else --from" in cli.error("remember", name, "limit")
    assert "or else --from" in cli.error("remember", name, "limit", "50", "--from", tmp_path)


def test_a_comment_above_indented_json_is_not_taken_for_csv(cli, name, tmp_path):
    (file := tmp_path / "notes.json").write_text('// Notes\n[{\n "name": "a",\n "text": "b, c"\n}]')
    assert "line 1: this is not JSON" in cli.error("remember", name, "--from", file)
