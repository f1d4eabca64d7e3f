"""A file of clusters is JSON Lines, each {"cluster": name, "size": n, "terms": [...], "docnos": [...]}."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import orjson

from testbed.errors import UserError
from testbed.formats.files import Decoding, read_text
from testbed.formats.lines import content_lines
from testbed.formats.outputs import Output
from testbed.inputs import PathLike, note_kind
from testbed.keywords import checks_keywords

if TYPE_CHECKING:
    import pandas


class Cluster(NamedTuple):
    name: str
    terms: list[str]  # The heaviest come first.
    docnos: list[str]


@checks_keywords
class Clusters(Sequence[Cluster]):
    """These are groups of documents, the largest first."""

    def __init__(self, clusters: list[Cluster]) -> None:
        self._clusters = clusters

    def __getitem__(self, index: Any) -> Any:
        return self._clusters[index]

    def __len__(self) -> int:
        return len(self._clusters)

    def __repr__(self) -> str:
        return f"<Clusters: {len(self):,} with {sum(len(cluster.docnos) for cluster in self):,} members>"

    def lines(self) -> Iterator[bytes]:
        for name, terms, docnos in self:
            yield orjson.dumps({"cluster": name, "size": len(docnos), "terms": terms, "docnos": docnos}) + b"\n"

    def write(self, path: PathLike) -> None:
        """Write JSON Lines. Under MPI all ranks call this."""
        Output(path, "clusters").write(self.lines)

    def to_frame(self) -> "pandas.DataFrame":
        """Return a frame with the columns cluster and docno, and a row for each member."""
        import pandas

        rows = [(name, docno) for name, _, docnos in self for docno in docnos]
        return pandas.DataFrame(rows, columns=["cluster", "docno"])


def _members(line: str, place: str) -> list[str]:
    try:
        record = orjson.loads(line)
    except orjson.JSONDecodeError:
        record = None
    docnos = record.get("docnos") if isinstance(record, dict) else None
    if not isinstance(docnos, list) or not {str, int}.issuperset(map(type, docnos)):
        raise UserError(f'{place}: this is not a cluster; write {{"docnos": ["d1", "d2"]}}, as `testbed cluster` does')
    return list(dict.fromkeys(map(str, docnos)))


def read_members(path: PathLike, decoding: Decoding) -> list[list[str]]:
    """Return each cluster's docnos, which are all that retrieval needs."""
    numbers, lines = content_lines(read_text(path, decoding))
    if not lines:
        raise UserError(f"{path}: no clusters; make them with `testbed cluster`")
    members = [_members(line, f"{path}:{number}") for number, line in zip(numbers, lines, strict=True)]
    note_kind(path, "clusters")
    return members
