"""Runs the rows of whole models with llama.cpp, from random weights in the same formats."""

import statistics
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import gguf
import llama_cpp
import numpy as np
from rows import PeerTime, Row

# SmolLM2-135M
VOCABULARY, WIDTH, MLP_WIDTH, LAYERS, HEADS, KEY_HEADS = 49152, 576, 1536, 30, 9, 3
# As in src/suite/models/models.cpp.
TIMED_STEPS = 64
TIMED_RUNS = 7


def version() -> str:
    return f"from llama-cpp-python {llama_cpp.__version__}"


def write_model(path: Path, kind: gguf.GGMLQuantizationType) -> None:
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_vocab_size(VOCABULARY)
    writer.add_context_length(8192)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(MLP_WIDTH)
    writer.add_block_count(LAYERS)
    writer.add_head_count(HEADS)
    writer.add_head_count_kv(KEY_HEADS)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_tokenizer_model("none")
    random = np.random.default_rng(0)

    def add(name: str, rows: int, columns: int, kind: gguf.GGMLQuantizationType = kind) -> None:
        values = 0.02 * random.standard_normal((rows, columns), np.float32)
        writer.add_tensor(f"{name}.weight", gguf.quantize(values, kind), raw_dtype=kind)

    add("token_embd", VOCABULARY, WIDTH, gguf.GGMLQuantizationType.Q8_0)
    writer.add_tensor("output_norm.weight", np.ones(WIDTH, np.float32))
    key_rows = WIDTH // HEADS * KEY_HEADS
    rows = {"attn_q": WIDTH, "attn_k": key_rows, "attn_v": key_rows, "attn_output": WIDTH}
    for layer in range(LAYERS):
        for name in ("attn_norm", "ffn_norm"):
            writer.add_tensor(f"blk.{layer}.{name}.weight", np.ones(WIDTH, np.float32))
        for name, count in {**rows, "ffn_gate": MLP_WIDTH, "ffn_up": MLP_WIDTH}.items():
            add(f"blk.{layer}.{name}", count, WIDTH)
        add(f"blk.{layer}.ffn_down", WIDTH, MLP_WIDTH)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def seconds_of(row: Row, path: Path, threads: int, flash_attention: bool) -> float:
    """It calls the C API, and chooses no token, which Lanewise's time includes."""
    parameters = llama_cpp.llama_context_default_params()
    parameters.n_ctx = row.size + TIMED_STEPS
    parameters.n_threads = parameters.n_threads_batch = threads
    parameters.flash_attn_type = int(flash_attention)
    model = llama_cpp.llama_model_load_from_file(
        bytes(path), llama_cpp.llama_model_default_params()
    )
    context = llama_cpp.llama_init_from_model(model, parameters)
    random = np.random.default_rng(0)

    def read(count: int) -> float:
        tokens = (llama_cpp.llama_token * count)(*random.integers(VOCABULARY, size=count))
        start = time.perf_counter()
        if llama_cpp.llama_decode(context, llama_cpp.llama_batch_get_one(tokens, count)) != 0:
            raise RuntimeError("llama_decode failed")
        llama_cpp.llama_synchronize(context)
        return time.perf_counter() - start

    def run() -> float:
        llama_cpp.llama_memory_clear(llama_cpp.llama_get_memory(context), True)
        if row.op == "prefill":
            return read(row.size)
        read(row.size - TIMED_STEPS // 2)
        return statistics.mean(read(1) for _ in range(TIMED_STEPS))

    seconds = [run() for _ in range(TIMED_RUNS + 1)][1:]
    llama_cpp.llama_free(context)
    llama_cpp.llama_model_free(model)
    return statistics.median(seconds)


def times(row: Row, threads: int) -> list[PeerTime]:
    llama_cpp._logger.set_verbose(False)
    llama_cpp.llama_backend_init()
    with TemporaryDirectory() as folder:
        path = Path(folder) / "model.gguf"
        write_model(path, gguf.GGMLQuantizationType[str(row.detail("weights")).upper()])
        return [
            PeerTime("llama.cpp", name, seconds_of(row, path, threads, name == "flash attention"))
            for name in ("flash attention", "plain attention")
        ]
