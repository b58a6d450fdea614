"""The install script, on made-up machines whose package tools are small shell scripts."""

import shutil
import subprocess
from pathlib import Path

from support.command import ROOT

LIBRARIES = (
    "libfmt-dev nlohmann-json3-dev libcli11-dev libpcre2-dev libutf8proc-dev "
    "libgtest-dev libgmock-dev libboost-dev"
)
TOOLS = "make cmake ninja-build"


def add_program(name: str, body: str = "") -> None:
    path = Path("bin") / name
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


def make_machine(*, installed: str = "", offered: str = "", gcc: int = 12, user: int = 0) -> None:
    Path("bin").mkdir()
    for name in ("env", "grep", "paste", "sed", "true"):
        Path("bin", name).symlink_to(shutil.which(name) or name)
    Path("installed").write_text("\n".join(installed.split()))
    Path("offered").write_text("\n".join(offered.split()))
    add_program("id", f"echo {user}")
    add_program("dpkg-query", 'grep -qx "$4" installed && echo "install ok installed"')
    add_program("apt-cache", f'grep -qE "$2" offered && echo "  Candidate: 4:{gcc}.2.0"')
    add_program("apt-get", 'echo "$@" >> apt.log')


def install(purpose: str) -> tuple[int, str]:
    result = subprocess.run(
        [ROOT / "scripts" / "install-packages.sh", purpose],
        env={"PATH": str(Path("bin").resolve())},
        capture_output=True,
        text=True,
        check=False,
    )
    return result.returncode, result.stderr


def newly_installed() -> set[str]:
    return set(Path("apt.log").read_text().split())


def test_a_fresh_machine_gets_everything_and_is_told() -> None:
    needed = f"g++ libllvm19 clang-19 python3-venv python3-dev git pkg-config {TOOLS} {LIBRARIES}"
    make_machine(offered=f"{needed} libllvm15 libllvm20")
    status, message = install("test")
    assert status == 0
    assert "installing what is missing" in message
    assert newly_installed() >= set(needed.split())
    assert not newly_installed() & {"libllvm15", "libllvm20"}


def test_an_older_release_gets_its_own_compiler_and_llvm_by_sudo() -> None:
    make_machine(offered=f"g++ g++-12 libllvm14 libllvm15 {TOOLS} {LIBRARIES}", gcc=11, user=1000)
    add_program("sudo", 'echo "$@" >> sudo.log; exec "$@"')
    assert install("build")[0] == 0
    assert newly_installed() >= {"g++-12", "libllvm15"}
    assert "apt-get install" in Path("sudo.log").read_text()


def test_a_complete_machine_is_left_alone() -> None:
    make_machine(installed=f"libllvm17 {LIBRARIES}", user=1000)
    for name in ("g++-12", "make", "cmake", "ninja"):
        add_program(name)
    assert install("build") == (0, "")
    assert not Path("apt.log").exists()


def test_fuzzing_gets_clang_and_its_runtime_but_no_python() -> None:
    needed = "clang-19 libclang-rt-19-dev llvm-19"
    make_machine(installed=f"libllvm19 {LIBRARIES}", offered=f"g++ python3-venv {TOOLS} {needed}")
    assert install("fuzz")[0] == 0
    assert newly_installed() >= set(needed.split())
    assert "python3-venv" not in newly_installed()


def test_emulating_arm64_gets_a_cross_compiler_and_qemu() -> None:
    needed = "g++-aarch64-linux-gnu qemu-user"
    make_machine(installed=f"libllvm19 {LIBRARIES}", offered=f"g++ {TOOLS} {needed}")
    assert install("arm64")[0] == 0
    assert newly_installed() >= set(needed.split())


def test_a_mac_gets_what_it_lacks_from_homebrew() -> None:
    make_machine(installed="cmake fmt", user=501)
    Path("bin/apt-get").unlink()
    add_program("brew", '[ "$1" = list ] && exec grep -qx "$3" installed; echo "$@" >> brew.log')
    status, message = install("build")
    assert status == 0
    assert "with Homebrew" in message
    formulae = "ninja nlohmann-json cli11 pcre2 utf8proc boost googletest llvm@19"
    assert Path("brew.log").read_text() == f"install {formulae}\n"


def test_a_release_that_is_too_old_is_refused() -> None:
    make_machine(offered=f"g++ libllvm11 {TOOLS} {LIBRARIES}", gcc=10)
    status, message = install("build")
    assert status == 1
    assert "needs Debian 12" in message
    assert "install" not in newly_installed()


def test_a_user_without_rights_is_told_what_to_ask_for() -> None:
    make_machine(user=1000)
    status, message = install("build")
    assert status == 1
    assert "root or sudo" in message
    assert not Path("apt.log").exists()


def test_another_system_is_told_what_it_needs_and_goes_on_once_it_has_it() -> None:
    make_machine()
    Path("bin/apt-get").unlink()
    status, message = install("build")
    assert status == 1
    assert "only on Debian and Ubuntu" in message

    add_program("c++", "echo 14")
    add_program("cmake")
    assert install("build")[0] == 0
