"""The proposer and the judge that ask a language model.

A reflection is a conversation of up to eight replies. In each, a `python` block patches the draft
executable, which is then tried on the evidence, and a `run` block runs in the sandbox. A JSON
answer edits the rules and submits the draft. If no code was written, a second call compiles the
rules. With `--candidates N` there are no tools: N executables are compiled, and the smallest that
passes is adopted.

Instructions come first and a conversation only grows, so that providers can cache the prefix. The
history takes under 72,000 characters of a prompt. The gates still replay all of it, so what a
prompt left out comes back as a counterexample to the draft.
"""

from minutebook.memory.rulebook.llm.judge import ModelJudge
from minutebook.memory.rulebook.llm.proposer import ModelProposer
from minutebook.memory.rulebook.llm.tools import ProposerTools

__all__ = ["ModelJudge", "ModelProposer", "ProposerTools"]
