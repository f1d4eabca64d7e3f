"""What an evaluation finds."""

import math
from collections.abc import Iterator, Mapping
from itertools import accumulate
from typing import TypeVar

from testbed.errors import UserError
from testbed.experiments.measures import parse_measures
from testbed.formats.topics import topic_id
from testbed.keywords import checked_methods

Value = TypeVar("Value")

GEOMETRIC_FLOOR = math.log(1e-5)  # trec_eval's stand-in for the logarithm of zero


class _ByTopic(dict[str, float]):
    """A topic is also found by its id as the user wrote it: 51, or "051"."""

    def __missing__(self, topic: object) -> float:
        if topic_id(topic) not in self:
            raise KeyError(topic)
        return self[topic_id(topic)]


class _ByMeasure(dict[str, Value]):
    """A measure is also found by the name that was asked for, although P.10 is printed as P_10."""

    def __missing__(self, asked: object) -> Value:
        try:
            (measure,) = parse_measures(str(asked))
        except (UserError, ValueError):
            raise KeyError(asked) from None
        if measure.name not in self:
            raise KeyError(asked)
        return self[measure.name]


@checked_methods
class Figures(Mapping[str, float]):
    """Each measure over all judged topics: `figures["map"]`. Counts (`num_`) are sums, and the rest are means.

    `figures.per_topic["map"]["51"]` is one topic's value. As in trec_eval, `num_q` and geometric means have none.
    """

    def __init__(self, values: dict[str, dict[str, float]], tag: str | None, answered: list[str]) -> None:
        self.tag = tag  # the run's, where `runid` is among the measures
        self.answered = answered  # the judged topics that have results
        self.per_topic = _ByMeasure(
            (name, _ByTopic(by_topic))
            for name, by_topic in values.items()
            if name != "num_q" and not name.startswith("gm_")
        )
        self._overall = _ByMeasure((name, _overall(name, list(by_topic.values()))) for name, by_topic in values.items())

    def __getitem__(self, measure: str) -> float:
        return self._overall[measure]

    def __iter__(self) -> Iterator[str]:
        return iter(self._overall)

    def __len__(self) -> int:
        return len(self._overall)

    def __repr__(self) -> str:
        return self.table()

    def table(self, per_topic: bool = False) -> str:
        """Return trec_eval's three columns: measure, topic and value."""
        rows = [
            (name, topic, _printed(name, by_topic[topic]))
            for topic in (self.answered if per_topic else [])
            for name, by_topic in self.per_topic.items()
        ]
        if self.tag is not None:
            rows.append(("runid", "all", self.tag))
        rows += [(name, "all", _printed(name, value)) for name, value in self.items()]
        return "\n".join(f"{name:<22}\t{topic}\t{value}" for name, topic, value in rows)


def _overall(name: str, values: list[float]) -> float:
    if name.startswith("num_"):
        return int(sum(values))
    # Added one by one, as trec_eval does: a more exact sum can round the last printed digit the other way.
    *_, total = accumulate(values)
    return math.exp(total / len(values)) if name.startswith("gm_") else total / len(values)


def _printed(name: str, value: float) -> str:
    return f"{value:.0f}" if name.startswith("num_") else f"{value:.4f}"
