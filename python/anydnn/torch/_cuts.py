"""Where to cut a backward pass, so that it frees saved tensors as it goes.

A partition holds all of its inputs until it ends, and takes all of its temporaries at once. So the
first ones are short, and each later one works in the memory that those have freed.
"""

import math

import torch
from torch.fx import Graph, Node

from ._sizes import hint_of

aten = torch.ops.aten

SHARES = 1 / 32, 1 / 8, 1 / 3  # of the saved bytes
FEWEST_BYTES = 2**26
# These read their operands from memory anyway, so a cut before one costs no fusion.
PRODUCTS = (
    aten.mm.default,
    aten.bmm.default,
    aten.convolution.default,
    aten.convolution_backward.default,
)


def _bytes(node: Node) -> int:
    x = node.meta.get("val")
    return math.prod(map(hint_of, x.shape)) * x.itemsize if isinstance(x, torch.Tensor) else 0


def find_cuts(graph: Graph) -> set[Node]:
    inputs = graph.find_nodes(op="placeholder")
    total = sum(map(_bytes, inputs))
    limits = [share * total for share in SHARES] if total >= FEWEST_BYTES else []
    unread = {node: len(node.users) for node in inputs}
    cuts, freed = set(), 0
    for node in graph.nodes:
        if limits and freed >= limits[0] and node.target in PRODUCTS:
            cuts.add(node)
            limits = [limit for limit in limits if limit > freed]
        for source in unread.keys() & node.all_input_nodes:
            unread[source] -= 1
            freed += 0 if unread[source] else _bytes(source)
    return cuts
