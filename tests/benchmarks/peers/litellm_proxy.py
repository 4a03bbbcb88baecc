"""LiteLLM's proxy, with one model, a master key and no database."""

import json
import os
import subprocess
from contextlib import contextmanager

import httpx

from minutebook.ops.embedded.processes import wait_until
from tests.support.servers import free_port

VARIABLE = "LITELLM_PROXY_COMMAND"
"""Names its `litellm` program. It cannot share our environment: it needs an older LiteLLM."""

_KEY = "sk-benchmark-0123456789abcdef"
_DOWNLOADS = (
    *("MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS", "AUTOROUTER_PRESETS"),
    *("BLOG_POSTS", "POLICY_TEMPLATES"),
)
"""It is to use the copies of these that it came with."""
_SETTINGS = {
    **{f"LITELLM_LOCAL_{name}": "True" for name in _DOWNLOADS},
    "LITELLM_MODE": "PRODUCTION",  # This and the next are its advice for production.
    "LITELLM_LOG": "ERROR",
    "LITELLM_MASTER_KEY": _KEY,
}


@contextmanager
def served(model, base_url, key, folder):
    """Yield the base URL and the key of a proxy in front of one provider."""
    upstream = {"model": f"openai/{model}", "api_base": base_url, "api_key": key}
    config = {
        "model_list": [{"model_name": model, "litellm_params": upstream}],
        "litellm_settings": {"telemetry": False},
    }
    (path := folder / "litellm.yaml").write_text(json.dumps(config))
    url = f"http://127.0.0.1:{(port := free_port())}"
    options = {"--config": path, "--host": "127.0.0.1", "--port": port, "--telemetry": False}
    command = [os.environ[VARIABLE], *(str(part) for pair in options.items() for part in pair)]

    def is_ready():
        assert process.poll() is None, "LiteLLM's proxy has ended."
        try:
            return httpx.get(f"{url}/health/liveliness").is_success
        except httpx.TransportError:
            return False

    environment = {"PATH": os.environ["PATH"], **_SETTINGS}
    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as process:
        try:
            assert wait_until(is_ready, 120)
            yield f"{url}/v1", _KEY
        finally:
            process.terminate()
