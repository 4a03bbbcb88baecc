"""Whether an answer equals the gold answer. "Cannot tell" is never "equal".

Either side may be a whole reply. Its answer is the last box, or else what follows the last "answer
is", or else the last line. Rationals are compared exactly, and other numbers to 100 decimal places.
Expressions are compared at six fixed points, which is evidence and not a proof. Text that cannot be
read, or takes over 5 seconds, is undecided.

The checker does not see the problem. It cannot demand a form such as "in lowest terms", converts no
units, and trusts a unit that only one side states.
"""

from minutebook.memory.schemas.answers.checker import Checker, require_math
from minutebook.memory.schemas.answers.sandboxed.replies import final_answer

__all__ = ["Checker", "final_answer", "require_math"]
