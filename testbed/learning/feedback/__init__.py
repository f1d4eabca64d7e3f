"""A method of relevance feedback is a function of one topic's evidence that returns the new query's terms.

Its keyword parameters are the user's. Two that all have decide what evidence it is given: `docs`, the number of
results that are judged or taken as relevant, and `common`, the largest share of documents that may hold a new term.
"""

from collections.abc import Callable
from functools import partial

from testbed.errors import UserError
from testbed.learning.feedback.bose_einstein import bo1
from testbed.learning.feedback.evidence import Terms
from testbed.learning.feedback.relevance_model import rm3
from testbed.learning.feedback.relevance_weights import rsj
from testbed.learning.feedback.topical import topical
from testbed.learning.feedback.vector_space import ide, ide_dec_hi, rocchio
from testbed.methods import choose, defaults_of

METHODS: dict[str, Callable[..., Terms]] = {
    "rm3": rm3,
    "rocchio": rocchio,
    "ide": ide,
    "ide-dec-hi": ide_dec_hi,
    "rsj": rsj,
    "bo1": bo1,
    "topical": topical,
}
_COUNTS, _SHARES = ("docs", "terms", "negative"), ("original", "common")
_LARGEST = 1_000_000


def find_method(text: str) -> partial[Terms]:
    """Return the named method with a checked value for every parameter."""
    method = choose(text, METHODS, "--feedback")
    values = defaults_of(method)
    for name, value in values.items():
        most = 1 if name in _SHARES else _LARGEST
        if not 0 <= value <= most or (name in _COUNTS and not isinstance(value, int)):
            kind = "a whole number" if name in _COUNTS else "a number"
            raise UserError(f"--feedback: {name} must be {kind} from 0 to {most:,}, not {value}")
    return partial(method, **values)
