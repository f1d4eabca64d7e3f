"""If a compiled model fails at a row, that row is run again in Python to find the user's line."""

from contextlib import nullcontext
from typing import Any

import numpy as np

from testbed.errors import UserError
from testbed.models.interface import ARGUMENTS, Weighting
from testbed.models.mistakes import place_of, run_in_python
from testbed.models.statistics import Field, Matches, Place, Term
from testbed.native.structs import Instance


def _coordinates(rows: Instance, columns: int, first: int, end: int) -> np.ndarray:
    stride = int(rows.array["stride"][0])
    return rows.read("coordinates", columns * stride).reshape(columns, stride)[:, first:end]


def _failed_arguments(part: str, rows: Instance) -> dict[str, Any]:
    row, at = rows.array[0], int(rows.array["first"][0])
    given: dict[str, Any] = {"tf": float(row["failed_tf"]), "term": Term(*row["failed_term"].view(np.float64).tolist())}
    if part == "field_frequency":
        given["field"] = Field(*row["failed_field"].view(np.float64).tolist())
    elif part == "occurrence":
        given["place"] = Place(*_coordinates(rows, len(Place._fields), at, at + 1).ravel().tolist())
    elif part == "positions":
        terms = rows.read("query_terms", 4 * int(row["query_size"])).reshape(4, -1)
        places = _coordinates(rows, 5, *rows.read("match_starts", at + 2)[at:])
        given["matches"] = Matches._make([*places, *terms, np.zeros(len(terms[0]))])
    return given


def describe_failure(model: Weighting, part: str, rows: Instance, names: tuple[str, str], **given: Any) -> UserError:
    """`names` are those of the term and of the document. The keywords are `doc` and `collection`."""
    (term, docno), given = names, given | _failed_arguments(part, rows)
    if "tf" in ARGUMENTS[part]:
        term += f" (cf {given['term'].cf:.0f}, df {given['term'].df:.0f})" if "term" in ARGUMENTS[part] else ""
        message = f"the model {model} gives {term} a weight that is not finite, in the document {docno}"
    elif part == "occurrence":
        message = f"the model {model} gives an occurrence no finite weight of zero or more, in the document {docno}"
    else:
        message = (
            f"the model {model} has no finite {'value of ' * (part == 'positions')}{part} for the document {docno}"
        )
    try:
        # The numbers in `matches` are NumPy's, which would divide by zero with only a warning.
        with np.errstate(divide="raise", invalid="raise") if part == "positions" else nullcontext():
            result = run_in_python(model, part, given)
    except UserError as error:
        return UserError(f"{error}\nSo {message}.")
    largest = float(np.finfo(np.float32).max)
    if isinstance(result, int | float | np.integer) and (0 if part == "occurrence" else -largest) <= result <= largest:
        message += (  # Only the compiled code has failed.
            ". Compiled integers have 64 bits, and a power of them cannot be larger or have a negative exponent. "
            "Use a float in this function and its helpers, as in 2.0 ** n."
        )
    return UserError(f"{place_of(model.parts[part])}: {message}")
