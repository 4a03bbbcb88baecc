"""Log lines and crash reports, with their secrets redacted."""

import logging
from types import TracebackType

from minutebook.daemon.cli.lazy import redaction
from minutebook.daemon.cli.output import printable


class Printable(logging.Formatter):
    """Log lines and tracebacks, ours and those of libraries, with secrets redacted."""

    def format(self, record: logging.LogRecord) -> str:
        return printable(redaction.redact(super().format(record)))


def log_crash(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
    """For `sys.excepthook`, whose own would print a secret that the error quotes."""
    logging.getLogger("minutebook").critical("Minutebook crashed.", exc_info=(kind, error, trace))
