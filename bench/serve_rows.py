#!/usr/bin/env python3
"""Times the rows `http` and `json`, with Llama 3.2 1B's shapes and random bf16 weights.

`http` is the server's output rate under streaming clients, over that of an `Engine` that gets the
same prompts at once. `json` is the server's rate under a JSON schema, over its rate without one.
Exit status: 0 if both bars are met, and 1 otherwise.
"""

import argparse
import json
import multiprocessing
import random
import shutil
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from random_llama import LLAMA_3_2_1B, write_model
from serve_load import Load, add_sizes, load_of, measure, positive
from serve_process import add_server_options, running_server

import lanewise as lw

BARS = {"http": 0.95, "json": 0.9}
TOKENIZER_FILES = ["tokenizer.json", "tokenizer_config.json", "chat_template.jinja"]
WARM_UP_TOKENS = 32


class Rate(NamedTuple):
    tokens_per_second: float
    prompt_tokens: int
    is_whole: bool  # Whether every reply had all its tokens.


def schema_of(reply_tokens: int) -> object:
    """Records of every kind of value, and more of them than a reply has room for."""

    def record(**fields: object) -> object:
        shape = {"properties": fields, "required": [*fields], "additionalProperties": False}
        return {"type": "object", **shape}

    order = record(
        id={"type": "integer", "minimum": 1, "maximum": 99999},
        customer={"type": "string", "maxLength": 24},
        status={"enum": ["open", "paid", "shipped", "returned"]},
        is_gift={"type": "boolean"},
        address=record(
            city={"type": "string", "maxLength": 16},
            postcode={"type": "string", "pattern": "^[0-9]{5}$"},
        ),
        tags={"type": "array", "items": {"type": "string", "maxLength": 8}, "maxItems": 3},
    )
    return record(orders={"type": "array", "items": order, "minItems": reply_tokens // 8 + 1})


def copy_tokenizer(source: str, folder: Path) -> None:
    if not Path(source).is_dir():
        from huggingface_hub import snapshot_download

        source = snapshot_download(source, allow_patterns=TOKENIZER_FILES)
    for name in TOKENIZER_FILES:
        if Path(source, name).exists():
            shutil.copyfile(Path(source, name), folder / name)


def fill_vocabulary(folder: Path, size: int) -> None:
    """Makes up tokens from two others each, up to `size`.

    A token without text would cost no event, and no work in a grammar's mask.
    """
    described = json.loads((folder / "tokenizer.json").read_bytes())
    vocabulary = described["model"]["vocab"]
    added = {each["content"]: each["id"] for each in described["added_tokens"]}
    parts = [text for text in vocabulary if text not in added and len(text) <= 5]
    vocabulary |= added
    draw = random.Random(0)
    while len(vocabulary) < size:
        vocabulary.setdefault("".join(draw.choices(parts, k=2)), len(vocabulary))
    (folder / "tokenizer.json").write_text(json.dumps(described))


def warm_up_of(load: Load) -> Load:
    """Its prompts differ, so that the timed ones are not in the cache."""
    return replace(load, requests=load.clients, reply_tokens=WARM_UP_TOKENS, seed=load.seed + 1)


def write_folder(folder: Path, arguments: argparse.Namespace) -> None:
    config = dict(LLAMA_3_2_1B, num_hidden_layers=arguments.layers)
    config |= {"hidden_size": arguments.width, "intermediate_size": 4 * arguments.width}
    copy_tokenizer(arguments.tokenizer, folder)
    fill_vocabulary(folder, LLAMA_3_2_1B["vocab_size"])
    config["vocab_size"] = len(lw.Tokenizer(folder))
    write_model(folder, config, arguments.device)


def time_engine(folder: Path, device: str, load: Load) -> Rate:
    with lw.Engine(lw.Model(folder, device=device), max_sequences=load.clients) as engine:
        for run in (warm_up_of(load), load):
            chats, limit = run.chats(), run.reply_tokens
            start = time.monotonic()
            requests = [
                engine.submit(chat, max_tokens=limit, temperature=1, seed=i, stop_tokens=[])
                for i, chat in enumerate(chats)
            ]
            tokens = sum(len(each.completions(load.timeout)[0].tokens) for each in requests)
            seconds = time.monotonic() - start
    prompt_tokens = sum(each.prompt_tokens for each in requests)
    print(f"  output tokens/s {tokens / seconds:.1f}")
    print(f"  tokens          {prompt_tokens} in, {tokens} out, in {seconds:.2f} s", flush=True)
    return Rate(tokens / seconds, prompt_tokens, tokens == load.requests * load.reply_tokens)


def time_server(url: str, load: Load) -> Rate:
    warm_up = measure(f"{url}/v1", replace(warm_up_of(load), timeout=load.timeout / 2))
    print(f"  warm-up         {warm_up.seconds:.2f} s, {warm_up.failures.total()} failures")
    print(report := measure(f"{url}/v1", load), flush=True)
    is_whole = report.output_tokens == load.requests * load.reply_tokens
    return Rate(report.output_tokens / report.seconds, report.prompt_tokens, is_whole)


def print_row(name: str, ours: Rate, reference: Rate) -> bool:
    ratio = ours.tokens_per_second / reference.tokens_per_second
    is_fair = ours.is_whole and reference.is_whole and ours.prompt_tokens == reference.prompt_tokens
    verdict = ("met" if ratio >= BARS[name] else "missed") if is_fair else "void: the work differed"
    print(f"Row {name}: {ratio:.3f}, bar {BARS[name]}, {verdict}", flush=True)
    return verdict == "met"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--tokenizer", required=True, help="a folder or hub name with a BPE and a chat template"
    )
    add_server_options(parser, device="cuda")
    add_sizes(parser, clients=256, reply_tokens=512)
    parser.add_argument("--layers", type=positive, default=16, help="fewer make a smaller model")
    parser.add_argument("--width", type=int, default=2048, choices=[1024, 2048], help="hidden size")
    parser.add_argument(
        "--folder", type=Path, help="with room for 3 GB; by default a temporary one"
    )
    parser.add_argument("--timeout", type=positive, default=20, help="seconds for each timed run")
    arguments = parser.parse_args()
    if not shutil.which(arguments.lanewise):
        parser.error(f"there is no command {arguments.lanewise}")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    load, start = load_of(arguments), time.monotonic()

    def announce(stage: str) -> None:
        print(f"[{time.monotonic() - start:5.1f} s] {stage}", flush=True)

    with tempfile.TemporaryDirectory(dir=arguments.folder) as name:
        # The end of this child frees the device's memory for the server.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as child:
            announce("Writing the model")
            child.submit(write_folder, Path(name), arguments).result()
            announce("The engine alone")
            engine = child.submit(time_engine, Path(name), arguments.device, load).result()
        announce("Starting the server")
        with running_server(arguments, name, "--max-sequences", str(load.clients)) as server:
            announce("The server")
            free = time_server(server.url, load)
            is_met = print_row("http", free, engine)
            announce("The server under a schema")
            constrained = replace(load, schema=schema_of(load.reply_tokens), seed=load.seed + 2)
            is_met &= print_row("json", time_server(server.url, constrained), free)
    announce("Done")
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
