"""Ranks fill shards of one random stream, and agree on its top k with a single process.

Run it with `torchrun --standalone --nproc-per-node 2 distributed_topk.py [gloo|nccl]`. It takes
NCCL by default if each rank has a GPU. With gloo, the ranks compute on a GPU if there is any.
"""

import os
import sys

import torch
import torch.distributed as dist

import lanewise as lw

SIZE, K, SEED = 1_000_003, 50, 7


def top_of_shard(start: int, stop: int) -> tuple[torch.Tensor, torch.Tensor]:
    # bf16 has so few values that there are ties, which the lowest index must win.
    shard = lw.normal(seed=SEED, offset=start, out=torch.empty(stop - start, dtype=torch.bfloat16))
    values, indices = lw.topk(shard, K)
    return values, indices + start


def from_all_ranks(mine: torch.Tensor) -> torch.Tensor:
    parts = [torch.empty_like(mine) for _ in range(dist.get_world_size())]
    dist.all_gather(parts, mine)
    return lw.concat(parts)


def global_top() -> tuple[torch.Tensor, torch.Tensor]:
    rank, ranks = dist.get_rank(), dist.get_world_size()
    values, indices = top_of_shard(SIZE * rank // ranks, SIZE * (rank + 1) // ranks)
    # Equal values stand in the order of their indices, within a rank's list and across the lists.
    values, places = lw.topk(from_all_ranks(values), K)
    return values, lw.take_along_axis(from_all_ranks(indices), places)


def main() -> None:
    gpus = torch.cuda.device_count()
    if gpus > 0:
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]) % gpus)
        torch.set_default_device("cuda")
    usual = "nccl" if gpus >= int(os.environ["LOCAL_WORLD_SIZE"]) else "gloo"
    dist.init_process_group(sys.argv[1] if len(sys.argv) > 1 else usual)
    values, indices = global_top()
    alone_values, alone_indices = top_of_shard(0, SIZE)
    assert torch.equal(values.view(torch.int16), alone_values.view(torch.int16))
    assert torch.equal(indices, alone_indices)
    print(f"rank {dist.get_rank()} agrees: element {indices[0]} is {values[0]}\n", end="")
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
