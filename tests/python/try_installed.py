"""The trial of an installed package, which scripts/wheel runs in clean environments.

Usage: try_installed.py FOLDER_WITH_PYTORCH [--self-contained]
With --self-contained, it may load no library from the system but those that every Linux has.
"""

import json
import os
import pickle
import re
import subprocess
import sys
import tempfile
import urllib.request
from pathlib import Path

import numpy as np

PROGRAM = Path(sys.prefix, "bin", "sporadic")
EXPORT = """
import torch

model = torch.nn.Linear(2, 1)
model.load_state_dict({"weight": torch.tensor([[1.0, 10.0]]), "bias": torch.tensor([0.5])})
shapes = [{0: torch.export.Dim.DYNAMIC}]
program = torch.export.export(model, (torch.rand(4, 2),), dynamic_shapes=shapes)
torch.export.save(program, "model.pt2")
"""


def loaded_libraries(process="self"):
    return set(re.findall(r"/\S+\.so(?:\.\S+)?$", Path(f"/proc/{process}/maps").read_text(), re.M))


def check_libraries(paths):
    if "--self-contained" not in sys.argv:
        return
    everywhere = re.compile(r"/(ld-linux[^/]*|lib(c|dl|gcc_s|m|pthread|rt|stdc\+\+|z))\.so")
    own = (str(Path(sys.prefix).resolve()), str(Path(sys.base_prefix).resolve() / "lib/python"))
    foreign = [path for path in paths if not path.startswith(own) and not everywhere.search(path)]
    assert not foreign, foreign


def try_package():
    before = loaded_libraries()
    import sporadic
    from sporadic import ops

    package = Path(sporadic.__file__).parent
    assert package.is_relative_to(sys.prefix), package
    assert all((package / name).is_file() for name in ("py.typed", "_core.pyi", "ops.pyi"))

    graph = sporadic.Graph()
    ids = ops.StringToHashBucketFast(graph.input("words", "string", [None]), num_buckets=100)
    table = graph.constant(np.ones((100, 8), np.float32))
    pooled = ops.SparseSegmentSum(table, ids, [0, 0, 1])
    graph.output("scores", ops.MatMul(pooled, graph.variable("w", np.ones((8, 1), np.float32))))
    session = sporadic.Session(pickle.loads(pickle.dumps(graph)))
    with tempfile.TemporaryDirectory() as folder:
        session.save_state(Path(folder, "state.npz"))
        session.load_state(Path(folder, "state.npz"))
    assert session.run({"words": ["a", "b", "c"]})["scores"].tolist() == [[16], [8]]
    assert ops.RegexFullMatch(["ab", "c"], pattern="a.").tolist() == [True, False]
    check_libraries(loaded_libraries() - before)


def try_import():
    with_pytorch = os.environ | {"PYTHONPATH": sys.argv[1]}
    for step in ["-c", EXPORT], ["-m", "sporadic.import_torch", "model.pt2", "model.sporadic"]:
        subprocess.run([sys.executable, *step], env=with_pytorch, check=True)


def try_score():
    Path("rows.csv").write_text("input_0,input_1\n1,2\n3,4\n")
    subprocess.run([PROGRAM, "score", "model.sporadic", "rows.csv", "-o", "scores.csv"], check=True)
    assert np.loadtxt("scores.csv", skiprows=1).tolist() == [21.5, 43.5]


def try_serve():
    command = [PROGRAM, "serve", "model.sporadic", "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            events = {}
            while not {"listening", "loaded"} <= events.keys():
                line = json.loads(server.stderr.readline())
                events[line["event"]] = line
            url = events["listening"]["url"] + "/v1/models/model:predict"
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            with direct.open(url, b'{"instances": [[1, 2]]}', timeout=30) as answer:
                assert json.load(answer) == {"predictions": [[21.5]]}
            check_libraries(loaded_libraries(server.pid))
        finally:
            server.terminate()
            server.communicate()
    assert server.returncode == 0


def main():
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        try_package()
        try_import()
        try_score()
        try_serve()
        subprocess.run([PROGRAM, "conform", "--op", "RegexFullMatch", "--rounds", "0"], check=True)
    print(f"sporadic imports, scores and serves in {Path(sys.prefix).name}")


if __name__ == "__main__":
    main()
