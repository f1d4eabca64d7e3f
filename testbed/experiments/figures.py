"""An evaluation finds each measure for each topic, and over all topics."""

import math
from collections.abc import Collection, Iterator, Mapping
from itertools import accumulate
from typing import TypeVar

from testbed.errors import UserError
from testbed.experiments.measures import parse_measures
from testbed.experiments.measures.measure import Measure
from testbed.formats.ids import topic_id
from testbed.keywords import checks_keywords
from testbed.tabulation import Cell, Number, Table, figure

T = TypeVar("T")


class _ByTopic(dict[str, float]):
    """A topic is also found by its id as the user wrote it: 51, or "051"."""

    def __missing__(self, topic: object) -> float:
        if topic_id(topic) not in self:
            raise KeyError(topic)
        return self[topic_id(topic)]


class _ByMeasure(dict[str, T]):
    """A measure is also found by any other spelling: P_10, P.10, P@10 or the object of ir_measures."""

    def __init__(self, values: dict[Measure, T]) -> None:
        super().__init__((measure.name, value) for measure, value in values.items())
        self._names = {measure.meaning: measure.name for measure in values}

    def __missing__(self, asked: object) -> T:
        try:
            (measure,) = parse_measures(str(asked))
            return self[self._names[measure.meaning]]
        except (UserError, ValueError, KeyError):
            raise KeyError(asked) from None


@checks_keywords
class Figures(Mapping[str, float]):
    """`figures["map"]` is a measure over all judged topics. Counts (`num_`) are sums, and the rest are means.

    `figures.per_topic["map"]["51"]` is one topic's value. As in trec_eval, `num_q` and geometric means have none.
    """

    def __init__(self, values: dict[Measure, dict[str, float]], tag: str | None, answered: list[str]) -> None:
        self.tag = tag  # This is the run's tag, if `runid` is among the measures.
        self.answered = answered  # These are the judged topics that have results, or all if filtering is measured.
        self.per_topic = _ByMeasure(
            {each: _ByTopic(values[each]) for each in values if each.family != "num_q" and not each.is_geometric}
        )
        self._overall = _ByMeasure({measure: _aggregate(measure, values[measure].values()) for measure in values})

    def __getitem__(self, measure: str) -> float:
        return self._overall[measure]

    def __iter__(self) -> Iterator[str]:
        return iter(self._overall)

    def __len__(self) -> int:
        return len(self._overall)

    def __repr__(self) -> str:
        return self.table()

    def _repr_html_(self) -> str:
        rows: list[list[Cell]] = [[name, self._figure(name, value)] for name, value in self.items()]
        return Table(["measure", self.tag or "all"], rows).notebook()

    def _figure(self, name: str, value: float) -> Number:
        return figure(value, ".0f" if isinstance(self[name], int) else ".4f")

    def table(self, per_topic: bool = False) -> str:
        """Return trec_eval's three columns: measure, topic and value."""
        rows = [
            (name, topic, self._figure(name, by_topic[topic]).shown)
            for topic in (self.answered if per_topic else [])
            for name, by_topic in self.per_topic.items()
        ]
        if self.tag is not None:
            rows.append(("runid", "all", self.tag))
        rows += [(name, "all", self._figure(name, value).shown) for name, value in self.items()]
        return "\n".join(f"{name:<22}\t{topic}\t{value}" for name, topic, value in rows)


def _aggregate(measure: Measure, values: Collection[float]) -> float:
    if measure.is_count:
        return int(sum(values))
    # They are added one by one, as in trec_eval: a more exact sum can round the last printed digit the other way.
    *_, total = accumulate(values)
    return math.exp(total / len(values)) if measure.is_geometric else total / len(values)
