"""Another CMake project can use the installed library."""

import re
import subprocess
from pathlib import Path

from support.command import BUILD, ROOT

PROJECT = f"""
cmake_minimum_required(VERSION 3.22)
project(user LANGUAGES CXX)
find_package(lanewise 0.1 REQUIRED)
add_executable(user "{ROOT}/examples/argmax.cpp")
target_link_libraries(user PRIVATE lanewise::lanewise)
"""


def succeed(*command: str | Path) -> str:
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_an_example_builds_against_the_installed_package() -> None:
    prefix = Path("prefix").resolve()
    succeed("cmake", "--install", BUILD, "--prefix", prefix)
    assert succeed(prefix / "bin" / "lanewise", "--version").startswith("lanewise")

    cache = (BUILD / "CMakeCache.txt").read_text()
    same_compiler = [
        f"-D{line}" for line in re.findall(r"^CMAKE_CXX_(?:COMPILER|FLAGS):.*", cache, re.M)
    ]
    Path("CMakeLists.txt").write_text(PROJECT)
    succeed("cmake", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}", *same_compiler)
    succeed("cmake", "--build", "build")
    assert "token 3" in succeed("build/user")
