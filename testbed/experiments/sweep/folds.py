"""The judged topics are divided into folds, either in turn or as the user says."""

from collections.abc import Collection
from numbers import Integral
from typing import Any

from testbed.errors import UserError, some_of
from testbed.formats.files import Decoding
from testbed.formats.folds import TopicFolds, read_folds
from testbed.formats.ranked_lists import topic_order

_USUAL_COUNT = 5


def deal_folds(topics: Collection[str], count: int | None = None) -> TopicFolds:
    """Deal the topics to the folds in turn, in the order of their ids."""
    if count is None and len(topics) < 2:
        raise UserError("cross-validation needs at least two judged topics; tune on other topics or other documents")
    count = min(_USUAL_COUNT, len(topics)) if count is None else count
    if not 2 <= count <= len(topics):
        raise UserError(f"--folds must be from 2 up to the number of judged topics, which is {len(topics):,}")
    ordered = sorted(topics, key=topic_order)
    return {str(number + 1): ordered[number::count] for number in range(count)}


def make_folds(given: Any, topics: Collection[str], decoding: Decoding) -> TopicFolds:
    """Put each judged topic in one fold. `given` is a number of folds, or the folds themselves."""
    if isinstance(given, Integral) or (isinstance(given, str) and given.removeprefix("-").isdecimal()):
        return deal_folds(topics, int(given))
    folds = {name: [topic for topic in own if topic in topics] for name, own in read_folds(given, decoding).items()}
    listed = set().union(*folds.values())
    if missing := [topic for topic in topics if topic not in listed]:
        raise UserError(f"--folds: some judged topics are in no fold: {some_of(missing)}. Give each topic its fold.")
    if len(folds := {name: own for name, own in folds.items() if own}) < 2:
        raise UserError("--folds: all the judged topics are in one fold; divide them into two or more")
    return folds
