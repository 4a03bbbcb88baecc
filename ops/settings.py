"""Settings: `MINUTEBOOK_*` variables, over a TOML file, over the defaults."""

import os
import re
import tomllib
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Literal

import platformdirs
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from minutebook.ops.errors import SetupError

FILE_NAME = "minutebook.toml"


def _absolute(path: Path) -> Path:
    try:
        return path.expanduser().resolve()
    except RuntimeError as error:  # An unknown ~user, or a loop of links.
        raise ValueError(error) from error


def _default_home() -> Path:
    return _absolute(platformdirs.user_data_path("minutebook"))


def _not_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("expected a number")
    return value


def _well_quoted(url: str) -> str:
    # The rest of such a password would be taken for a host or port, and be named in errors.
    if re.match(r"[\w+]+://[^:/@?]*:[^@?]*[@/][^@?]*@", url):
        raise ValueError("write a password's @ as %40, and its / as %2F")
    return url


ServiceUrl = Annotated[str, AfterValidator(_well_quoted)]
AbsolutePath = Annotated[Path, AfterValidator(_absolute)]
Count = Annotated[int, Field(gt=0), BeforeValidator(_not_boolean)]
Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False), BeforeValidator(_not_boolean)]
Dollars = Annotated[float, Field(ge=0), BeforeValidator(_not_boolean)]


class Settings(BaseModel):
    """Each field is a key of the TOML file and, as `MINUTEBOOK_<FIELD>`, a variable."""

    model_config = ConfigDict(frozen=True, extra="forbid", str_min_length=1)

    home: AbsolutePath = Field(default_factory=_default_home)
    """Where the embedded services keep their data."""
    database_url: ServiceUrl | None = Field(default=None, repr=False)
    """The user's own Postgres, in place of the embedded one."""
    broker_url: ServiceUrl | None = Field(default=None, repr=False)
    """The user's own Valkey or Redis, in place of the embedded one."""
    model: str = "none"
    """A litellm name, `relay:DIR`, or `none`."""
    embedder: str = "minilm"
    """`minilm`, a litellm name, or `none`."""
    model_timeout: Seconds = 300
    """How long one model call may take."""
    model_attempts: Count = 5
    """How often a model call is tried."""
    max_cost: Dollars = 10
    """What one run may spend on models, in US dollars."""
    max_tokens: Count = 5_000_000
    """How many tokens one run may use."""
    sandbox: Literal["bubblewrap", "unsafe-none"] = "bubblewrap"
    """What confines generated code."""
    workers: Annotated[int, Field(ge=0), BeforeValidator(_not_boolean)] = 4
    """The number of embedded worker processes. 0 where the user runs their own."""
    lease_seconds: Seconds = 15
    """How long a silent worker keeps its job."""
    signing_key: AbsolutePath | None = None
    """The file that holds the key for checkpoints."""
    sealing_key: AbsolutePath | None = None
    """The file that holds the key for sealed secrets."""
    arc_games: AbsolutePath | None = None
    """The folder of ARC-AGI-3 games, for playing offline."""
    api_rate: Count = 1000
    """How many requests a second one API key may make of one server."""

    @property
    def sealing_key_file(self) -> Path:
        return self.sealing_key or self.home / "sealing-key.pem"

    def as_variables(self) -> dict[str, str]:
        """Return the variables that give a process, in any folder, exactly these settings."""
        given = {_variable(name): "" if value is None else str(value) for name, value in self}
        return given | {"MINUTEBOOK_CONFIG": os.devnull}


def load_settings() -> Settings:
    """Read the settings afresh. An empty variable counts as unset."""
    variables = {
        name: value for name in Settings.model_fields if (value := os.environ.get(_variable(name)))
    }
    file = _find_file(_validate(variables, None).home)
    return _validate(variables, file)


def _variable(field: str) -> str:
    return f"MINUTEBOOK_{field.upper()}"


def _find_file(home: Path) -> Path | None:
    if named := os.environ.get("MINUTEBOOK_CONFIG"):
        return Path(os.path.expanduser(named))  # noqa: PTH111 (pathlib raises on an unknown user)
    # Unlike Path.is_file, this answers no for a folder that may not be searched.
    return next(filter(os.path.isfile, (Path(FILE_NAME), home / FILE_NAME)), None)


def _read(file: Path) -> dict[str, object]:
    try:
        values = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise SetupError(
            f"Cannot read {file}: {error.strerror}. Set MINUTEBOOK_CONFIG to a readable file."
        ) from error
    except ValueError as error:
        raise SetupError(f"{file} is not valid TOML: {error}. Correct the file.") from error
    # A path in the file means the same from any working folder.
    for key in ("home", "signing_key", "sealing_key", "arc_games"):
        if isinstance(path := values.get(key), str) and not path.startswith("~"):
            values[key] = file.parent / path
    return values


def _validate(variables: Mapping[str, str], file: Path | None) -> Settings:
    try:
        return Settings.model_validate({**(_read(file) if file else {}), **variables})
    except ValidationError as error:
        problem = error.errors()[0]
    key = str(problem["loc"][0])
    if problem["type"] == "extra_forbidden":
        close = get_close_matches(key.lower(), Settings.model_fields, n=1)
        remedy = f"Did you mean {close[0]!r}?" if close else "Remove it."
        raise SetupError(f"{file} has an unknown setting, {key!r}. {remedy}")
    source = _variable(key) if key in variables else f"{key} in {file}"
    # The value is left out: it may hold a password.
    reason = problem["msg"].removeprefix("Value error, ")
    raise SetupError(f"Bad value for {source}: {reason}. Correct it, or remove it for the default.")
