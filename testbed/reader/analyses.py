"""Indexes can be searched as one only if they share an analysis."""

from pathlib import Path

from testbed.engine.corpus import Corpus
from testbed.engine.match.boundaries import Layout
from testbed.errors import UserError
from testbed.machine.world import world
from testbed.storage.manifest import Manifest
from testbed.storage.shard import Shard
from testbed.text.analysis import Analysis
from testbed.text.characters import SPLIT_ANEW


def open_terms(path: Path, manifest: Manifest, shard: Shard | None = None) -> Corpus:
    """Open one index by itself for looking up terms, from this rank's shard of it if that is open already."""
    ranks = world()
    with ranks.local_section():
        shard = shard or Shard.of_rank([(path, record) for record in manifest.partitions], ranks.rank, ranks.size)
    return Corpus(shard, Layout(shard), (0, 0), manifest.analysis, manifest.analysis)


def _is_split_anew(corpus: Corpus) -> bool:
    low, high = ([chr(code).encode() for code in codes] for codes in zip(*SPLIT_ANEW, strict=True))
    with world().local_section():
        found = any((first < end).any() for _, first, end in corpus.term_ranges(low, high))
    return world().total(found) > 0


def shared_analysis(paths: list[Path], manifests: list[Manifest]) -> Analysis:
    """Return the analysis under which the indexes are searched as one.

    Under English rules, an index of release 0.1.0 differs from a later one only in how it splits Korean and Thai. So
    the two go together unless both have one of those.
    """
    analyses = [manifest.analysis for manifest in manifests]
    if len(set(analyses)) == 1:
        return analyses[0]
    if len({analysis._replace(language=analysis.language or "english") for analysis in analyses}) == 1:
        differing = {one.analysis for one in map(open_terms, paths, manifests) if _is_split_anew(one)}
        if len(differing) < 2:
            return differing.pop() if differing else analyses[0]._replace(language="english")
    other = next(number for number, analysis in enumerate(analyses) if analysis != analyses[0])
    raise UserError(
        f"{paths[0]} was built with {analyses[0]} and {paths[other]} with {analyses[other]}. "
        "Indexes searched as one need the same analysis, so build one of them again."
    )
