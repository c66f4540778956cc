"""PyTorch's compiler, with the weights frozen."""

from collections.abc import Iterator

import torch

from inputs import Exported
from peers import pytorch
from peers.form import Form


def start(threads: int) -> None:
    pytorch.start(threads)
    torch._inductor.config.freezing = True


def model(given: Exported) -> Iterator[Form]:
    torch.compiler.reset()  # Or it would compile the next batch size for any size.
    compiled = torch.compile(given.module)
    for request in given.requests[:2]:  # The second shows it the sizes that change.
        compiled(*map(torch.from_numpy, request))
    yield from pytorch.model(Exported(compiled, given.requests))


retrieval = graph_network = model
