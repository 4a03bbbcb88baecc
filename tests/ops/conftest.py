import pytest

from minutebook.ops.embedded import EmbeddedServices


@pytest.fixture
def home(tmp_path):
    yield tmp_path / "home"
    EmbeddedServices(tmp_path / "home").stop()


@pytest.fixture
def embedded(home):
    return EmbeddedServices(home)
