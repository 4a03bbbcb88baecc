"""Whether an answer equals the gold answer. "Cannot tell" is never "equal"."""

from minutebook.memory.schemas.answers.checker import Checker, require_math
from minutebook.memory.schemas.answers.sandboxed.replies import final_answer

__all__ = ["Checker", "final_answer", "require_math"]
