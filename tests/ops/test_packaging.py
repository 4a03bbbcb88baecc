"""The package is assembled from links, so check what a build really holds."""

import re
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

from minutebook.daemon.environments import DEMO
from minutebook.memory import plugins
from tests.ops.processes import as_ordinary_user, output_of

ROOT = Path(__file__).parents[2]
FOLDERS = [link.name for link in (ROOT / "src/minutebook").iterdir() if link.is_symlink()]
NOT_SHIPPED = ("ops/run", "ops/lock", "ops/deploy/")
AS_INSTALLED = """
import importlib.metadata, sys
sys.path.insert(0, site := sys.argv.pop(1))
(package,) = importlib.metadata.distributions(path=[site])
main = package.entry_points["minutebook"].load()
assert main.__code__.co_filename.startswith(site)
sys.exit(main())
"""


@pytest.fixture
def source(tmp_path):
    copy = tmp_path / "source"
    litter = shutil.ignore_patterns("__pycache__", "*.egg-info", ".*")
    for folder in ("src", *FOLDERS):
        shutil.copytree(ROOT / folder, copy / folder, symlinks=True, ignore=litter)
    for name in ("pyproject.toml", "setup.py", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, copy)
    return copy


def build(kind, folder):
    code = f"from setuptools import build_meta; build_meta.build_{kind}('dist')"
    return subprocess.run(
        [sys.executable, "-P", "-c", code], cwd=folder, capture_output=True, text=True
    )


@pytest.mark.slow
def test_a_wheel_built_from_the_sdist_holds_every_file_and_runs(
    source, tmp_path, installation, name
):
    files = [path for folder in FOLDERS for path in (source / folder).rglob("*") if path.is_file()]
    expected = {str(path.relative_to(source)) for path in files}
    expected = {name for name in expected if not name.startswith(NOT_SHIPPED)}
    assert build("sdist", source).returncode == 0
    with tarfile.open(next(source.glob("dist/*.tar.gz"))) as sdist:
        sdist.extraction_filter = getattr(tarfile, "data_filter", None)
        sdist.extractall(tmp_path / "unpacked")
    (unpacked,) = (tmp_path / "unpacked").iterdir()
    assert build("wheel", unpacked).returncode == 0
    with zipfile.ZipFile(next(unpacked.glob("dist/*.whl"))) as wheel:
        names = {name for name in wheel.namelist() if ".dist-info/" not in name}
        wheel.extractall(site := tmp_path / "site")
    top = ("__init__.py", "learners.py", "py.typed")
    assert names == {f"minutebook/{name}" for name in (*expected, *top)}

    world = DEMO if plugins.names("gym_adapters") else "gym:FrozenLake-v1"
    arguments = ["run", name, "--env", world, "--frozen", "--max-actions", "1"]
    command = [*as_ordinary_user(), sys.executable, "-c", AS_INSTALLED, site, *arguments]
    assert "in 1 action" in output_of(command, cwd=tmp_path)


def test_git_holds_the_links_as_links():
    if not (ROOT / ".git").exists():
        pytest.skip("needs a clone")
    listing = output_of(["git", "ls-files", "--stage", "src/minutebook"], cwd=ROOT)
    assert set(re.findall(r"(?m)^120000 .*/(\w+)$", listing)) == set(FOLDERS)


def test_a_checkout_without_links_does_not_build(source):
    link = source / "src/minutebook/events"
    link.unlink()
    link.write_text("../../events")  # What git leaves where it cannot make a link.
    refused = build("wheel", source)
    assert refused.returncode == 1
    assert "lacks its symbolic links to events" in refused.stderr
