"""Checks answers by calling a program in the sandbox. Nothing here evaluates an answer."""

from contextlib import ExitStack
from typing import Literal, Self

from minutebook.events.encoding import Json
from minutebook.events.extras import MissingExtraError, require
from minutebook.memory.sandbox import Limits, Process, Sandbox, SandboxError, sources
from minutebook.memory.schemas.answers import sandboxed
from minutebook.memory.schemas.answers.sandboxed.notation import tidy
from minutebook.memory.schemas.answers.sandboxed.replies import final_answer

Comparison = Literal["equal", "unequal", "undecided"]

_CALL_SECONDS = 5.0
_LOAD_SECONDS = 120.0
_MAX_CHARACTERS = 2000


def require_math() -> None:
    """Raise if the libraries that the sandbox needs to compare expressions are missing."""
    require("math_verify", extra="math", purpose="Comparing mathematical answers")


class Checker:
    """Keeps SymPy loaded for many calls. It starts when first needed; use it from one thread."""

    def __init__(self, sandbox: Sandbox, seconds: float = _CALL_SECONDS) -> None:
        limits = Limits(seconds=seconds, load_seconds=_LOAD_SECONDS)
        self._judge = _Program(sandbox, "judge", limits)
        # The calculator runs a solver's Python, which could tamper with a judge in its process.
        self._calculator = _Program(sandbox, "calculator", limits)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._judge.stop()
        self._calculator.stop()

    def check(self, gold: str, answer: str) -> Comparison:
        """Compare two answers. Either may be a bare answer, or a whole reply that states one."""
        gold, answer = final_answer(gold), final_answer(answer)
        if max(len(gold), len(answer)) > _MAX_CHARACTERS:
            return "equal" if gold == answer else "undecided"
        expected, given = tidy(gold), tidy(answer)
        if not expected or not given:
            return "unequal"
        if expected == given:
            return "equal"
        if expected.isdecimal() and given.isdecimal():
            return "equal" if int(expected) == int(given) else "unequal"
        try:
            return "equal" if self._judge.call("equal", expected, given) is True else "unequal"
        except SandboxError:
            return "undecided"

    def is_sane(self, answer: str) -> bool:
        """Whether this could be an answer at all: it is there, readable, defined and short."""
        answer = final_answer(answer)
        if len(answer) > _MAX_CHARACTERS or not (given := tidy(answer)):
            return False
        try:
            return given.isdecimal() or self._judge.call("is_sane", given) is True
        except SandboxError:
            return False

    def compute(self, expression: str) -> str:
        """Evaluate SymPy or LaTeX for a solver. A failure comes back as "Error: ..."."""
        try:
            return str(self._calculator.call("compute", expression))
        except SandboxError as error:
            return f"Error: {error}"
        except MissingExtraError:
            return "Error: no calculator is installed."


class _Program:
    """A sandboxed module that is started on demand, and again after it dies."""

    def __init__(self, sandbox: Sandbox, entry: str, limits: Limits) -> None:
        self._sandbox = sandbox
        self._entry = entry
        self._limits = limits
        self._stack = ExitStack()
        self._process: Process | None = None

    def call(self, function: str, *arguments: Json) -> Json:
        if self._process is None:
            require_math()
            self._process = self._stack.enter_context(
                self._sandbox.start(sources(sandboxed), self._entry, self._limits, ["math-verify"])
            )
        try:
            return self._process.call(function, *arguments)
        except SandboxError as error:
            if error.fault != "error":
                self.stop()
            raise

    def stop(self) -> None:
        self._process = None
        self._stack.close()
