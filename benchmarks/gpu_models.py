"""Times imported models on the device gpu beside PyTorch on the same card, and prints a table.

Both sides get their inputs on the card, leave their result there, and are waited for.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

import sporadic
from torch_models import NUMBERS, TABLES, Dlrm, GraphNetwork

TABLE_ROWS = 100_000
REQUESTS = 8


class Workload(NamedTuple):
    model: nn.Module
    request: Callable[[], tuple[Tensor, ...]]
    dynamic_dims: tuple[int, ...]
    """For each input, the dim that may change."""


def dlrm(small: bool) -> Workload:
    batch = 4 if small else 1024
    return Workload(
        Dlrm(TABLE_ROWS),
        lambda: (torch.randn(batch, NUMBERS), torch.randint(TABLE_ROWS, (batch, TABLES))),
        (0, 0),
    )


def rmat_edges(scale: int) -> Tensor:
    """16 for each node, in random order, with the chances of Graph500."""
    chances = torch.tensor([0.57, 0.19, 0.19, 0.05])
    corners = torch.multinomial(chances, scale * 16 << scale, replacement=True).view(scale, -1)
    places = 1 << torch.arange(scale)[:, None]
    return torch.stack([(corners // 2 * places).sum(0), (corners % 2 * places).sum(0)])


def gat(small: bool) -> Workload:
    scale = 5 if small else 16
    model = GraphNetwork("gat")
    return Workload(model, lambda: (torch.randn(1 << scale, 64), rmat_edges(scale)), (0, 1))


class Bags(nn.Module):  # type: ignore[misc]
    def __init__(self, rows: int) -> None:
        super().__init__()
        self.bags = nn.EmbeddingBag(rows, 64, mode="mean")

    def forward(self, ids: Tensor, offsets: Tensor) -> Tensor:
        return self.bags(ids, offsets)


def bags(small: bool) -> Workload:
    rows, count = (64, 8) if small else (1 << 20, 16384)

    def request() -> tuple[Tensor, ...]:
        lengths = torch.randint(1, 41, (count,))
        return torch.randint(rows, (int(lengths.sum()),)), lengths.cumsum(0) - lengths

    return Workload(Bags(rows), request, (0, 0))


WORKLOADS = {"dlrm-1024": dlrm, "pyg-gat": gat, "embedding-bags": bags}


def median_milliseconds(call: Callable[..., object], requests: list[tuple[Tensor, ...]]) -> float:
    times = []
    for request in requests * 16:
        start = time.perf_counter()
        call(*request)
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times[len(times) // 2 :])


def peers(model: nn.Module) -> dict[str, Any]:
    return {
        "eager": model,
        "compiled": torch.compile(model),
        "compiled, with CUDA graphs": torch.compile(model, mode="reduce-overhead"),
    }


def measure(workload: Workload, device: str) -> str:
    model, is_real = workload.model.eval(), device.partition(":")[0] == "gpu"
    requests = [workload.request() for _ in range(REQUESTS)]
    shapes = tuple({dim: torch.export.Dim.DYNAMIC} for dim in workload.dynamic_dims)
    graph = sporadic.from_torch(torch.export.export(model, requests[0], dynamic_shapes=shapes))
    names = list(graph.inputs)
    session = sporadic.Session(graph, device, device_inputs=names, device_outputs=["output_0"])
    if is_real:
        model = model.cuda()
        requests = [tuple(x.cuda() for x in request) for request in requests]

    def ours(*request: Tensor) -> Any:
        return session.run(dict(zip(names, request, strict=True)))["output_0"]

    for request in requests * 4:  # The last rounds are replayed.
        result = (
            torch.from_dlpack(ours(*request)) if is_real else torch.tensor(ours(*request).numpy())
        )
        torch.testing.assert_close(result, model(*request), rtol=1e-4, atol=1e-4)
    if not is_real:
        return "agrees with PyTorch; not timed | |"

    def waited(peer: Any) -> Callable[..., object]:
        return lambda *request: (peer(*request), torch.cuda.current_stream().synchronize())

    own = median_milliseconds(ours, requests)
    times = {name: median_milliseconds(waited(p), requests) for name, p in peers(model).items()}
    all_times = "; ".join(f"{name} {ms:.4g}" for name, ms in times.items())
    return f"{own:.4g} | {all_times} | {min(times.values()) / own:.2f}x"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", help="on gpu-emulated the models are small, and only compared")
    parser.add_argument("rows", nargs="*", default=list(WORKLOADS), help=", ".join(WORKLOADS))
    arguments = parser.parse_args()
    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    print(f"PyTorch {torch.__version__}\n")
    print("| Workload | Sporadic ms | PyTorch ms | Ratio |\n| --- | --- | --- | --- |")
    for name in arguments.rows:
        try:
            workload = WORKLOADS[name](arguments.device.startswith("gpu-emulated"))
        except ModuleNotFoundError as missing:
            print(f"| {name} | not run: {missing.name} is not installed | | |", flush=True)
            continue
        print(f"| {name} | {measure(workload, arguments.device)} |", flush=True)


if __name__ == "__main__":
    main()
