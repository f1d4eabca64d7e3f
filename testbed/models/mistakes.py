"""A mistake in a user's model is named with its line, by running the model in Python or by reading Numba's message."""

import re
import traceback
from collections.abc import Iterable
from typing import Any

import numpy as np

from testbed.errors import UserError, some_of
from testbed.models.interface import ARGUMENTS, Function, Weighting
from testbed.models.statistics import Collection, Doc, Field, Matches, Place, Term, doc_type
from testbed.models.translation import Translator
from testbed.user_code import in_users_terms

_READ_ONLY = "Of the arrays that a model is given or finds outside it, only matches.scratch may be written."


def _by_name_only(sample: Any) -> Any:
    """The engine supplies only the statistics that a function names, so it must not take them by place."""

    def refuse(*_: Any) -> None:
        raise UserError(f"take a statistic by its name ({', '.join(sample._fields)}), not by unpacking or an index")

    return type(type(sample).__name__, (type(sample),), {"__getitem__": refuse, "__iter__": refuse})(*sample)


_SAMPLE = {
    "tf": 2.0,
    "weight": 1.0,
    "place": _by_name_only(Place(30, 3, 2, 2, 2, 2)),
    "term": _by_name_only(Term(70.0, 40.0, 6.0)),
    "collection": _by_name_only(Collection(1000.0, 1e5, 100.0, 65.0, 10.0)),
    "field": _by_name_only(Field(1.0, 50.0, 40.0)),
}


def _sample_matches() -> Any:
    """Make the sample anew for each try, since a hook may write to it."""
    places = np.array([[2, 3, 30], [1, 1, 3], [1, 1, 2], [1, 1, 2], [0, 1, 0]])
    terms = np.array([[40.0, 9], [70, 9], [1, 1], [3.2, 4.7]])
    places.flags.writeable = terms.flags.writeable = False
    return _by_name_only(Matches._make([*places, *terms, np.zeros(2)]))


def run_in_python(model: Weighting, part: str, given: dict[str, Any]) -> Any:
    """Run a part and all its helpers uncompiled. An exception is the cause of a UserError that names the line."""
    translator = Translator()
    function = translator.translate(model.parts[part])
    try:
        return function(*(given[name] for name in ARGUMENTS[part]), *model.values_for(part).values())
    except Exception as error:
        files = [frame.f_code.co_filename for frame, _ in traceback.walk_tb(error.__traceback__)]
        innermost = next(filter(translator.files.__contains__, reversed(files)), function.__code__.co_filename)
        raise in_users_terms(error, innermost) from error


def _describe_doc(known: Iterable[str]) -> str:
    return (
        f"\nIt has {', '.join(Doc._fields)}. The documents' values are: {some_of(sorted(known), 20) or 'none'}. "
        "--values attaches others."
    )


def try_in_python(model: Weighting, part: str, values: tuple[str, ...], known: Iterable[str]) -> None:
    """Python's own message for a slip is far clearer than the compiler's."""
    function, doc = model.parts[part], doc_type(values)(90.0, 60.0, 5.0, 9.0, *[2.0] * len(values))
    try:
        result = run_in_python(model, part, _SAMPLE | {"doc": _by_name_only(doc), "matches": _sample_matches()})
    except UserError as explained:
        error = explained.__cause__
        if isinstance(error, ValueError) and "read-only" in str(error):
            raise UserError(f"{explained}\n{_READ_ONLY}") from None
        if isinstance(error, ArithmeticError | IndexError | RecursionError | ValueError):
            return  # The sample may lie outside the function's domain.
        is_statistic = isinstance(error, AttributeError) and hasattr(error.obj, "_fields")
        choices = f"\nIt has {', '.join(error.obj._fields)}." if is_statistic else ""  # type: ignore[union-attr]
        if is_statistic and type(error.obj).__name__ == "Doc":  # type: ignore[union-attr]
            choices = _describe_doc(known)
        raise UserError(f"{explained}{choices}") from None
    if not isinstance(result, int | float | complex | np.number):
        raise UserError(f"{place_of(function)}: {function.__name__} must return a number, not {result!r}")


def place_of(function: Function) -> str:
    return f"{function.__code__.co_filename}:{function.__code__.co_firstlineno}"


def explain_compile_error(error: Exception, function: Function, known: Iterable[str]) -> UserError:
    lines = [line.strip() for line in re.sub(r"\x1b\[\d*m", "", str(error)).splitlines()]
    reason = next(line for line in lines if line and not line.startswith("Failed in"))
    if re.search(r"none|Optional|float32\W+ found for", reason):
        reason = "it does not return a number on every path"
    elif "operation: unknown operation" in reason:
        reason = "Numba cannot find the type of a value, as happens with := in a condition"
    name = re.escape(function.__code__.co_filename.rsplit("/", 1)[-1])
    found = re.search(rf'{name}(?:", line | \()(\d+)', str(error))
    place = f"{function.__code__.co_filename}:{found[1]}" if found else place_of(function)
    if re.search(r"setitem\(readonly array|modify readonly array", str(error)):
        return UserError(f"{place}: {function.__name__} writes to a read-only array.\n{_READ_ONLY}")
    if missing := re.search(r"Unknown attribute '(\w+)' of type Doc\(", str(error)):
        problem = f"{function.__name__} cannot be compiled: doc has no {missing[1]}."
        return UserError(f"{place}: {problem}{_describe_doc(known)}")
    return UserError(
        f"{place}: {function.__name__} cannot be compiled: {reason.rstrip(':.')}. A model may use arithmetic, "
        "if and for, `math`, numbers and NumPy arrays defined outside it, and other functions of that kind."
    )
