"""A run's final queries, as a topic file in the query language."""

from collections.abc import Mapping

from testbed.formats.files import PathLike
from testbed.formats.outputs import Output
from testbed.query.tree import Query


def save_queries(queries: Mapping[str, Query | str], path: PathLike) -> None:
    lines = (f"{topic}\t{query}\n".encode() for topic, query in queries.items())
    Output(path, "queries").write(lambda: lines)
