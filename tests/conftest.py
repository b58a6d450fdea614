from pathlib import Path

import pytest

pytest.register_assert_rewrite("support")

from support.command import BUILD  # noqa: E402


@pytest.fixture(autouse=True)
def _own_folder_and_cache(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    """Each test works in an empty folder, and none touches the user's kernel cache."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LANEWISE_CACHE_DIR", str(BUILD / "kernel-cache"))
