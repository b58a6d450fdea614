"""Builds programs outside the project, as its users do."""

import os
import re
import shutil
import subprocess
from pathlib import Path
from typing import Any

from support.command import BUILD, ROOT

CPP_EXAMPLE = ROOT / "examples" / "argmax.cpp"
C_EXAMPLE = ROOT / "examples" / "top_tokens.c"
STRICT_C = ["-std=c99", "-Wall", "-Wextra", "-Wpedantic", "-Werror"]


def succeed(*command: str | Path, **options: Any) -> str:
    result = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    output: str = result.stdout
    return output


def same_compiler() -> list[str]:
    cache = (BUILD / "CMakeCache.txt").read_text()
    return [f"-D{line}" for line in re.findall(r"^CMAKE_CXX_(?:COMPILER|FLAGS):.*", cache, re.M)]


def configure(folder: Path, source: Path, get_lanewise: str, *flags: str) -> Path:
    """A project in the language of `source`, whose program is `user`. Gives its build folder."""
    folder.mkdir(exist_ok=True)
    (folder / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.22)
        project(user LANGUAGES {"C" if source.suffix == ".c" else "CXX"})
        {get_lanewise}
        add_executable(user "{source}")
        target_link_libraries(user PRIVATE lanewise::lanewise)
    """)
    succeed("cmake", "-G", "Ninja", "-S", folder, "-B", folder / "build", *same_compiler(), *flags)
    return folder / "build"


def build_and_run(build: Path) -> str:
    succeed("cmake", "--build", build, "--parallel", str(os.cpu_count()))
    return succeed(build / "user")


def run_with_find_package(prefix: Path, source: Path) -> str:
    found = "find_package(lanewise 0.1 REQUIRED)"
    return build_and_run(configure(Path("user"), source, found, f"-DCMAKE_PREFIX_PATH={prefix}"))


def run_with_pkg_config(prefix: Path) -> str:
    folder = next(prefix.rglob("lanewise.pc")).parent
    paths = {"PKG_CONFIG_PATH": str(folder), "LD_LIBRARY_PATH": str(folder.parent)}
    flags = succeed("pkg-config", "--cflags", "--libs", "lanewise", env=os.environ | paths)
    succeed("cc", *STRICT_C, C_EXAMPLE, *flags.split(), "-o", "user")
    return succeed("./user", env=os.environ | paths)


def make_repository(folder: Path) -> str:
    """A git repository of the sources as they are now, on the branch main. Gives its URL."""
    junk = shutil.ignore_patterns("__pycache__")
    for name in ("cmake", "include", "python", "src"):
        shutil.copytree(ROOT / name, folder / name, ignore=junk)
    for name in ("CMakeLists.txt", "LICENSE", "README.md", "pyproject.toml"):
        shutil.copy(ROOT / name, folder)
    git = ["git", "-C", str(folder), "-c", "user.name=test", "-c", "user.email=test@localhost"]
    succeed(*git, "init", "--initial-branch=main")
    succeed(*git, "add", ".")
    succeed(*git, "commit", "--no-gpg-sign", "--message=Sources")
    return folder.as_uri()
