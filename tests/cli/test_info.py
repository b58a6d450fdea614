"""`lanewise info`."""

import json
from pathlib import Path

import gguf
import numpy as np

from support.command import lanewise, refusal
from support.weight_files import Kind, random_blocks, write_gguf


def write_model() -> None:
    def add_keys(writer: gguf.GGUFWriter) -> None:
        writer.add_array("tokens", [f"word{i}" for i in range(1000)])
        writer.add_string("template", "one\ntwo\x1b[2J")

    blocks = (random_blocks(Kind.Q4_K, 8, 256), Kind.Q4_K)
    write_gguf("w.gguf", {"norm": np.ones(256, "f4"), "weight": blocks}, add_keys)


def test_the_tables_are_short_and_safe_to_print() -> None:
    write_model()
    lines = [line.split() for line in lanewise("info w.gguf").splitlines()]
    assert ["template", r'"one\ntwo\u001b[2J"'] in lines
    assert next(line for line in lines if line[:1] == ["tokens"])[-2:] == ["(1000", "items)"]
    assert ["weight", "q4_k", "[8,", "256]", "1.1", "KiB"] in lines
    assert ["all", "2", "2304", "2.1", "KiB"] in lines
    assert lines[-1] == ["gguf", "in", "1", "file"]


def test_json_has_everything() -> None:
    write_model()
    info = json.loads(lanewise("info . --json"))
    assert (info["format"], info["files"]) == ("gguf", ["./w.gguf"])
    assert info["metadata"]["tokens"][999] == "word999"
    assert info["tensors"][1] == {
        "name": "weight",
        "type": "q4_k",
        "shape": [8, 256],
        "bytes": 1152,
    }


def test_what_cannot_be_read_is_named() -> None:
    write_model()
    Path("w.gguf").write_bytes(Path("w.gguf").read_bytes()[:-100])
    assert "w.gguf: the file is cut short" in refusal("info w.gguf")
    assert "absent: No such file" in refusal("info absent")
    assert "only a regular file" in refusal("info /dev/stdin", input=b"GGUF")
    assert "FILE" in refusal("info", status=2)
