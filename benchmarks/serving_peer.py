"""MLServer with the demo's models, for `benchmarks.serving`, which runs it in its own environment.

It has the easier job. Its inputs come screened, measured and turned into features, it stores
nothing, and it answers with bare numbers. It runs without worker processes, which is its fastest.
"""

import pickle
import socket
import sys
from itertools import cycle
from pathlib import Path

import numpy as np
import onnxruntime
import uvloop
from mlserver import MLModel, MLServer, ModelSettings, Settings
from mlserver.codecs import NumpyCodec
from mlserver.grpc.converters import ModelInferRequestConverter
from mlserver.types import InferenceRequest, InferenceResponse
from onnx import TensorProto, helper

import sinterwise

# Only the rule parser is needed from sinterwise, which cannot be installed beside MLServer.
sinterwise.__path__.append(str(Path(__file__).parents[1]))

from benchmarks.rules_peers import experta_engine  # noqa: E402
from sinterwise.rules.engine import load  # noqa: E402

FOLDER = Path(sys.argv[1])
WORK = pickle.loads((FOLDER / "work.pickle").read_bytes())
NODE_FIELDS = "treeids", "nodeids", "modes", "featureids", "values", "truenodeids", "falsenodeids"
LEAF_FIELDS = "treeids", "nodeids", "ids", "weights"


def boosted(row):
    return np.hstack([gbdt.predict(row[:, : gbdt.n_features_in_]) for gbdt in WORK["gbdts"]])


class Peer(MLModel):
    async def predict(self, payload):
        answers = np.hstack(self.answer(NumpyCodec.decode_input(payload.inputs[0])))
        output = NumpyCodec.encode_output("answers", answers)
        return InferenceResponse(model_name=self.name, outputs=[output])


class Predict(Peer):
    """The GBDTs in scikit-learn, and the runs of the rule files that our `Predict` made."""

    async def load(self):
        rules, runs = load(WORK["texts"], WORK["specs"]), WORK[self.name]
        names = {name for decision in runs for name, _ in decision}
        self.engines = {name: experta_engine(rules[name], frozenset()) for name in names}
        self.runs = cycle(runs)
        return True

    def answer(self, row):
        for name, values in next(self.runs):
            self.engines[name](values)
        return [boosted(row)]


class Advise(Predict):
    def answer(self, row):
        learners = (one.predict(row[:, : one.n_features_in_]) for one in WORK["learners"])
        return [*super().answer(row), *learners]


class Onnx(Peer):
    """All of the GBDTs as one operator, so that onnxruntime is called once."""

    async def load(self):
        gbdts, nodes, leaves = WORK["gbdts"], [], []
        trees = [(i, stage[0]) for i, gbdt in enumerate(gbdts) for stage in gbdt._predictors]
        for number, (output, tree) in enumerate(trees):
            for place, node in enumerate(tree.nodes):
                test = node[["feature_idx", "num_threshold", "left", "right"]].tolist()
                nodes.append((number, place, "LEAF" if node["is_leaf"] else "BRANCH_LEQ", *test))
                if node["is_leaf"]:
                    leaves.append((number, place, output, float(node["value"])))
        operator = helper.make_node(
            "TreeEnsembleRegressor",
            ["x"],
            ["y"],
            domain="ai.onnx.ml",
            n_targets=len(gbdts),
            base_values=[gbdt._baseline_prediction.item() for gbdt in gbdts],
            **{f"nodes_{name}": [it[i] for it in nodes] for i, name in enumerate(NODE_FIELDS)},
            **{f"target_{name}": [it[i] for it in leaves] for i, name in enumerate(LEAF_FIELDS)},
        )
        x, y = ([helper.make_tensor_value_info(n, TensorProto.FLOAT, [1, None])] for n in "xy")
        opsets = [helper.make_opsetid("", 18), helper.make_opsetid("ai.onnx.ml", 3)]
        graph = helper.make_graph([operator], "gbdts", x, y)
        model = helper.make_model(graph, opset_imports=opsets, ir_version=9)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(model.SerializeToString(), options)
        np.testing.assert_allclose(self.answer(WORK["row"])[0][0], boosted(WORK["row"]), atol=1e-4)
        return True

    def answer(self, row):
        return self.session.run(None, {"x": row})


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


async def serve():
    settings = Settings(
        host="127.0.0.1",
        grpc_port=free_port(),
        http_port=free_port(),
        metrics_endpoint=None,
        parallel_workers=0,
        debug=False,
    )
    server = MLServer(settings)
    for kind in (Predict, Advise, Onnx):
        await server._model_registry.load(ModelSettings(name=kind.__name__, implementation=kind))
        request = InferenceRequest(inputs=[NumpyCodec.encode_input("row", WORK["row"])])
        message = ModelInferRequestConverter.from_types(request, kind.__name__, use_raw=True)
        (FOLDER / kind.__name__).write_bytes(message.SerializeToString())
    print(f"gRPC: 127.0.0.1:{settings.grpc_port}", flush=True)
    await server.start()


if __name__ == "__main__":
    uvloop.run(serve())
