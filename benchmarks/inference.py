"""Our models against onnxruntime running the same ones, on one thread, in interleaved rounds.

pip install -r benchmarks/requirements-inference.txt
python -m benchmarks.inference [--quick]
"""

import argparse
import statistics
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import onnxruntime
from onnx import ModelProto, TensorProto, compose, helper, numpy_helper
from skl2onnx import to_onnx
from sklearn.ensemble import GradientBoostingRegressor

from benchmarks.quality_planted import planted
from sinterwise.advisors.quality.fitting import train_advisors
from sinterwise.advisors.quality.stack import Stacks
from sinterwise.advisors.quality.stacking import Fitted
from sinterwise.advisors.tree_export import export_trees
from sinterwise.advisors.trees import Trees
from sinterwise.arrays import Floats

OPSETS = {"": 18, "ai.onnx.ml": 3}
PAPERS_GBDTS = (
    {"n_estimators": 150, "max_depth": 13, "min_samples_split": 80, "min_samples_leaf": 6},
    {"n_estimators": 460, "max_depth": 8, "min_samples_split": 90, "min_samples_leaf": 40},
)
"""For BTP and BTT, from Table 2 of the burn-through paper."""


class Contest(NamedTuple):
    name: str
    rows: Floats
    ours: Callable[[Floats], Floats]
    session: Any


class Graph:
    """Several estimators in one ONNX graph, so that onnxruntime too is called only once."""

    def __init__(self, width: int) -> None:
        self._width = width
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        self._nodes.append(helper.make_node(kind, names, [f"n{len(self._nodes)}"], **attributes))
        return f"n{len(self._nodes) - 1}"

    def _constant(self, value: Any) -> str:
        array, name = np.asarray(value), f"c{len(self._constants)}"
        array = array.astype(np.float32) if array.dtype.kind == "f" else array
        self._constants.append(numpy_helper.from_array(array, name))
        return name

    def estimator(self, estimator: Any, source: str) -> str:
        example = np.zeros((1, estimator.n_features_in_), np.float32)
        model: ModelProto = to_onnx(estimator, example, target_opset=OPSETS)
        graph = compose.add_prefix(model, f"e{len(self._nodes)}_").graph
        self._nodes += [helper.make_node("Identity", [source], [graph.input[0].name]), *graph.node]
        self._constants += graph.initializer
        return str(graph.output[0].name)

    def session(self, outputs: Sequence[str]) -> Any:
        output = self.op("Concat", *outputs, axis=1)
        graph = helper.make_graph(
            self._nodes,
            "models",
            [helper.make_tensor_value_info("rows", TensorProto.FLOAT, [None, self._width])],
            [helper.make_tensor_value_info(output, TensorProto.FLOAT, [None, len(outputs)])],
            self._constants,
        )
        opsets = [helper.make_opsetid(*opset) for opset in OPSETS.items()]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=9)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        return onnxruntime.InferenceSession(model.SerializeToString(), options)


def gbdts(training_rows: int) -> Contest:
    random = np.random.default_rng(0)
    rows = random.normal(size=(training_rows + 10_000, 20)).astype(np.float32).astype(np.float64)
    x = rows[:training_rows]
    y = (
        np.sin(x[:, 0])
        + x[:, 1] * x[:, 2]
        + 0.3 * x[:, 3:].sum(axis=1)
        + random.normal(size=len(x))
    )
    estimators = [
        GradientBoostingRegressor(**settings, max_features=4, random_state=0).fit(x, y)
        for settings in PAPERS_GBDTS
    ]
    trees, graph = Trees.join([export_trees(each, x) for each in estimators]), Graph(x.shape[1])
    session = graph.session([graph.estimator(each, "rows") for each in estimators])
    return Contest("Both GBDTs at the paper's size", rows[training_rows:], trees.predict, session)


def stacks(days: int) -> Contest:
    trained, _ = train_advisors(*planted(days), recipe="default", seed=0)
    fits = [each.fitted for each in trained if each.fitted]
    joined = Stacks.join([fitted.stack for fitted in fits])
    graph, scaler = Graph(joined.trees.width), joined.scaler
    fenced = graph.op("Min", graph.op("Max", "rows", scaler.low), scaler.high)
    scores = graph.op("Div", graph.op("Sub", fenced, scaler.centre), scaler.scale)
    outputs = [
        _stack(graph, fitted, graph.op("Slice", scores, [start], [stop], [1]))
        for fitted, start, stop in zip(fits, joined.starts, joined.starts[1:], strict=False)
    ]
    rows = np.random.default_rng(0).normal(size=(10_000, joined.trees.width)) * scaler.scale
    return Contest(
        "Three quality stacks",
        rows,
        lambda some: joined.answer(some)[0][:, :, -1],
        graph.session(outputs),
    )


def _stack(graph: Graph, fitted: Fitted, scores: str) -> str:
    """skl2onnx has no Nystroem, so the SVR is spelt out, with its matrices multiplied up front.
    The network and the plane are its own; only we also work out each input's effect."""
    _, forest, boosted, network, plane = fitted.estimators
    centres, by_stack = fitted.stack.by_input.centres, fitted.stack.by_stack
    gamma = by_stack.gamma[0]
    near = graph.op("Gemm", scores, 2 * gamma * centres, -gamma * (centres**2).sum(axis=0))
    size = graph.op("Mul", graph.op("ReduceSumSquare", scores, [1]), gamma)
    basis = graph.op("Exp", graph.op("Sub", near, size))
    svr = graph.op("Gemm", basis, by_stack.duals.T, by_stack.intercepts[0, :1])
    others = (graph.estimator(each, scores) for each in (forest, boosted, network, plane))
    blend = by_stack.blends[0, -1]
    return graph.op("Gemm", graph.op("Concat", svr, *others, axis=1), blend[:-1, None], blend[-1:])


def race(contest: Contest, count: int, rounds: int) -> str:
    """Each side is given its rows ready, in the precision that it works in."""
    batches = np.split(contest.rows, len(contest.rows) // count)[:500]
    feeds = [{"rows": batch.astype(np.float32)} for batch in batches]
    ours_s, theirs_s = [], []
    for _ in range(rounds):
        start = time.perf_counter()
        ours = [contest.ours(batch) for batch in batches]
        middle = time.perf_counter()
        theirs = [contest.session.run(None, feed)[0] for feed in feeds]
        ours_s.append((middle - start) / len(batches))
        theirs_s.append((time.perf_counter() - middle) / len(batches))
    # In single precision, a row can fall on the other side of a threshold.
    if np.isclose(np.vstack(ours), np.vstack(theirs), rtol=1e-3, atol=1e-4).mean() < 0.99:
        raise SystemExit(f"{contest.name}: the two engines give different answers")
    ratio = statistics.median(b / a for a, b in zip(ours_s, theirs_s, strict=True))
    times = " | ".join(f"{1e6 * statistics.median(each):,.1f}" for each in (ours_s, theirs_s))
    return f"| {contest.name} | {count:,} | {times} | {ratio:.1f}× |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    quick = parser.parse_args().quick
    print(f"| Models | Rows | Ours, µs | onnxruntime {onnxruntime.__version__}, µs | Ratio |")
    print("| --- " * 5 + "|")
    for contest in (stacks(20 if quick else 180), gbdts(2000 if quick else 15_000)):
        for count in (1, 10_000):
            print(race(contest, count, 5 if quick else 31), flush=True)


if __name__ == "__main__":
    main()
