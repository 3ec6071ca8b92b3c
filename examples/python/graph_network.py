"""Trains a two-layer graph convolutional network in PyTorch, on a GPU if there is one.

python3 examples/python/graph_network.py [NODES] [--budget SECONDS]

Each node of a made-up graph is in one of a few communities, and links mostly within it. Its own features say little
about which; those of its neighbours together say more. The network learns from the labels of a fifth of the nodes.
"""

import argparse
import time

import numpy
import scipy.sparse
import torch

import spmv_tune

COMMUNITIES = 4
FEATURES = 32
LINKS = 16
EPOCHS = 60


def mean_of_neighbours(nodes: int, rng: numpy.random.Generator) -> scipy.sparse.csr_array:
    """Node i is in the community i mod COMMUNITIES. A fifth of its links go anywhere."""
    rows = numpy.repeat(numpy.arange(nodes), LINKS)
    within = COMMUNITIES * rng.integers(nodes // COMMUNITIES, size=len(rows)) + rows % COMMUNITIES
    columns = numpy.where(rng.random(len(rows)) < 0.8, within, rng.integers(nodes, size=len(rows)))
    return scipy.sparse.csr_array((numpy.full(len(rows), 1 / LINKS, "float32"), (rows, columns)), (nodes, nodes))


class Network(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, graph: spmv_tune.Operator) -> None:
        super().__init__()
        self.graph = graph
        self.first, self.second = torch.nn.Linear(FEATURES, FEATURES), torch.nn.Linear(FEATURES, COMMUNITIES)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        hidden = torch.relu(self.graph @ self.first(features))
        return self.second(self.graph @ hidden)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("nodes", nargs="?", type=int, default=100_000)
parser.add_argument("--budget", type=float, default=5)
arguments = parser.parse_args()
device = "cuda" if torch.cuda.is_available() else "cpu"
a = mean_of_neighbours(arguments.nodes, numpy.random.default_rng(0))

start = time.perf_counter()
# The backward pass multiplies by the adjoint, so that gets a search too.
A = spmv_tune.tune(a, device=device, vectors=FEATURES, adjoint=True, budget=arguments.budget)
print(f"{A}, after {time.perf_counter() - start:.1f} s")

torch.manual_seed(0)
labels = torch.arange(arguments.nodes, device=device) % COMMUNITIES
features = torch.randn(arguments.nodes, FEATURES, device=device) + torch.nn.functional.one_hot(labels, FEATURES)
known = arguments.nodes // 5
network = Network(A).to(device)
optimizer = torch.optim.Adam(network.parameters(), lr=0.02)

start = time.perf_counter()
for _ in range(EPOCHS):
    optimizer.zero_grad()
    loss = torch.nn.functional.cross_entropy(network(features)[:known], labels[:known])
    loss.backward()
    optimizer.step()
with torch.no_grad():
    accuracy = (network(features).argmax(1) == labels)[known:].float().mean().item()
print(f"{EPOCHS} epochs in {time.perf_counter() - start:.2f} s; {accuracy:.1%} of the other nodes are labelled rightly")
if not accuracy > 0.9:
    raise SystemExit("it did not learn")
