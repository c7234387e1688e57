"""The names that rule files can use, as tables."""

from collections.abc import Sequence

from sinterwise.rules.engine.problems import listed
from sinterwise.rules.engine.variables import FileSpec, Variable, show

HEADERS = ("name", "unit or values", "meaning")


def reference(specs: Sequence[FileSpec]) -> dict[str, list[tuple[str, str, str]]]:
    """Rows under `HEADERS`, by the title of their table."""
    shared = [it for it in specs[0].inputs if all(it in spec.inputs for spec in specs)]
    tables = {"Every file reads": shared}
    for spec in specs:
        tables[f"{spec.file_name} also reads"] = [it for it in spec.inputs if it not in shared]
        readers = [other.file_name for other in specs if spec.name in other.after]
        title = f"{spec.file_name} concludes" + (f", for {listed(readers)} too" if readers else "")
        tables[title] = list(spec.outputs)
    return {title: list(map(_row, variables)) for title, variables in tables.items() if variables}


def _row(variable: Variable) -> tuple[str, str, str]:
    values = ", ".join(map(show, variable.options)) or variable.unit
    default = "" if variable.default is None else f" (otherwise {show(variable.default)})"
    return variable.name, values, variable.meaning + default
