"""The README's example, as a reader would paste it; and that the manual leaves nothing out."""

import re

import pytest
import typer

from minutebook.daemon.cli import app
from tests.support import doc_examples
from tests.support.doc_examples import ROOT

PAGES = sorted(ROOT.glob("docs/*.md"))


def commands(group, prefix=""):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{prefix}{name} ")
        elif not command.hidden:
            yield prefix + name


def anchors(page):
    titles = re.findall(r"(?m)^#+ (.+)", page.read_text("utf-8"))
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_every_command_and_every_page_is_listed():
    reference, readme = ((ROOT / name).read_text("utf-8") for name in ("docs/cli.md", "README.md"))
    names = commands(typer.main.get_command(app))
    assert [name for name in names if not re.search(f"`{name}[ `]", reference)] == []
    assert [page.name for page in PAGES if f"(docs/{page.name})" not in readme] == []


def test_every_link_leads_somewhere():
    broken = []
    for page in (ROOT / "README.md", *PAGES):
        for path, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text("utf-8")):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append((page.name, path, anchor))
    assert broken == []


@pytest.mark.plugins
def test_every_source_file_that_a_page_names_exists():
    folders = "daemon|events|memory|migrations|ops|projections|tests|workers"
    text = "".join(page.read_text("utf-8") for page in PAGES)
    named = set(re.findall(rf"`((?:{folders})/[\w./-]+(?:/|\.\w+))`", text))
    assert named
    assert [path for path in named if not (ROOT / path).exists()] == []


def test_the_agent_and_the_commands_that_follow_it_run(elsewhere, model, tmp_path):
    elsewhere()
    model.default("decide", "Escalate.")
    _, python, shell = doc_examples.blocks("README.md", under="In your agent")
    assert doc_examples.run([python], tmp_path, MINUTEBOOK_MODEL=model.name) == "True\n"
    assert "The log is intact" in doc_examples.run([shell], tmp_path)
