"""Steps of the two examples that train. The graphs are those that their programs save."""

import json
import string
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import scipy.io
from scipy.sparse import coo_array, csr_array, diags_array

import sporadic
from inputs import GcnTraining, Inputs, SkipGrams, Word2vecTraining, as_float32_csr, seeded, zipf
from peers.form import Task
from workloads.workload import Model, Workload

# The package is build/python/sporadic.
PROGRAMS = Path(sporadic.__file__).parents[2] / "bin"
COMPARED_STEPS = 20
RECORDED_BATCHES = 100


def save_graph(example: str, data: Path, folder: Path) -> Path:
    path = folder / "graph.json"
    if subprocess.run([PROGRAMS / example, data, "--save", path]).returncode != 0:
        sys.exit(f"the example {example} cannot use {data}")
    return path


def write_citations(inputs: Inputs, folder: Path) -> Path:
    """Random data with the sizes of Cora."""
    rng, nodes = seeded(), inputs.grown(2708)

    def ones(columns: int, each: float) -> csr_array:
        rows = np.arange(round(each * nodes)) % nodes
        at = rows, rng.integers(columns, size=len(rows))
        return as_float32_csr(coo_array((np.ones(len(rows)), at), shape=(nodes, columns))).sign()

    cites = ones(nodes, 1.95)
    scipy.io.mmwrite(folder / "adjacency.mtx", cites.maximum(cites.T))
    scipy.io.mmwrite(folder / "features.mtx", ones(1433, 18.3))
    np.save(folder / "labels.npy", 6 - np.arange(nodes) % 7)
    for split in "train", "val", "test":
        np.save(folder / f"{split}.npy", np.arange(inputs.grown(140)))
    return folder


def gcn_epoch(inputs: Inputs) -> Workload:
    with tempfile.TemporaryDirectory() as scratch:
        data = inputs.cora or write_citations(inputs, Path(scratch))
        graph = sporadic.load(save_graph("gcn", data, Path(scratch)))
        edges, words = (
            csr_array(scipy.io.mmread(data / f"{x}.mtx")) for x in ("adjacency", "features")
        )
        labels, nodes = (np.load(data / f"{x}.npy").astype(np.int64) for x in ("labels", "train"))

    edges = edges + diags_array((edges.diagonal() == 0) * 1.0)
    scale = diags_array(edges.sum(axis=1) ** -0.5)
    session = sporadic.Session(graph)
    start = GcnTraining(
        adjacency=as_float32_csr(scale @ edges @ scale),
        features=as_float32_csr(words / words.sum(axis=1)[:, None]),
        nodes=nodes,
        labels=labels[nodes],
        weights=[session.state()[name] for name in ("w1", "w2")],
        compared=COMPARED_STEPS,
    )
    plain = {"nodes": nodes, "dropout": np.array(0, np.float32)}
    return Workload(
        Model(graph, plain | {"dropout": np.array(start.dropout, np.float32)}),
        ["losses"],
        Task("gcn_epoch", start),
        edges.nnz + words.nnz,
        results={"losses": np.array([session.run(plain)["loss"] for _ in range(start.compared)])},
    )


def write_text(inputs: Inputs, folder: Path) -> Path:
    """Words by Zipf's law, with about the sizes of Tiny Shakespeare."""
    letters = str.maketrans(string.digits, string.ascii_lowercase[:10])
    numbers = zipf(seeded(), inputs.grown(208_000), inputs.grown(11_500))
    (folder / "text.txt").write_text(" ".join(map(str, numbers)).translate(letters))
    return folder / "text.txt"


def with_outputs(path: Path, **outputs: str) -> sporadic.Graph:
    document = json.loads(path.read_text())
    document["outputs"] |= outputs
    path.write_text(json.dumps(document))
    return sporadic.load(path)


def word2vec_step(inputs: Inputs) -> Workload:
    with tempfile.TemporaryDirectory() as scratch:
        data = inputs.text or write_text(inputs, Path(scratch))
        path = save_graph("word2vec", data, Path(scratch))
        graph = sporadic.load(path)
        session = sporadic.Session(
            with_outputs(path, counts="counts", words="pairs.tokens", candidates="candidates")
        )

    tables = [session.state()[name] for name in ("vectors", "contexts")]
    steps = [session.run() for _ in range(RECORDED_BATCHES)]
    batches = [SkipGrams(step["words"][:, None], step["candidates"]) for step in steps]
    noise = np.cumsum(steps[0]["counts"] ** 0.75)
    return Workload(
        Model(graph, {}),
        ["losses"],
        Task("word2vec_step", Word2vecTraining(tables, noise / noise[-1], batches, COMPARED_STEPS)),
        batches[0].candidates.size,
        results={"losses": np.array([step["loss"] for step in steps[:COMPARED_STEPS]])},
    )
