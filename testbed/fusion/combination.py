"""The methods of fusion work on arrays. No built-in one depends on the order of the runs."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from testbed.errors import UserError
from testbed.formats.columns import to_number
from testbed.formats.ranked_lists import RankedLists, score_keys, topic_groups
from testbed.fusion.normalisation import NORMS, ranks_of
from testbed.methods import choose, convert_values, defaults_of, parse_method, unknown
from testbed.strings import Strings, join_strings, offsets_of
from testbed.user_code import explain_errors, file_of, load_function

FusionMethod = str | Callable[..., Any]
RunWeights = str | Iterable[float] | None


class Votes(NamedTuple):
    """Each result of each run is a vote for a candidate, which is one document for one topic."""

    candidates: np.ndarray  # Candidates are numbered from 0, by topic and then by descending docno.
    topics: np.ndarray
    runs: np.ndarray
    ranks: np.ndarray
    scores: np.ndarray  # These are normalised.
    weights: np.ndarray  # There is one for each run.

    def total(self, values: np.ndarray) -> np.ndarray:
        """Return each candidate's weighted sum. Three or more terms are sorted, as their order affects the rounding."""
        weighted = values * self.weights[self.runs]
        order = np.argsort(weighted) if len(self.weights) > 2 else slice(None)
        return np.bincount(self.candidates[order], weighted[order])


def rrf(votes: Votes, k: float = 60.0) -> np.ndarray:
    """Reciprocal rank fusion (Cormack, Clarke and Büttcher, 2009) adds up weight / (k + rank)."""
    if k < 0:
        raise UserError(f"rrf: k must be 0 or more, not {k:g}")
    return votes.total(1 / (k + votes.ranks))


def combsum(votes: Votes) -> np.ndarray:
    """CombSUM (Fox and Shaw, 1993) adds up weight × score."""
    return votes.total(votes.scores)


def combmnz(votes: Votes) -> np.ndarray:
    """CombMNZ (Fox and Shaw, 1993) multiplies CombSUM by the number of runs that have the document."""
    return combsum(votes) * np.bincount(votes.candidates)


METHODS: dict[str, Callable[..., np.ndarray]] = {"rrf": rrf, "combsum": combsum, "combmnz": combmnz}


def _call_per_topic(function: Callable[..., Any], values: dict[str, Any], votes: Votes) -> np.ndarray:
    """A user's function gets a topic's scores and ranks, with a row for each run and NaN for a document it lacks."""
    tables = np.full((2, len(votes.weights), votes.candidates.max() + 1), np.nan)
    tables[:, votes.runs, votes.candidates] = votes.scores * votes.weights[votes.runs], votes.ranks
    fused, topics = np.empty(tables.shape[-1]), np.empty(tables.shape[-1], np.int64)
    topics[votes.candidates] = votes.topics
    for first, end in pairwise([*np.flatnonzero(np.diff(topics, prepend=-1)), len(topics)]):
        with explain_errors(file_of(function)):
            scores = np.asarray(function(*tables[:, :, first:end], **values), np.float64)
            if scores.shape != (end - first,) or not np.isfinite(scores).all():
                raise UserError("a fusion function must return one finite score for each document, which is a column")
        fused[first:end] = scores
    return fused


def _find_method(method: FusionMethod) -> partial[np.ndarray]:
    if callable(method):
        return partial(_call_per_topic, method, {})
    name, values, file = parse_method(str(method), "--method")
    if file is None:
        return choose(str(method), METHODS, "--method")
    function = load_function(file, name)
    return partial(_call_per_topic, function, convert_values(values, defaults_of(function), name))


def _read_weights(given: RunWeights, runs: int) -> list[float]:
    if given is None:
        return [1.0] * runs
    listed = given.split(",") if isinstance(given, str) else given if isinstance(given, Iterable) else [given]
    weights = list(map(to_number, listed))
    if len(weights) != runs or not any(weights) or not all(0 <= weight < math.inf for weight in weights):
        raise UserError(f"--weights {given}: give {runs} numbers, one for each run; none negative, and not all zero")
    return weights


class Fused(NamedTuple):
    """Topic i has results `offsets[i]:offsets[i + 1]`, best first."""

    offsets: np.ndarray
    scores: np.ndarray
    rows: np.ndarray  # Each document is found at this row of the runs' results, when those are laid end to end.


