"""The proposer and the judge that ask a language model."""

from minutebook.memory.rulebook.llm.judge import ModelJudge
from minutebook.memory.rulebook.llm.proposer import ModelProposer
from minutebook.memory.rulebook.llm.tools import ProposerTools

__all__ = ["ModelJudge", "ModelProposer", "ProposerTools"]
