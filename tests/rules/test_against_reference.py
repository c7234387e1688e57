"""The engine and the prover against the small evaluator, on random rule sets.

SINTERWISE_RULE_CASES=100000 makes it the long run.
"""

import math
import os
from concurrent.futures import ThreadPoolExecutor
from random import Random

import pytest

from sinterwise.rules.engine import Variable
from sinterwise.rules.engine.analysis.solving import Budget, Solver
from sinterwise.rules.engine.analysis.symbolic import Layer, Unknowns, term_of
from sinterwise.rules.engine.formulas import read_formulas
from sinterwise.rules.engine.runtime.network import network_of
from sinterwise.rules.engine.runtime.reasons import rounded
from sinterwise.rules.engine.runtime.windows import Trends
from tests.rules.reference import (
    NUMBERS,
    SPEC,
    Evaluator,
    evaluate,
    load_made,
    random_formula,
    random_inputs,
    random_rules,
    trend,
    write,
)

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
    trends = Trends(file.model.trends, 60_000)
    windows, timers, outcomes = trends.resume(), {}, []
    for minute, values in moments:
        windows, followed = trends.run(windows, values, minute * 60_000)
        facts, fired, timers = file.run(values | followed, timers, minute * 60_000)
        facts = {name: value if value == value else None for name, value in facts.items()}
        outcomes.append((facts, [(rule.id, (rule.priority, rule.because)) for rule in fired]))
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
        facts, fired = evaluator.run(inputs, minute)
        fired = {id_: (priority, f"At {rounded(it)}") for id_, (priority, it) in fired.items()}
        expected.append((facts, fired))

    file = load_made(rules)["made"]
    cold = run_through(file, moments)
    assert [(facts, dict(fired)) for facts, fired in cold] == expected
    misses = file.cache_counts()[1]
    assert run_through(file, moments) == cold
    assert file.cache_counts()[1] == misses

    network_of.cache_clear()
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
        evaluator = Evaluator(rules)
        for minute in (4, 36, 42, 44):
            numbers = {n: rng.choice((None, 0.0, 1.0, 2.0, -1.0)) for n in "abc"}
            facts, fired = evaluator.run(inputs := random_inputs(rng) | numbers, minute)
        values = {it.name: inputs[it.name] for it in SPEC.inputs}
        for it in file.model.trends:
            past = evaluator.value(("past", it.subject))
            values[it.name] = trend(it.function, it.span_ms / 60_000, past)
        # There is a solution only if what the prover assumes of trends is true of these.
        witness = solver.solution(*(layer.term(n).same(term_of(it)) for n, it in values.items()))
        assert {rule.id for rule in file.rules if witness.meets(layer.fires(rule))} == fired.keys()
        for name, value in facts.items():
            if name != "size":
                assert witness.meets(layer.term(name).same(term_of(value)))
        assert witness.meets(layer.term("size").known) == (facts["size"] is not None)


def test_derived_signals_agree_in_whatever_order_they_are_declared():
    rng = Random(0)
    for _ in range(CASES // 50):
        formulas = {"x": random_formula(rng, NUMBERS, 2)}
        formulas["y"] = random_formula(rng, (*NUMBERS, "x"), 2)
        variables = [Variable(name, "") for name in NUMBERS]
        variables += [Variable(name, "", worked_out=write(it)) for name, it in formulas.items()]
        read = read_formulas(rng.sample(variables, len(variables)))
        for _ in range(50):
            expected = random_inputs(rng)
            found = as_callers_give_it(rng, expected)
            for name, formula in formulas.items():
                expected[name] = evaluate(formula, expected.get)
            for it in read:
                found[it.variable.name] = it.value(found)
            for name in formulas:
                assert expected[name] == (None if math.isnan(found[name]) else found[name])
