"""One module for each part of the console. Its templates have the same names."""

from typing import Annotated

from fastapi import Form, Path, Query
from pydantic import AfterValidator

_LARGEST = 2**31 - 1

Number = Annotated[int | None, Query(ge=0, le=_LARGEST)]
Before = Annotated[int | None, Query(ge=1, le=2**62)]
Position = Annotated[int, Path(ge=1, le=2**62)]
Text = Annotated[str, Form()]
Lines = Annotated[str, Form(), AfterValidator(lambda text: text.replace("\r\n", "\n"))]
"""A new text from a textarea, whose line breaks a browser sends as CRLF."""
