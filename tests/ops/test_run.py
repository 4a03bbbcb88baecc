"""`ops/run`, on a small project of one locked dependency, so that a real build is quick."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.ops.processes import output_of

ROOT = Path(__file__).parents[2]
PYPROJECT = """
[build-system]
requires = []
build-backend = "backend"
backend-path = ["."]

[project]
name = "small"
version = "1"
scripts = { small = "small:main" }
"""
# Setuptools would take most of these tests' time, to compile and to import.
BACKEND = """
import os, tomllib, zipfile
import iniconfig  # Only the lock provides it, so an isolated build would fail.

def build_editable(folder, *_, **__):
    with open("pyproject.toml", "rb") as file:
        (script,) = tomllib.load(file)["project"]["scripts"]
    with zipfile.ZipFile(f"{folder}/small-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("small.pth", os.path.abspath("src"))
        for name, text in {
            "METADATA": "Metadata-Version: 2.1\\nName: small\\nVersion: 1",
            "WHEEL": "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any",
            "entry_points.txt": f"[console_scripts]\\n{script} = small:main",
            "RECORD": "",
        }.items():
            wheel.writestr(f"small-1.dist-info/{name}", text)
    return "small-1-py3-none-any.whl"
"""
WHERE = "def main():\n    print(__file__)\n"


def locked(package):
    return re.search(rf"(?m)^{package}==.*\n( +.*\n)+", (ROOT / "requirements.lock").read_text())[0]


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    monkeypatch.delenv("UV_PYTHON", raising=False)
    monkeypatch.chdir(tmp_path)
    folder = tmp_path / "it's a chéckout"
    for name in ("ops", "src"):
        (folder / name).mkdir(parents=True)
    for name in ("ops/run", "ops/bootstrap.py"):
        shutil.copy(ROOT / name, folder / name)
    (folder / "src/small.py").write_text(WHERE)
    (folder / "pyproject.toml").write_text(PYPROJECT)
    (folder / "backend.py").write_text(BACKEND)
    (folder / "requirements.lock").write_text(locked("iniconfig"))
    # One pinned uv serves all the tests of a machine that has none.
    (tmp_path.parent / "tools").mkdir(exist_ok=True)
    (folder / ".venv-tools").symlink_to(tmp_path.parent / "tools")
    return folder


def run(checkout, *command, **variables):
    return subprocess.run(
        [checkout / "ops/run", *command], env=os.environ | variables, capture_output=True, text=True
    )


def test_racing_runs_build_once_from_python_alone(checkout, tmp_path):
    bare = tmp_path / "bare"
    bare.mkdir()
    for tool in ("cat", "cksum", "dirname", "realpath"):
        (bare / tool).symlink_to(shutil.which(tool))
    (bare / "python3").symlink_to(Path(sys.executable).resolve())
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    environment = os.environ | {"PATH": str(bare)}
    racers = [
        subprocess.Popen([checkout / "ops/run", "small"], env=environment, **options) for _ in "ab"
    ]
    outputs, chatter = zip(*(racer.communicate() for racer in racers), strict=True)
    assert set(outputs) == {f"{checkout}/src/small.py\n"}, chatter
    assert "".join(chatter).count("Building the environment") == 1
    # Nothing imports this module, so only the build can have compiled it.
    assert list(checkout.glob(".venv/lib/*/site-packages/iniconfig/__pycache__/_version.*.pyc"))


def test_the_command_keeps_its_folder_input_arguments_and_status(checkout, tmp_path):
    (tmp_path / "link").symlink_to(checkout.relative_to(tmp_path) / "ops/run")
    echo = ["./link", "sh", "-c", 'pwd -P; cat; echo "[$1][$2]"', "sh", "a  b", ""]
    assert output_of(echo, input="typed\n") == f"{tmp_path}\ntyped\n[a  b][]"
    again = run(checkout, "sh", "-c", "exit 7")
    assert (again.returncode, again.stdout, again.stderr) == (7, "", "")
    assert run(checkout).returncode == 2


def test_the_environment_follows_the_lock_the_project_and_a_move(checkout):
    assert run(checkout, "python", "-c", "import tenacity").returncode == 1
    (checkout / ".venv/kept").touch()
    (checkout / "requirements.lock").write_text(locked("iniconfig") + locked("tenacity"))
    assert run(checkout, "python", "-c", "import tenacity").returncode == 0
    (checkout / "pyproject.toml").write_text(PYPROJECT.replace("{ small", "{ renamed"))
    assert run(checkout, "renamed").returncode == 0
    assert (checkout / ".venv/kept").exists()
    moved = checkout.rename(checkout.with_name("moved"))
    assert run(moved, "renamed").stdout == f"{moved}/src/small.py\n"


def test_a_wrong_hash_stops_the_build_until_it_is_put_right(checkout):
    lock = checkout / "requirements.lock"
    lock.write_text(re.sub(r"sha256:\w+", "sha256:" + "0" * 64, locked("iniconfig")))
    refused = run(checkout, "echo", "ran")
    assert (refused.returncode, refused.stdout) == (2, "")
    assert "Hash mismatch" in refused.stderr
    lock.write_text(locked("iniconfig"))
    assert run(checkout, "echo", "ran").stdout == "ran\n"


def test_uvs_variables_choose_another_environment_and_skip_the_bytecode(checkout):
    code = "import sys; print(sys.version); print(sys.prefix)"
    python = str(Path(sys.executable).resolve())
    done = run(checkout, "python", "-c", code, UV_PYTHON=python, UV_COMPILE_BYTECODE="0")
    version, prefix = done.stdout.splitlines()
    assert version == sys.version
    assert prefix.startswith(f"{checkout}/.venv-")
    assert not (checkout / ".venv").exists()
    (package,) = Path(prefix).glob("lib/*/site-packages/iniconfig")
    assert not list(package.glob("__pycache__/_version.*"))
