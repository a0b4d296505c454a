"""Fixtures for all of the Python tests."""

from collections.abc import Iterator
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support", "training")


@pytest.fixture(autouse=True, scope="session")
def _own_environment(tmp_path_factory: pytest.TempPathFactory) -> Iterator[None]:
    """Keeps the user's pipeline, plugins and kernel cache out of the tests."""
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("PLAIT_PIPELINE", raising=False)
        patch.delenv("PLAIT_PLUGIN_PATH", raising=False)
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    """An empty working directory."""
    monkeypatch.chdir(tmp_path)
    return tmp_path
