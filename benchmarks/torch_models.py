"""The PyTorch models of the benchmarks, written as their users would."""

import itertools
from collections.abc import Iterable

import torch
from torch import Tensor, nn

TABLES, NUMBERS, HISTORY, BEST = 26, 13, 50, 100


def layers(*widths: int) -> nn.Sequential:
    pairs = itertools.pairwise(widths)
    return nn.Sequential(*(part for pair in pairs for part in (nn.Linear(*pair), nn.ReLU())))


def head(*widths: int) -> nn.Sequential:
    return nn.Sequential(*layers(*widths), nn.Linear(widths[-1], 1))


def tables(rows: int, width: int, count: int = TABLES) -> nn.ModuleList:
    made = nn.ModuleList(nn.Embedding(rows, width) for _ in range(count))
    for table in made:
        nn.init.normal_(table.weight, std=0.1)
    return made


def look_up(each: Iterable[nn.Module], ids: Tensor) -> list[Tensor]:
    return [table(ids[:, k]) for k, table in enumerate(each)]


class DeepFm(nn.Module):  # type: ignore[misc]
    def __init__(self, rows: int) -> None:
        super().__init__()
        self.tables, self.singles = tables(rows, 16), tables(rows, 1)
        self.linear, self.deep = nn.Linear(NUMBERS, 1), head(TABLES * 16 + NUMBERS, 256, 128, 64)

    def forward(self, numbers: Tensor, ids: Tensor) -> Tensor:
        rows = torch.stack(look_up(self.tables, ids), 1)
        first = torch.cat(look_up(self.singles, ids), 1).sum(1, keepdim=True) + self.linear(numbers)
        second = 0.5 * (rows.sum(1).square() - rows.square().sum(1)).sum(1, keepdim=True)
        return torch.sigmoid(first + second + self.deep(torch.cat([rows.flatten(1), numbers], 1)))


class Dcn(nn.Module):  # type: ignore[misc]
    def __init__(self, rows: int) -> None:
        super().__init__()
        width = TABLES * 16 + NUMBERS
        self.tables, self.deep = tables(rows, 16), head(width, 256, 128)
        self.crosses = nn.ModuleList(nn.Linear(width, width) for _ in range(2))

    def forward(self, numbers: Tensor, ids: Tensor) -> Tensor:
        x = start = torch.cat([*look_up(self.tables, ids), numbers], 1)
        for cross in self.crosses:
            x = start * cross(x) + x
        return torch.sigmoid(self.deep(x))


class Interaction(nn.Module):  # type: ignore[misc]
    """DLRM without its tables."""

    def __init__(self) -> None:
        super().__init__()
        pairs = torch.tril_indices(TABLES + 1, TABLES + 1, -1)
        self.bottom, self.top = layers(NUMBERS, 256, 128, 32), head(32 + pairs.shape[1], 512, 256)
        self.register_buffer("first", pairs[0].clone())
        self.register_buffer("second", pairs[1].clone())

    def forward(self, numbers: Tensor, embedded: list[Tensor]) -> Tensor:
        x = self.bottom(numbers)
        rows = torch.stack([x, *embedded], 1)
        dots = torch.bmm(rows, rows.transpose(1, 2))[:, self.first, self.second]
        return torch.sigmoid(self.top(torch.cat([x, dots], 1)))


class Dlrm(nn.Module):  # type: ignore[misc]
    def __init__(self, rows: int) -> None:
        super().__init__()
        self.tables, self.interaction = tables(rows, 32), Interaction()

    def forward(self, numbers: Tensor, ids: Tensor) -> Tensor:
        return self.interaction(numbers, look_up(self.tables, ids))


class DlrmOfBags(nn.Module):  # type: ignore[misc]
    def __init__(self, rows: int) -> None:
        super().__init__()
        self.bags = nn.ModuleList(
            nn.EmbeddingBag.from_pretrained(table.weight, mode="sum") for table in tables(rows, 32)
        )
        self.interaction = Interaction()

    def forward(self, numbers: Tensor, offsets: Tensor, *ids: Tensor) -> Tensor:
        pooled = [bag(ids[k], offsets[k]) for k, bag in enumerate(self.bags)]
        return self.interaction(numbers, pooled)


class Bst(nn.Module):  # type: ignore[misc]
    """A behaviour sequence transformer. A history is padded with the id 0."""

    def __init__(self, rows: int) -> None:
        super().__init__()
        self.items, self.places = nn.Embedding(rows, 64), nn.Parameter(torch.randn(HISTORY, 64))
        self.block = nn.TransformerEncoderLayer(64, 4, 128, dropout=0, batch_first=True)
        self.top = head(128, 256, 128)

    def forward(self, history: Tensor, item: Tensor) -> Tensor:
        is_padding = history == 0
        x = self.block(self.items(history) + self.places, src_key_padding_mask=is_padding)
        interest = x.masked_fill(is_padding[..., None], 0).mean(1)
        return torch.sigmoid(self.top(torch.cat([interest, self.items(item)], 1)))


class Ranker(nn.Module):  # type: ignore[misc]
    """Of the tables, 20 are the user's and 6 the item's."""

    def __init__(self, rows: int) -> None:
        super().__init__()
        self.users, self.items = tables(rows, 16, 20), tables(rows, 16, 6)
        self.top = head(TABLES * 16 + NUMBERS, 256, 128, 64)

    def forward(self, numbers: Tensor, user: Tensor, items: Tensor) -> Tensor:
        count = items.shape[0]
        own = look_up(self.users, user.expand(count, -1))
        x = torch.cat([numbers.expand(count, -1), *own, *look_up(self.items, items)], 1)
        return torch.sigmoid(self.top(x))


class Retriever(nn.Module):  # type: ignore[misc]
    def __init__(self, items: int) -> None:
        super().__init__()
        self.register_buffer("items", torch.randn(items, 64))

    def forward(self, queries: Tensor) -> tuple[Tensor, ...]:
        return tuple(torch.topk(queries @ self.items.T, BEST))


class GraphNetwork(nn.Module):  # type: ignore[misc]
    def __init__(self, kind: str) -> None:
        # PyTorch Geometric 2.8 calls this as it is imported, and PyTorch 2.16 no longer has it.
        vars(torch.jit).setdefault("script", lambda definition: definition)
        from torch_geometric.nn import GATConv, GCNConv, SAGEConv

        super().__init__()
        layer = {"gcn": GCNConv, "sage": SAGEConv, "gat": GATConv}[kind]
        self.first = GATConv(64, 16, heads=4) if kind == "gat" else layer(64, 64)
        self.second = layer(64, 64)

    def forward(self, x: Tensor, edges: Tensor) -> Tensor:
        return self.second(self.first(x, edges).relu(), edges)
