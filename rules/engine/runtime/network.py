"""Forward chaining with experta. No other module touches it.

experta sees only plain facts and rules that join them: no predicates, no OR and no `modify`, each
of which misfires in version 1.9.4.
"""

import collections
import collections.abc
import logging
import threading
from collections.abc import Hashable, Iterable, Sequence
from functools import cache, lru_cache
from typing import Any, NamedTuple


def _import_experta() -> Any:
    """Imports it, and undoes what the import needs and does to the rest of the process."""
    handlers = logging.root.handlers[:]
    # Its pinned frozendict uses an alias that Python 3.10 removed.
    collections.Mapping = collections.abc.Mapping  # type: ignore[attr-defined]
    try:
        import experta
    finally:
        del collections.Mapping  # type: ignore[attr-defined]
        logging.root.handlers[:] = handlers
    # Otherwise a program that logs at INFO gets a line for every fact.
    logging.getLogger("experta").setLevel(logging.WARNING)
    return experta


experta = _import_experta()

SHARED_ANSWERS = 512
"""A network keeps this many, for the next version of the rules that has the same clauses."""

# experta tries a new fact against each class, and then against each pattern of its class. Spreading
# the atoms over a few classes halves that work.
_FACT_CLASSES = [type(f"Atom{number}", (experta.Fact,), {}) for number in range(5)]


def _fact(number: int) -> Any:
    return _FACT_CLASSES[number % len(_FACT_CLASSES)](atom=number)


# experta keeps something of every pattern object for ever, so all networks share the same ones.
_pattern = cache(_fact)


class NetworkClause(NamedTuple):
    """Concludes `head` when every atom of `present` has been derived, and none of `absent`."""

    head: Hashable
    present: tuple[Hashable, ...]
    absent: tuple[Hashable, ...]


class Network:
    """Clauses as experta rules. Each must come after every clause whose head it reads."""

    def __init__(self, clauses: Sequence[NetworkClause]) -> None:
        self._clauses = clauses
        atoms = (atom for it in clauses for atom in (it.head, *it.present, *it.absent))
        self._atoms = list(dict.fromkeys(atoms))
        self._numbers = {atom: number for number, atom in enumerate(self._atoms)}
        self._lock = threading.Lock()
        self._engine: Any = None
        self._derived = lru_cache(SHARED_ANSWERS)(self._run)

    def derive(self, given: Iterable[Hashable]) -> set[Hashable]:
        """Every atom that follows from the given ones."""
        numbers = tuple([self._numbers[atom] for atom in given if atom in self._numbers])
        return {self._atoms[number] for number in self._derived(numbers)}

    def _run(self, numbers: tuple[int, ...]) -> tuple[int, ...]:
        with self._lock:
            # An engine that was interrupted keeps its activations past a reset, so is not put back.
            engine, self._engine = self._engine or self._build(), None
            engine.reset()
            engine.declare(*map(_fact, numbers))
            engine.run()
            derived = tuple(fact["atom"] for fact in engine.facts.values() if "atom" in fact)
            self._engine = engine
        return derived

    def _build(self) -> Any:
        # At equal salience a rule can fire after its NOT became false, so each has its own.
        rules = [self._rule(clause, -rank) for rank, clause in enumerate(self._clauses)]

        class Engine(experta.KnowledgeEngine):  # type: ignore[name-defined, misc]
            def get_rules(self) -> list[Any]:
                return rules

            def get_deffacts(self) -> list[Any]:
                # experta would search the engine's attributes for these at every reset.
                return [lambda: [experta.InitialFact()]]

        return Engine()

    def _rule(self, clause: NetworkClause, salience: int) -> Any:
        head = self._numbers[clause.head]

        def conclude(engine: Any) -> None:
            engine.declare(_fact(head))

        present = (_pattern(self._numbers[atom]) for atom in clause.present)
        absent = (experta.NOT(_pattern(self._numbers[atom])) for atom in clause.absent)
        return experta.Rule(*present, *absent, salience=salience)(conclude)


network_of = lru_cache(maxsize=1024)(Network)
"""Clauses hold no thresholds, so most versions of the rules share most of their networks."""
