"""Under torchrun: ranks that train on different data keep equal weights, and eager mode's."""

import copy

import torch

# Imported any later, it would keep the process group alive as a default argument. Gloo's threads
# would then outlive the interpreter, and now and then abort the process as it exits.
import torch.distributed.nn
from torch import distributed, nn
from torch.nn.parallel import DistributedDataParallel


def train(network, is_compiled):
    # Small buckets make Dynamo cut the graph, as it does for a large model.
    parallel = DistributedDataParallel(network, bucket_cap_mb=1)
    if is_compiled:
        parallel = torch.compile(parallel, backend="anydnn", options={"fallback": False})
    optimizer = torch.optim.SGD(network.parameters(), lr=0.1)
    torch.manual_seed(distributed.get_rank())
    for _ in range(3):
        optimizer.zero_grad()
        parallel(torch.randn(4, 8)).square().mean().backward()
        optimizer.step()
    return nn.utils.parameters_to_vector(network.parameters()).detach()


def main():
    distributed.init_process_group("gloo")
    network = nn.Sequential(nn.Linear(8, 600), nn.GELU(), nn.Linear(600, 600), nn.Linear(600, 2))
    expected = train(copy.deepcopy(network), False)
    found = train(network, True)
    torch.testing.assert_close(found, expected)
    of_ranks = [torch.empty_like(found) for _ in range(distributed.get_world_size())]
    distributed.all_gather(of_ranks, found)
    assert len(of_ranks) > 1 and all(found.equal(other) for other in of_ranks)
    distributed.destroy_process_group()


if __name__ == "__main__":
    main()
