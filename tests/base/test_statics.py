"""`exit` destroys nothing of the library's, which other threads may still be using."""

from support.command import BUILD
from support.consumers import succeed

# These have xgrammar's statics. Only compiling uses them, and that has an `ExitDelay`.
XGRAMMAR = {
    "backend.cpp.o",
    "unity_matchers_cxx.cxx.o",
    "unity_readers_cxx.cxx.o",
    "watched_parser.cc.o",
}


def test_no_static_object_has_a_destructor() -> None:
    symbols = succeed("nm", "-A", "-u", min(BUILD.glob("liblanewise*.a"))).splitlines()
    assert len(symbols) > 100
    users = [line.split(":")[1] for line in symbols if line.endswith("__cxa_atexit")]
    assert set(users) <= XGRAMMAR, "make their statics with `lasting`, from base/lasting.h"
