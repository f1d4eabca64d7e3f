"""Clustering a collection, and confining queries to their best clusters."""

import math
import os
from collections.abc import Mapping
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from testbed.api.file_settings import file_and_pairs
from testbed.api.settings import Settings
from testbed.api.snapshot import Snapshot
from testbed.engine.corpus import Corpus
from testbed.engine.docnos import numbers_of
from testbed.errors import UserError, notes, some_of
from testbed.formats.documents.fields import canonical, plain_name
from testbed.formats.files import Decoding
from testbed.formats.wording import counted
from testbed.learning.clusters.choosing import Representatives
from testbed.learning.clusters.classes import memberships
from testbed.learning.clusters.description import telling_terms
from testbed.learning.clusters.docno_order import docno_order
from testbed.learning.clusters.file import Cluster, Clusters, read_members
from testbed.learning.clusters.reallocation import reallocate
from testbed.learning.signatures import shared_words
from testbed.learning.similarity import MEASURES
from testbed.learning.term_dictionary import term_dictionary
from testbed.machine.world import world
from testbed.methods import parse_pairs, typed_values, unknown
from testbed.query.analyzer import stop_words
from testbed.query.tree import Query
from testbed.storage.strings import offsets_of

REST = "(rest)"  # the cluster of the documents that are in no other
TOP = 5
_OTHER_NAMES = {"k": "clusters", "measure": "similarity"}
_RANGES = {"clusters": (1, 20_000), "passes": (1, 1000), "terms": (0, 1000)}


class Options(NamedTuple):
    similarity: str = "cosine"
    clusters: int | None = None  # by default, the root of the number of documents
    passes: int = 10
    threshold: float = 0.0
    field: str | None = None
    terms: int = 10
    stop: Any = "auto"
    case: str | None = None
    stem: str | None = None
    encoding: str = "utf-8"
    encoding_errors: str = "strict"


def _checked(given: Mapping[str, Any]) -> Options:
    given = {_OTHER_NAMES.get(name, name): value for name, value in given.items()}
    if strangers := [name for name in given if name not in Options._fields]:
        raise unknown("cluster", strangers[0], Options._fields)
    options = Options(**{name: value for name, value in given.items() if value is not None or name == "stop"})
    if options.similarity not in MEASURES:
        raise unknown("--similarity", options.similarity, MEASURES)
    for name, (least, most) in _RANGES.items():
        if (value := getattr(options, name)) is not None and value not in range(least, most + 1):
            raise UserError(f"--{name} must be a whole number from {least} to {most:,}, not {value!r}")
    if not isinstance(options.threshold, int | float) or not 0 <= options.threshold <= 1:
        raise UserError(f"--threshold is a similarity from 0 to 1, not {options.threshold!r}")
    if options.field and (unused := [name for name in Options._fields[:4] if given.get(name) is not None]):
        raise UserError(f"--field groups by class alone, so leave out --{unused[0]}")
    return options


def _grouped(labels: np.ndarray, places: np.ndarray) -> dict[int, np.ndarray]:
    """Each label's places, ascending. The largest group is first, and equals go by their first place."""
    order = np.lexsort((places, labels))
    different, firsts = np.unique(labels[order], return_index=True)
    groups = zip(different.tolist(), np.split(places[order], firsts[1:]), strict=False)
    return dict(sorted(groups, key=lambda group: (-len(group[1]), group[1][0])))


def cluster(snapshot: Snapshot, **given: Any) -> Clusters:
    options = _checked(given)
    corpus = snapshot.corpus(options.case, options.stem)
    decoding = Decoding(options.encoding, options.encoding_errors)
    stop = world().once(lambda: stop_words(options.stop, decoding, corpus.analysis))
    if not snapshot.documents:
        raise UserError("the index has no documents to cluster")
    dictionary, by_docno = term_dictionary(corpus), docno_order(corpus)
    words = shared_words(dictionary, stop)
    if options.field:
        columns, members = memberships(dictionary, canonical(plain_name(options.field)))
        places = by_docno.places(members)
        groups = {dictionary.terms.at(label).decode(): group for label, group in _grouped(columns, places).items()}
    else:
        count = int(options.clusters or min(round(math.sqrt(snapshot.documents)), _RANGES["clusters"][1]))
        labels = reallocate(
            dictionary, by_docno, words, options.similarity, count, int(options.passes), options.threshold
        )
        places = np.flatnonzero(labels >= 0)
        groups = {str(number): group for number, group in enumerate(_grouped(labels[places], places).values(), 1)}
    if len(rest := np.flatnonzero(np.bincount(places, minlength=len(by_docno.documents)) == 0)):
        groups[REST] = rest
    terms = telling_terms(
        dictionary, [by_docno.documents[group] for group in groups.values()], int(options.terms), words
    )
    docnos = ([docno.decode() for docno in by_docno.docnos.take(group).tolist()] for group in groups.values())
    return Clusters(list(map(Cluster, groups, terms, docnos)))


def _members_and_top(settings: Settings) -> tuple[list[list[str]], int]:
    source, top = settings.clusters, TOP
    if isinstance(source, tuple) and len(source) == 2:
        source, top = source
    elif isinstance(source, str):
        source, pairs = file_and_pairs(source)
        top = typed_values(parse_pairs(pairs, "--clusters"), {"top": TOP}, "--clusters").get("top", TOP)
    if not isinstance(top, int) or top < 1:
        raise UserError(f"--clusters: top must be a whole number from 1 up, not {top}")
    if isinstance(source, Clusters):
        return [cluster.docnos for cluster in source], top
    if not isinstance(source, str | os.PathLike):
        raise UserError("clusters is a file, the result of Index.cluster, or a pair of either and a number")
    return read_members(source, settings.decoding), top


def restricted_to_clusters(corpus: Corpus, queries: list[Query], settings: Settings) -> list[Query]:
    listed, top = world().once(lambda: _members_and_top(settings))
    docnos = list(chain.from_iterable(listed))
    numbers = numbers_of(corpus, docnos)
    held = np.count_nonzero(np.bincount(numbers[numbers >= 0]))
    if not held:
        raise UserError(f"--clusters: the index has none of their documents ({some_of(docnos, 3)})")
    if held < corpus.collection.size and world().rank == 0:
        strays = counted(int(corpus.collection.size - held), "document is", "documents are")
        notes.warning(f"{strays} in no cluster, and so cannot be found.")
    members = [part[part >= 0] for part in np.split(numbers, offsets_of(np.array(list(map(len, listed))))[1:-1])]
    return list(map(Query.restricted_to, queries, Representatives(corpus, members).best_members(queries, top)))
