"""Our server beside MLServer and an empty gRPC call: one client, in interleaved rounds.

    python -m venv PEER && PEER/bin/pip install -r benchmarks/requirements-serving.txt
    python -m benchmarks.serving --peer PEER/bin/python

Every call carries a new sample of the demo's strand. Samples a second apart are mostly answered in
mid-period; each of those a minute apart closes a period, so the strand learns from it too.
"""

import argparse
import pickle
import statistics
import sys
import tempfile
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import islice, repeat
from multiprocessing.pool import ThreadPool
from pathlib import Path
from unittest.mock import patch

import grpc
import numpy as np

from benchmarks.rules_peers import timed_input
from benchmarks.serving_rig import (
    copy_of,
    demo_folder,
    endless_samples,
    print_table,
    served,
    simulator,
)
from sinterwise.advisors.forecast import boosting
from sinterwise.advisors.quality import stacking
from sinterwise.decision.knowledge import rule_files
from sinterwise.decision.step import feed
from sinterwise.rules.engine import RuleFile
from sinterwise.rules.engine.runtime.timers import Timer
from sinterwise.v1 import sinter_pb2 as pb
from tests.server.processes import listening

IN_FLIGHT = 16
EMPTY, STANDALONE = "An empty grpcio call", "`Predict`, standalone"
PEER_PREDICT, PEER_ADVISE = (
    f"MLServer, scikit-learn and experta: {n}" for n in ("predict", "advise")
)
PEER_ONNX = f"MLServer, onnxruntime, no rules, {IN_FLIGHT} in flight"


@contextmanager
def recording(module, name, seen):
    """Note the arguments and the result of each call of `module.name`."""
    function = getattr(module, name)

    def record(*arguments, **options):
        result = function(*arguments, **options)
        seen.append(([dict(it) if isinstance(it, dict) else it for it in arguments], result))
        return result

    with patch.object(module, name, record):
        yield


def demo_and_peers_work(root):
    """The demo's folder; and for the peers, its estimators, and its runs of the rule files."""
    gbdts, stacks = [], []
    with (
        patch("sinterwise.workflows.demo._second_process", lambda: ThreadPool(1)),  # To record it.
        recording(boosting, "export_trees", gbdts),
        recording(stacking, "_export", stacks),
    ):
        demo = demo_folder(root)
    decider = demo.decider()
    trees = decider.models.forecaster.booster.trees
    row = np.random.default_rng(0).normal(size=(1, trees.width)).astype(np.float32)
    work = {
        # Models that were fitted only to be scored came first.
        "gbdts": [arguments[0] for arguments, _ in gbdts[-len(trees) :]],
        "learners": [
            learner
            for arguments, stack in stacks
            if any(
                one.stack and np.array_equal(one.stack.trees.value, stack.trees.value)
                for one in decider.models.quality.advisors
            )
            for learner in arguments[0]
        ],
        "row": row,
        "texts": demo.rule_texts(),
        "specs": rule_files(demo.strand),
    }
    assert len(work["gbdts"]) == len(trees)
    assert work["learners"]
    samples = simulator(1).run(minutes=1).samples
    for name, quality in (("Predict", False), ("Advise", True)):
        work[name] = []
        for i in range(50):
            with recording(RuleFile, "run", runs := []):
                feed(decider.resume(), samples.part(slice(i, i + 1)), decider, quality=quality)
            work[name].append([_for_experta(*arguments[:2], it) for arguments, it in runs])
    (root / "work.pickle").write_bytes(pickle.dumps(work))
    return demo


def _for_experta(file, values, outcome):
    timed = {timed_input(r): Timer.of(r).on in outcome.timers for r in file.rules if r.timing}
    return file.name, values | timed


def serve_nothing():
    server = grpc.server(ThreadPoolExecutor(8))
    methods = {"Call": grpc.unary_unary_rpc_method_handler(lambda request, _: request)}
    server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler("Empty", methods)])
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    print(f"gRPC: 127.0.0.1:{port}", flush=True)
    server.wait_for_termination()


def one_by_one(call, requests):
    """Each of these returns the seconds that each call took."""
    took = []
    for request in requests:
        started = time.perf_counter()
        call(request)
        took.append(time.perf_counter() - started)
    return took


