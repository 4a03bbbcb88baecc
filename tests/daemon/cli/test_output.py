"""What a person is shown. Stored text is printed as text."""

import pytest

import minutebook
from tests.support.corridor import CORRIDOR, SOURCE

MARKUP = "[bold red]:smile:[/nothing]"
ESCAPES = "\x1b]0;title\x07\x1b[2J\x9b\r\u202e"


def test_markup_is_shown_and_escape_codes_are_spelled_out(cli, pupil, name):
    text = MARKUP + ESCAPES
    explains = f"\n# {MARKUP}\x1b[2J\ndef explain(at, action):\n    return [{text!r}]\n"
    pupil.believes(SOURCE + explains, {text: text})
    cli("run", name, "--env", CORRIDOR, "--frozen")
    cli("rollback", name, "--to", 1, "--reason", text)
    decision = cli("decisions", name)["decisions"][0]["id"]
    for verb, *rest in (("show", "--code"), ("versions",), ("why", decision), ("log",)):
        shown = cli.text(verb, name, *rest)
        assert MARKUP in " ".join(shown.split()), verb
        assert shown.replace("\n", "").isprintable(), verb
    assert text in [item["text"] for item in cli("show", name)["items"]]


def test_an_error_quotes_its_input_as_text(cli):
    line = cli.error("run", "shop", "--env", f"gym:{MARKUP}{ESCAPES}")
    assert MARKUP in line
    assert line.isprintable()


@pytest.mark.slow
def test_a_populations_other_rulebooks_are_shown_last_and_only_counted_by_why(cli, name):
    cli("run", name, "--env", CORRIDOR, "--population", 2, "--max-actions", 4)
    kinds = [line.split()[0] for line in cli.text("show", name).splitlines() if line[:1].islower()]
    assert list(dict.fromkeys(kinds)) == ["rule", "executable", "rival"]
    last = cli("decisions", name)["decisions"][-1]["id"]
    assert "of rival rulebooks." in " ".join(cli.text("why", name, last).split())


def test_a_bad_reply_shows_in_the_list_and_feedback_says_why_nothing_is_learned(cli, agent, name):
    def reply(d, question):
        return "Never"

    with minutebook.connect() as client:
        decision = client.agent(name).decides(reply)("Refund?")

    assert "Never" in cli.text("decisions", name)
    assert "until MINUTEBOOK_MODEL" in cli.text("feedback", name, decision.id, "--score", 0)
    assert cli.text("feedback", name, decision.id, "--score", 1) == "Recorded.\n"


def test_a_persons_proposal_is_shown_under_their_own_name(cli, agent, name):
    cli("remember", f"{name}-staging", "hours", "From 9.")
    (item,) = cli("promote", f"{name}-staging", name)["items"]

    assert f"By {item['proposal']['actor']} at" in cli.text("proposals", name)