class Fusion:
    """A fusion is a method with its normalisation and weights. Making one checks the options."""

    def __init__(
        self, runs: int, method: FusionMethod = "rrf", norm: str | None = None, weights: RunWeights = None
    ) -> None:
        self._method, self.weights = _find_method(method), _read_weights(weights, runs)
        if self._method.func is rrf and norm not in (None, "none"):
            raise UserError("rrf uses ranks alone, so --norm does not apply; remove it, or use combsum or combmnz")
        self.norm = norm or ("none" if self._method.func is rrf else "min-max")
        if self.norm not in list(NORMS):
            raise unknown("--norm", self.norm, NORMS)

    def __call__(self, runs: Sequence[RankedLists], k: int | None = None) -> Fused:
        """Fuse runs that have the same topics in the same order, and keep each topic's best k documents."""
        bases = offsets_of(np.array([len(run.scores) for run in runs]))
        sizes = np.zeros(len(runs[0].offsets) - 1, np.int64)
        scores, rows = [np.zeros(0, np.float32)], [np.zeros(0, np.int64)]
        for first, end in topic_groups(np.sum([run.offsets for run in runs], axis=0)):
            spans = [(run, run.offsets[first], run.offsets[end]) for run in runs]
            if any(low < high for _, low, high in spans):
                fused = self._fuse_group(
                    np.array([np.diff(run.offsets[first : end + 1]) for run in runs]),
                    np.concatenate([run.scores[low:high] for run, low, high in spans], dtype=np.float64),
                    join_strings([run.docnos.between(low, high) for run, low, high in spans]),
                    k,
                )
                places = [bases[at] + np.arange(low, high) for at, (_, low, high) in enumerate(spans)]
                sizes[first:end] = np.diff(fused.offsets)
                scores.append(fused.scores)
                rows.append(np.concatenate(places)[fused.rows])
        return Fused(offsets_of(sizes), np.concatenate(scores), np.concatenate(rows))

    def _fuse_group(self, sizes: np.ndarray, scores: np.ndarray, docnos: Strings, k: int | None) -> Fused:
        """Fuse a few topics, whose arrays fit in the processor's cache. `sizes` is by run and topic."""
        runs, topics = (np.repeat(numbers.ravel(), sizes.ravel()) for numbers in np.indices(sizes.shape))
        candidates, filled = _number_candidates(topics, docnos), sizes[sizes > 0]
        with np.errstate(all="ignore"):
            normalised = NORMS[self.norm](scores, filled)
            votes = Votes(candidates, topics, runs, ranks_of(filled), normalised, np.array(self.weights))
            fused = self._method(votes).astype(np.float32)
        if not np.isfinite(fused).all():
            raise UserError("a run's scores are infinite, or too large to add up; use rrf, or --norm rank")
        rows = np.empty(len(fused), np.int64)
        rows[candidates] = np.arange(len(candidates))
        # A stable sort leaves documents that tie in descending order of docno.
        order = np.argsort(score_keys(topics[rows], fused), kind="stable")
        counts = np.bincount(topics[rows], minlength=sizes.shape[1])
        if k is not None and k < counts.max():
            order, counts = order[ranks_of(counts) <= k], np.minimum(counts, k)
        return Fused(offsets_of(counts), fused[order], rows[order])


def _number_candidates(topics: np.ndarray, docnos: Strings) -> np.ndarray:
    """Number the distinct pairs of topic and docno. NumPy sorts integers far faster than it sorts strings.

    Each pass appends as many bytes of the docnos to the numbers as 64 bits can hold, and numbers the results afresh.
    """
    minor, prefixes = docnos.sort_keys()
    columns = [*prefixes.view(np.uint8).reshape(docnos.size, -1).T.copy(), minor]
    numbers = topics
    for column in columns:
        highest = int(column.max())
        if bits := (highest - int(column.min())).bit_length():
            if int(numbers.max()).bit_length() + bits > 63:
                numbers = np.unique(numbers, return_inverse=True)[1]
            numbers = numbers << bits | highest - column
    return np.unique(numbers, return_inverse=True)[1]
