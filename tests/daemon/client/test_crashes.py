"""A process that dies around an effect, and handlers found again from another process."""

import subprocess
import sys

import pytest

BOT = """
import os, sys
import minutebook

agent = minutebook.connect().agent(os.environ["AGENT"])
agent.remember("limit", "Refunds above 50 need a manager.")

def pay(amount, idempotency_key):
    with open("payments", "a") as ledger:
        print(idempotency_key, file=ledger)
    if os.environ.get("CRASH"):
        os.kill(os.getpid(), 9)
    return {"paid": amount}

@agent.decides
def handle(d, amount):
    return d.effect("refund", WRAP(pay), amount=amount + 0)

print(handle(40, key="T-1").result)
"""


@pytest.fixture
def bot_file(installation, name, tmp_path, monkeypatch):
    monkeypatch.setenv("AGENT", name)
    monkeypatch.chdir(tmp_path)
    return tmp_path / "bot.py"


def run(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True)


def crash(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("CRASH", "1")
        assert run("bot.py").returncode == -9


@pytest.mark.slow
def test_a_crash_in_an_effect_is_an_unknown_outcome_until_settled(bot_file, cli, name, monkeypatch):
    bot_file.write_text(BOT.replace("WRAP", ""))
    crash(monkeypatch)
    error = run("bot.py").stderr
    assert "OutcomeUnknownError: Outcome unknown" in error

    (effect,) = cli("effects", name)["effects"]
    assert f"`minutebook settle {name} {effect['decision']} --step {effect['step']}`" in error
    cli("settle", name, effect["decision"], "--happened", "--result", '{"paid": 40}')
    assert run("bot.py").stdout == "{'paid': 40}\n"
    assert cli("effects", name)["effects"] == []

    cli("remember", name, "limit", "No refunds.")
    replay = ("-m", "minutebook.daemon.cli", "replay", name, "--all")
    assert run(*replay).returncode == 0
    bot_file.write_text(BOT.replace("WRAP", "").replace("+ 0", "+ 100"))
    changed = run(*replay)
    assert changed.returncode == 1
    assert "Step 1 differs" in changed.stdout
    assert run(*replay, "--code", "recorded").returncode == 0
    bot_file.unlink()
    assert "unreplayable" in run(*replay).stdout

    assert len(bot_file.with_name("payments").read_text().split()) == 1
    assert cli("show", name)["version"] == 2


@pytest.mark.slow
def test_an_idempotent_effect_is_repeated_with_the_same_key(bot_file, monkeypatch):
    bot_file.write_text(BOT.replace("WRAP", "minutebook.idempotent"))
    crash(monkeypatch)
    assert run("bot.py").stdout == "{'paid': 40}\n"
    first, second = bot_file.with_name("payments").read_text().split()
    assert first == second
