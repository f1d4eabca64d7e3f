"""`Index.cluster` checks its options and groups the collection's documents."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from testbed.errors import UserError
from testbed.formats.documents.fields import canonical, plain_name
from testbed.formats.outputs.appending import stream_file, stream_printed
from testbed.inputs import PathLike
from testbed.learning.clusters.classes import memberships
from testbed.learning.clusters.docno_order import docno_places
from testbed.learning.clusters.file import Cluster, Clusters
from testbed.learning.clusters.grouping import make_clusters, order_groups
from testbed.learning.clusters.reallocation import reallocate
from testbed.learning.signatures import shared_words
from testbed.learning.similarity import MEASURES
from testbed.learning.term_dictionary import term_dictionary
from testbed.machine.world import world
from testbed.methods import unknown
from testbed.pipeline.option import TEXT, number, option, options_of, whole_number
from testbed.pipeline.run_options import WordOptions
from testbed.query.analyzer import stop_words
from testbed.reader.snapshot import Snapshot

_OTHER_NAMES = {"k": "clusters", "measure": "similarity"}
_MOST_CLUSTERS = 20_000


@dataclass(frozen=True)
class ClusterOptions(WordOptions):
    similarity: str = option("cosine", TEXT)
    clusters: int | None = option(None, whole_number(1, _MOST_CLUSTERS))
    passes: int = option(10, whole_number(1, 1000))
    threshold: float = option(0.0, number(0, 1, "a similarity from 0 to 1"))
    field: str | None = option(None, TEXT)
    terms: int = option(10, whole_number(0, 1000))


def check_options(given: Mapping[str, Any]) -> ClusterOptions:
    renamed = {_OTHER_NAMES.get(name, name): value for name, value in given.items()}
    if strangers := [name for name in renamed if name not in options_of(ClusterOptions)]:
        raise unknown("cluster", strangers[0], options_of(ClusterOptions))
    if twice := [name for name, usual in _OTHER_NAMES.items() if {name, usual} <= given.keys()]:
        raise UserError(f"{twice[0]} is another name for {_OTHER_NAMES[twice[0]]}; give only one of them")
    options = ClusterOptions(**{name: value for name, value in renamed.items() if value is not None or name == "stop"})
    if options.similarity not in MEASURES:
        raise unknown("--similarity", options.similarity, MEASURES)
    unused = [name for name in ("similarity", "clusters", "passes", "threshold") if renamed.get(name) is not None]
    if options.field and unused:
        raise UserError(f"--field groups by class alone, so leave out --{unused[0]}")
    return options


def find_clusters(snapshot: Snapshot, **given: Any) -> Iterator[list[Cluster]]:
    """Group the documents now, and return rounds of clusters, which only the first rank gets."""
    options = check_options(given)
    corpus = snapshot.corpus(options.case, options.stem)
    stop = world().on_root(lambda: stop_words(options.stop, options.decoding, corpus.analysis))
    if not snapshot.documents:
        raise UserError("the index has no documents to cluster")
    dictionary, places = term_dictionary(corpus), docno_places(corpus.shard, snapshot.documents)
    words = shared_words(dictionary, stop)
    if options.field:
        groups = order_groups(corpus.shard, places, *memberships(dictionary, canonical(plain_name(options.field))))
    else:
        count = options.clusters or min(round(math.sqrt(snapshot.documents)), _MOST_CLUSTERS)
        labels = reallocate(dictionary, places, words, options.similarity, count, options.passes, options.threshold)
        members = np.flatnonzero(corpus.shard.live)[labels >= 0]
        groups = order_groups(corpus.shard, places, None, labels[labels >= 0], members)
    return make_clusters(dictionary, places, groups, options.terms, words)


def cluster(snapshot: Snapshot, **given: Any) -> Clusters:
    return Clusters([one for part in find_clusters(snapshot, **given) for one in world().broadcast(part)])


def write_clusters(snapshot: Snapshot, out: PathLike | None, **given: Any) -> list[tuple[str, int, list[str]]]:
    """Write the clusters, or with None print them. On the first rank, return each one's name, size and terms."""
    rounds, summary = find_clusters(snapshot, **given), []
    with stream_printed() if out is None else stream_file(out, "clusters") as append:
        for part in rounds:
            append(Clusters(part).lines)
            summary += [(name, len(docnos), terms) for name, terms, docnos in part]
    return summary
