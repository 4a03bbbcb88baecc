"""The manual leaves no page out, its links lead somewhere, and its steps print what it says."""

import re
import shlex
from dataclasses import replace

import pytest
from openai import OpenAI

import minutebook
from tests.support.cli import Cli
from tests.support.doc_examples import ROOT, blocks, run

README = ROOT / "README.md"
PAGES = sorted(ROOT.glob("docs/**/*.md"))


def links(page):
    """Yield the file and the anchor of each of a page's local links."""
    for path, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text("utf-8")):
        yield (page.parent / path if path else page).resolve(), anchor


def anchors(page):
    titles = re.findall(r"(?m)^#+ (.+)", page.read_text("utf-8"))
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_the_readme_lists_every_page():
    listed = {target for target, _ in links(README)}
    assert [page.name for page in PAGES if page.resolve() not in listed] == []


def test_every_link_leads_somewhere():
    broken = [
        (page.name, target.name, anchor)
        for page in (README, ROOT / "CHANGELOG.md", *PAGES)
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


@pytest.mark.plugins
def test_every_source_file_that_a_page_names_exists():
    folders = "daemon|events|memory|migrations|ops|projections|tests|workers"
    text = "".join(page.read_text("utf-8") for page in PAGES)
    named = set(re.findall(rf"`((?:{folders})/[\w./-]+(?:/|\.\w+))`", text))
    assert named
    assert [path for path in named if not (ROOT / path).exists()] == []


@pytest.fixture
def reader(elsewhere, tmp_path, monkeypatch):
    """A reader with a new installation, in an empty folder."""
    elsewhere()
    monkeypatch.setenv("MINUTEBOOK_EMBEDDER", "none")
    monkeypatch.chdir(tmp_path)
    return Reader(tmp_path)


class Reader:
    def __init__(self, folder):
        self.folder = folder

    def save(self, page, language, *names):
        for name, block in zip(names, blocks(page, language), strict=True):
            (self.folder / name).write_text(block.code)

    def follow(self, page):
        """Run a page's `sh` blocks. Each `text` block must be in what the block before printed."""
        printed = []
        for block in blocks(page):
            if block.language == "sh":
                printed.append("".join(self._run(block, line) for line in block.code.splitlines()))
            elif block.language == "text":
                lines = iter(map(_words, printed[-1].splitlines()))
                for promised in block.code.splitlines():
                    assert _words(promised) in lines, f"{promised!r} is not in:\n{printed[-1]}"
        return "".join(printed)

    def _run(self, block, line):
        program, *arguments = shlex.split(line, comments=True)
        if program == "minutebook" and "|" not in arguments:
            return Cli().text(*arguments)
        return run([replace(block, code=line)], self.folder)


def _words(line):
    return re.sub(r"user:\S+", "user:NAME", line).split()


@pytest.fixture
def support(reader, provider):
    """An agent whose first decision, d3, is about a customer."""
    with minutebook.connect() as client:
        agent = client.agent("support")
        with agent.about(subject="customer-41"), agent.wrap(OpenAI()) as openai:
            openai.responses.create(model="gpt-5", input="A refund?")
        yield agent


def test_the_readmes_agent(reader, provider):
    run(blocks("README.md", "python"), reader.folder)
    (sent,) = provider.sent
    assert "Refunds above 50 need a manager." in sent.text


def test_the_quickstart(reader):
    reader.save("docs/quickstart.md", "python", "bot.py", "stand_in.py")
    assert "a reviewer's score 0" in reader.follow("docs/quickstart.md")


def test_how_to_roll_back(reader):
    reader.save("docs/how-to/roll-back.md", "python", "desk.py")
    assert "Promoted from staging" in reader.follow("docs/how-to/roll-back.md")


def test_how_to_teach(reader):
    assert "limit: $2.50" in reader.follow("docs/how-to/teach.md")


def test_how_to_import(reader):
    reader.save("docs/how-to/import.md", "json", "logs.jsonl")
    assert "chat-7" in reader.follow("docs/how-to/import.md")


def test_how_to_keep_skills(reader):
    reader.follow("docs/how-to/skills.md")
    assert run(blocks("docs/how-to/skills.md", "python"), reader.folder) == "dates\n"


def test_how_to_erase(reader, support):
    assert support.decisions(subject="customer-41")
    reader.follow("docs/how-to/erase.md")
    assert not support.decisions(subject="customer-41")


def test_how_to_prove(reader, support):
    assert "It holds 1 decision" in reader.follow("docs/how-to/prove.md")
