"""Schemathesis against the OpenAPI document. `MINUTEBOOK_TEST_EXAMPLES` makes the run longer."""

import os
import subprocess
import sys

import pytest


@pytest.mark.timeout(3600)
@pytest.mark.slow
def test_schemathesis_finds_no_server_error_and_no_answer_off_the_document(
    api, name, operator, tmp_path
):
    decision = operator.post("/decisions", json={"input": 1}).json()["id"]
    (tmp_path / "schemathesis.toml").write_text(
        f'[parameters]\n"path.agent" = "{name}"\n"path.decision" = "{decision}"\n'
    )
    examples = os.getenv("MINUTEBOOK_TEST_EXAMPLES")
    done = subprocess.run(
        [
            *(sys.executable, "-m", "schemathesis.cli", "run", f"{api.url}/openapi.json"),
            f"--header=Authorization: Bearer {api.key().key}",
            "--checks=not_a_server_error,status_code_conformance,response_schema_conformance",
            f"--phases={'coverage,fuzzing' if examples else 'fuzzing'}",
            *(f"--max-examples={examples or 3}", "--seed=1", "--generation-database=none"),
            "--request-timeout=120",  # A proposal waits for workers to start.
            *("--exclude-path-regex=/stream$", "--suppress-health-check=all", "--no-color"),
        ],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    print(done.stdout)
    assert done.returncode == 0, done.stderr
