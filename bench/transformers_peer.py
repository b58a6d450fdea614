"""Reads a prompt with transformers: compiled, with SDPA, as a CUDA graph, for the last logits."""

import torch
import transformers
from rows import PeerTime, Row
from timing import call_seconds
from torch_peer import graph_batch

LLAMA_1B = {
    "vocab_size": 128256,
    "hidden_size": 2048,
    "intermediate_size": 8192,
    "num_hidden_layers": 16,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "max_position_embeddings": 131072,
    "tie_word_embeddings": True,
}


def version() -> str:
    return str(transformers.__version__)


def seconds_of(row: Row, device: str, attention: str) -> float:
    with torch.device(device):
        model = transformers.AutoModelForCausalLM.from_config(
            transformers.LlamaConfig(**LLAMA_1B),
            dtype=torch.bfloat16,
            attn_implementation=attention,
        ).eval()
        ids = torch.randint(LLAMA_1B["vocab_size"], (1, row.size))
    compiled = torch.compile(model)

    def read_prompt() -> object:
        # Without a cache it has less to do than Lanewise.
        return compiled(input_ids=ids, logits_to_keep=1, use_cache=False)

    with torch.no_grad():
        read_prompt()
        return call_seconds([read_prompt], row.timing, graph_batch)


def times(row: Row, device: str) -> list[PeerTime]:
    if row.op != "prefill" or row.detail("model") != "llama-3.2-1b":
        return []
    # Compiled, "sdpa" has a mask, which rules out the causal kernels. Renamed, it has none.
    transformers.AttentionInterface.register("maskless", transformers.AttentionInterface()["sdpa"])
    return [
        PeerTime("transformers", attention, seconds_of(row, device, attention))
        for attention in ("sdpa", "maskless")
    ]