def in_flight(call, requests):
    took, waiting = [], deque()
    for request in [*requests, *[None] * (IN_FLIGHT - 1)]:
        waiting.append(request and (time.perf_counter(), call.future(request)))
        if len(waiting) == IN_FLIGHT:
            started, future = waiting.popleft()
            future.result()
            took.append(time.perf_counter() - started)
    return took


def pipelined(call, requests):
    sent = deque()
    answers = call(sent.append(time.perf_counter()) or request for request in requests)
    return [time.perf_counter() - sent.popleft() for _ in answers]


def race(contestants, rounds):
    """For each, the medians over the rounds of p50 and p99 in µs, and of calls a second."""
    results = {name: [] for name in contestants}
    for _ in range(rounds + 1):
        for name, (way, call, source, count) in contestants.items():
            requests = list(islice(source, count))
            started = time.perf_counter()
            took = way(call, requests)
            rate = count / (time.perf_counter() - started)
            results[name].append((*np.percentile(took, (50, 99)) * 1e6, rate))
    # The first round only warms up.
    return {n: [*map(statistics.median, zip(*r[1:], strict=True))] for n, r in results.items()}


def contest(root, peer_python, rounds):
    demo = demo_and_peers_work(root)
    methods = {"Predict": 100, "Advise": 100, "StreamPredict": 400}
    folders = {(m, s): copy_of(demo, f"{m}{s}") for m in methods for s in (1, 60)}

    def requests(kind, interval_s, **fields):
        return (kind(samples=[sample], **fields) for sample in endless_samples(interval_s))

    with ExitStack() as stack:
        _, stub = stack.enter_context(served(demo, *folders.values()))
        _, empty = stack.enter_context(listening([sys.executable, "-m", __spec__.name, "--empty"]))
        _, peer = stack.enter_context(listening([peer_python, "-m", f"{__spec__.name}_peer", root]))
        grpc.channel_ready_future(peer).result(60)
        infer = peer.unary_unary("/inference.GRPCInferenceService/ModelInfer")
        alone = requests(pb.PredictRequest, 60, strand=demo.strand.name, standalone=True)
        contestants = {
            EMPTY: (one_by_one, empty.unary_unary("/Empty/Call"), repeat(b""), 100),
            STANDALONE: (one_by_one, stub.Predict, alone, 100),
            PEER_PREDICT: (one_by_one, infer, repeat((root / "Predict").read_bytes()), 15),
            PEER_ADVISE: (one_by_one, infer, repeat((root / "Advise").read_bytes()), 15),
            PEER_ONNX: (in_flight, infer, repeat((root / "Onnx").read_bytes()), 400),
        }
        for (method, interval_s), folder in folders.items():
            kind = pb.AdviseRequest if method == "Advise" else pb.PredictRequest
            contestants[_label(method, interval_s)] = (
                pipelined if method == "StreamPredict" else one_by_one,
                getattr(stub, method),
                requests(kind, interval_s, strand=folder.strand.name),
                methods[method],
            )
        return race(contestants, rounds)


def _label(method, interval_s):
    return f"`{method}`, journal on, samples {interval_s} s apart"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", default=sys.executable, help="the Python that has MLServer")
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--empty", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.empty:
        serve_nothing()
    with tempfile.TemporaryDirectory() as root:
        results = contest(Path(root), arguments.peer, 3 if arguments.quick else 30)
    rows = [(name, *(f"{value:,.0f}" for value in figures)) for name, figures in results.items()]
    print_table(("Call", "p50, µs", "p99, µs", "Calls a second"), rows)

    ratios = [
        (STANDALONE, f"{results[STANDALONE][0] / results[EMPTY][0]:.2f}× an empty call's p50")
    ]
    rivals = {"Predict": PEER_PREDICT, "Advise": PEER_ADVISE, "StreamPredict": PEER_ONNX}
    for method, rival in rivals.items():
        for name in (_label(method, 1), _label(method, 60)):
            ratios.append(
                (name, f"{results[name][2] / results[rival][2]:.1f}× the calls of MLServer")
            )
    print_table(("Ours", "Against its peer"), ratios)


if __name__ == "__main__":
    main()
