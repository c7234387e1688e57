"""The engine and the prover against the small evaluator, on random rule sets.

SINTERWISE_RULE_CASES=100000 makes it the long run.
"""

import math
import os
from concurrent.futures import ThreadPoolExecutor
from random import Random

import pytest

from sinterwise.rules.engine.analysis.solving import Budget, Solver
from sinterwise.rules.engine.analysis.symbolic import Layer, Unknowns, term_of
from tests.rules.reference import SPEC, Evaluator, load_made, random_inputs, random_rules

CASES = int(os.environ.get("SINTERWISE_RULE_CASES", "800"))
CASES_A_RULE_SET = max(100, CASES // 100)


def as_callers_give_it(rng, inputs):
    """A missing value may be absent, None or NaN."""
    return {
        name: rng.choice((None, math.nan)) if value is None else value
        for name, value in inputs.items()
        if value is not None or rng.random() < 0.7
    }


def run_through(file, moments):
    timers, outcomes = {}, []
    for minute, values in moments:
        facts, fired, timers = file.run(values, timers, minute * 60_000)
        facts = {name: value if value == value else None for name, value in facts.items()}
        outcomes.append((facts, [rule.id for rule in fired]))
    return outcomes


@pytest.mark.parametrize("seed", range(CASES // CASES_A_RULE_SET))
def test_the_engine_agrees_cold_warm_from_threads_and_in_any_order(seed):
    rng = Random(seed)
    rules = random_rules(rng)
    evaluator, moments, expected = Evaluator(rules), [], []
    minute, inputs = 0, random_inputs(rng)
    for _ in range(CASES_A_RULE_SET):
        minute += rng.choice((1, 1, 2))
        inputs = inputs | dict(rng.sample(list(random_inputs(rng).items()), rng.randint(1, 5)))
        moments.append((minute, as_callers_give_it(rng, inputs)))
        expected.append(evaluator.run(inputs, minute))

    file = load_made(rules)["made"]
    cold = run_through(file, moments)
    assert [(facts, set(fired)) for facts, fired in cold] == expected
    misses = file.cache_counts()[1]
    assert run_through(file, moments) == cold
    assert file.cache_counts()[1] == misses

    shuffled = load_made(rng.sample(rules, len(rules)))["made"]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(run_through, [shuffled] * 4, [moments] * 4)) == [cold] * 4


@pytest.mark.parametrize("seed", range(CASES // CASES_A_RULE_SET // 2))
def test_the_provers_formulas_agree(seed):
    rng = Random(seed)
    rules = random_rules(rng, timed=False)
    file, unknowns = load_made(rules)["made"], Unknowns()
    layer, solver = Layer(file, unknowns, {}, steady=True), Solver(unknowns, Budget(600), ())
    for _ in range(10):
        # Only where floats are exact: the prover works with real numbers.
        inputs = random_inputs(rng) | {n: rng.choice((None, 0.0, 1.0, 2.0, -1.0)) for n in "abc"}
        facts, fired = Evaluator(rules).run(inputs, 0)
        given = [layer.term(it.name).same(term_of(inputs[it.name])) for it in SPEC.inputs]
        witness = solver.solution(*given)
        assert {rule.id for rule in file.rules if witness.meets(layer.fires(rule))} == fired
        for name, value in facts.items():
            if name != "size":
                assert witness.meets(layer.term(name).same(term_of(value)))
        assert witness.meets(layer.term("size").known) == (facts["size"] is not None)
