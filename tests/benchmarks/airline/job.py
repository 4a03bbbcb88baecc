"""Records conversations through the agent in `project/`, and audits them from the command line."""

import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path

from tests.benchmarks.airline import recording
from tests.support.cli import Cli

HEADER = "| Step | Outcome | Seconds |\n|---|---|---|"
NOTE = "Read a reservation's id back to the customer before changing it."
_HELPERS = ("booking.py", "prompts.py", "policy.md")


class CheckError(Exception):
    """A step did not come out as it must."""


@dataclass(frozen=True)
class Step:
    what: str
    outcome: str
    seconds: float

    def __str__(self):
        return f"| {self.what} | {self.outcome} | {self.seconds:.1f} |"


def run(lab, conversations):
    """Yield each step as it ends. Raise `CheckError` at the first that fails."""
    with lab.database() as url, lab.installation(url, workers="0"):
        job = _Job(lab.folder / "airline", conversations)
        for what, step in (
            ("Record, and stop the server", job.record),
            ("`replay --all`", job.replay),
            ("`replay --all`, with one word of the policy changed", job.replay_changed_prompt),
            ("`replay --all --code recorded`, with the helpers deleted", job.replay_recorded_code),
            ("Change the note, and `rollback`", job.change_and_roll_back),
            ("`replay --all --code recorded` again", job.replay_recorded_code),
            ("`verify`", job.verify),
        ):
            started = time.perf_counter()
            yield Step(what, step(), time.perf_counter() - started)


class _Job:
    """Each step checks its outcome, and returns it in words."""

    def __init__(self, folder, conversations):
        self._conversations = conversations
        self._turns = [recording.turns(conversation) for conversation in conversations]
        self._decisions = sum(map(len, self._turns))
        self._folder = shutil.copytree(
            Path(__file__).with_name("project"), folder, ignore=shutil.ignore_patterns("__*")
        )
        self._policy = folder / "policy.md"
        self._policy.write_text(conversations[0][0]["content"], encoding="utf-8")

    def record(self):
        self._minutebook("remember", "read-back", NOTE)
        (self._folder / "turns.json").write_text(json.dumps(self._turns))
        with recording.Playback(self._conversations, NOTE) as server:
            variables = server.environment | {
                "MINUTEBOOK_MODEL": server.name,
                "BOOKING_URL": f"{server.environment['OPENAI_API_BASE']}/booking",
            }
            command = [sys.executable, "desk.py", "turns.json"]
            status = subprocess.call(command, cwd=self._folder, env=os.environ | variables)
        _check(status == 0, f"The agent exited with {status}.")
        _check(not server.unplayed, f"{len(server.unplayed)} recorded answers were not asked for.")
        replies = sum(bool(call.messages) for call in server.requests)
        calls = len(server.requests) - replies
        return f"{self._decisions:,} decisions, {replies:,} model calls, {calls:,} tool calls"

    def replay(self):
        return self._replay("identical")

    def replay_changed_prompt(self):
        policy = self._policy.read_text(encoding="utf-8")
        self._policy.write_text(policy.replace("must", "may", 1), encoding="utf-8")
        return self._replay("diverged", status=1)

    def replay_recorded_code(self):
        for name in _HELPERS:
            (self._folder / name).unlink(missing_ok=True)
        return self._replay("identical", "--code", "recorded")

    def change_and_roll_back(self):
        before = self._minutebook("show")
        self._minutebook("remember", "read-back", "Change reservations without asking.")
        changed = self._minutebook("show")
        self._minutebook("rollback", "--to", before["version"], "--reason", "It breaks the policy.")
        after = self._minutebook("show")
        _check(changed["digest"] != before["digest"], "The new note did not change memory.")
        _check(after["digest"] == before["digest"], "The rollback did not restore memory.")
        return f"Version {after['version']} has the digest of version {before['version']}"

    def verify(self):
        return f"{self._minutebook('verify')['events']:,} events are intact"

    def _replay(self, outcome, *options, status=0):
        report = self._minutebook("replay", "--all", *options, status=status)
        _check(report[outcome] == self._decisions, f"Not all are {outcome}: {report}")
        return f"{report[outcome]:,} {outcome}"

    def _minutebook(self, command, *arguments, status=0):
        with chdir(self._folder):
            done = Cli().run(command, "airline", *arguments, "--json")
        printed = done.err + done.out[:2000]
        _check(done.status == status, f"`{command}` exited with {done.status}: {printed}")
        return json.loads(done.out)


def _check(holds, problem):
    if not holds:
        raise CheckError(problem)
