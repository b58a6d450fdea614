"""The manual is true and complete."""

import re

from support.command import ROOT, lanewise

MANUAL = (ROOT / "docs" / "cli.md").read_text()


def test_each_command_prints_what_the_manual_shows() -> None:
    steps = re.findall(r"^\$ lanewise (.*)\n((?:[^$`].*\n)*)", MANUAL, re.M)
    assert steps
    for line, output in steps:
        assert lanewise(line) == output


def test_every_op_and_option_is_in_the_manual() -> None:
    ops = re.findall(r"^  (\w+)", re.split("(?i)\nops:", lanewise("run --help"))[1], re.M)
    assert "sort" in ops
    for op in ops:
        assert f"`{op}`" in MANUAL
        for flag in re.findall(r"--[a-z-]+", lanewise(f"run {op} --help")):
            assert flag in MANUAL
