import os
import signal
import sys
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support")

from support.command import BUILD  # noqa: E402

os.environ["LANEWISE_CACHE_DIR"] = str(BUILD / "kernel-cache")  # Not the user's.
sys.path.insert(0, str(BUILD / "python"))
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job starts with it ignored.


@pytest.fixture(autouse=True)
def _own_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    """Each test works in an empty folder."""
    monkeypatch.chdir(tmp_path)


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    """Once a test has loaded Metal's stand-in, that is the process's default device."""
    items.sort(key=lambda item: item.path.parent.name == "metal")
