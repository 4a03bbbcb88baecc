"""The input tokens of an agent's lessons, beside those of an earlier commit's prompts.

    python -m tests.benchmarks.prompts AGENT [COMMIT]

It reads the agent from the current home. Today's figure is every call on record, tool turns and
refused drafts included. The earlier commit is given each adopted lesson's evidence, rules and code,
and is taken to get them right at once: one reflection, one compilation and one judgement.
"""

import argparse
import io
import os
import pickle
import subprocess
import sys
import tarfile
import tempfile

from minutebook.daemon.bootstrap import Installation
from minutebook.events.types.learning import (
    AdoptionMade,
    ModelCalled,
    ProposalMade,
    ReflectionMade,
)
from minutebook.memory.rulebook.checking.trial import run_trial
from minutebook.projections.rulebook import evidence, rulebooks

_EARLIER = """
import contextlib, pickle, sys
from minutebook.memory.model import Reply
from minutebook.memory.rulebook.evidence import Evidence
from minutebook.memory.rulebook.llm import ModelJudge, ModelProposer
from minutebook.memory.rulebook.proposer import Brief

class Counting:
    characters = 0
    def complete(self, request):
        self.characters += sum(len(message.content) for message in request.messages)
        return Reply("")

model = Counting()
for old, actions, episodes, misses, diagnosis, new in pickle.load(sys.stdin.buffer):
    brief = Brief(old, Evidence(actions, episodes), misses, diagnosis=diagnosis)
    with contextlib.suppress(ReplyError): ModelProposer(model).reflect(brief)
    with contextlib.suppress(ReplyError): ModelProposer(model).compile(new.rules, brief)
    with contextlib.suppress(ReplyError): ModelJudge(model).judge(new.rules, new.executable)
print(model.characters // 4)
"""


def lessons(memory, sandbox):
    log = memory.log
    for adoption in list(log.scan(AdoptionMade)):
        proposal = log.get(adoption.cause, ProposalMade)
        reflection = log.latest(ReflectionMade, last=proposal.position)
        old = rulebooks.at(memory, proposal.event.base).rulebook
        seen = evidence.read(log, evidence.admitted(log, reflection.position))
        misses = tuple(run_trial(sandbox, old.executable, seen).misses)
        new = rulebooks.proposed(memory, proposal.event).rulebook
        yield old, seen.actions, seen.episodes, misses, reflection.event.reasoning, new


def earlier_tokens(commit, given):
    archive = subprocess.run(["git", "archive", commit], capture_output=True, check=True).stdout
    with tempfile.TemporaryDirectory() as folder, tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        tar.extractall(folder, filter="data")
        environment = os.environ | {"PYTHONPATH": f"{folder}/src"}
        command = [sys.executable, "-c", _EARLIER]
        return int(subprocess.check_output(command, input=pickle.dumps(given), env=environment))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("agent")
    parser.add_argument("commit", nargs="?", default="d8676d0")
    options, installation = parser.parse_args(), Installation.load()
    with installation.store.reading(installation.store.find(options.agent)) as memory:
        given = list(lessons(memory, installation.sandbox))
        calls = [call.event for call in memory.log.scan(ModelCalled, facts_only=True)]
    now, before = sum(call.input_tokens for call in calls), earlier_tokens(options.commit, given)
    print(f"{len(given)} lessons, {len(calls)} calls: {now:,} tokens in, against {before:,}")
    print(f"Ratio: {now / before:.2f}")


if __name__ == "__main__":
    main()
