import pytest

from support.command import BUILD

STAND_IN = BUILD / "bin" / "libmetal_stand_in.so"

needs_stand_in = pytest.mark.skipif(
    not STAND_IN.exists(), reason="Metal's stand-in is built only on Linux with clang"
)
