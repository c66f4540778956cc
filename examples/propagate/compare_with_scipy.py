"""Runs graph.json on an adjacency and a feature file, and checks the result against SciPy."""

import argparse
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse

HERE = Path(__file__).parent


def load(path: Path) -> Any:
    readers = {".mtx": scipy.io.mmread, ".npz": scipy.sparse.load_npz, ".npy": np.load}
    return scipy.sparse.csr_array(readers[path.suffix](path), dtype=np.float64)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("adjacency", type=Path)
    parser.add_argument("features", type=Path)
    parser.add_argument("--labels", type=Path, help="a class for each node (default: one group)")
    parser.add_argument("--program", type=Path, default=HERE / "../../build/bin/sporadic")
    options = parser.parse_args()

    adjacency, features = load(options.adjacency), load(options.features)
    labels = np.load(options.labels) if options.labels else np.zeros(adjacency.shape[0], np.int64)
    members = np.argsort(labels, kind="stable")
    with tempfile.TemporaryDirectory() as folder:
        np.save(f"{folder}/members.npy", members)
        np.save(f"{folder}/groups.npy", labels[members])
        files = {"adj": options.adjacency, "x": options.features}
        files |= {name: f"{folder}/{name}.npy" for name in ("members", "groups")}
        inputs = [f"--input={name}={path}" for name, path in files.items()]
        output = f"--output=pooled={folder}/pooled.npy"
        subprocess.run([options.program, "run", HERE / "graph.json", *inputs, output], check=True)
        pooled = np.load(f"{folder}/pooled.npy")

    weights = 1 / np.bincount(labels)[labels]
    mean = scipy.sparse.csr_array((weights, (labels, np.arange(labels.size))))
    expected = (mean @ adjacency @ adjacency @ features).toarray()
    np.testing.assert_allclose(pooled, expected, rtol=1e-4, atol=1e-5)
    print(f"SciPy agrees: the largest difference is {np.abs(pooled - expected).max():.2g}")


if __name__ == "__main__":
    main()
