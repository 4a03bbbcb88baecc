"""What surrounds the handlers in `project/`, both when they were recorded and in the tests."""

import shutil
import sys
from contextlib import chdir, contextmanager
from importlib import import_module
from pathlib import Path
from unittest.mock import patch

from minutebook.events.redaction import redactor
from tests.support.chat_server import Answer, ChatServer, tool_call

_PROJECT = Path(__file__).with_name("project")
_VARIABLES = {
    "MINUTEBOOK_WORKERS": "0",
    "MINUTEBOOK_EMBEDDER": "none",
    "LOGNAME": "golden",
    "SHOP_API_TOKEN": "tok-4fT9xQ2mZ7pL0aW8",
    "PARTITION_KEY": "customer_id",
    "SORT_KEY": "created_at",
}


class _Model(ChatServer):
    def answer(self, call):
        match call.messages[-1]["content"].partition(" ")[0]:
            case "Think:":
                return Answer("refund", reasoning="It came broken.")
            case "Use":
                return Answer(None, tool_calls=[tool_call("stock", item="lamp")])
            case "Fail,":
                return Answer("No such model.", status=400)
        return Answer("refund")


@contextmanager
def project(folder, variables):
    """Work in a copy of the project, with a model on loopback. Yield its module `cases`."""
    shutil.copytree(_PROJECT, folder, ignore=shutil.ignore_patterns("__*"))
    with _Model("scripted") as model, chdir(folder), patch("sys.path", [str(folder), *sys.path]):
        variables = variables | _VARIABLES | model.environment | {"MINUTEBOOK_MODEL": model.name}
        with patch.dict("os.environ", variables):
            redactor.cache_clear()
            try:
                yield import_module("cases")
            finally:
                for file in _PROJECT.glob("*.py"):
                    sys.modules.pop(file.stem, None)
                redactor.cache_clear()
