"""An index can be searched only with a stemmer like its own, and together only with others of its analysis."""

from pathlib import Path

from testbed.engine.corpus import Corpus
from testbed.engine.match.boundaries import Layout
from testbed.errors import UserError, notes
from testbed.machine.world import world
from testbed.reader.terms import held_terms
from testbed.storage.manifest import REBUILD, Manifest
from testbed.storage.partition import Partition
from testbed.storage.shard import Shard
from testbed.storage.texts import fields_of, read_records
from testbed.strings import Strings
from testbed.text.analysis import Analysis
from testbed.text.characters import SPLIT_ANEW
from testbed.text.stemmer_releases import (
    Stemming,
    check_stemming,
    doubt_about_release,
    is_certain,
    suspect_release,
    telltale_terms,
)
from testbed.text.words import split_texts

_DOCUMENTS_AT_ONCE = 256


def open_terms(path: Path, manifest: Manifest, shard: Shard | None = None) -> Corpus:
    """Open one index by itself for looking up terms, from this rank's shard of it if that is open already."""
    ranks = world()
    with ranks.local_section():
        shard = shard or Shard.of_rank([(path, record) for record in manifest.partitions], ranks.rank, ranks.size)
    return Corpus(shard, Layout(shard), (0, 0), manifest.analysis, manifest.analysis)


def find_stemming(path: Path, manifest: Manifest, shard: Shard | None = None) -> Stemming | None:
    """Return the recorded stemming. An index of release 0.1.0 has none, unless its terms suggest another release."""
    stemmer = manifest.analysis.stem
    if manifest.stemming or not (telltales := telltale_terms(stemmer)):
        return manifest.stemming
    return suspect_release(stemmer, held_terms(open_terms(path, manifest, shard), telltales))


def check_stemmers(paths: list[Path], manifests: list[Manifest], shard: Shard) -> None:
    """Refuse an index that was stemmed otherwise, and warn of one that may have been."""
    for path, manifest in zip(paths, manifests, strict=True):
        stemming = find_stemming(path, manifest, shard if len(paths) == 1 else None)
        with world().local_section():  # Each node may have its own installation.
            check_stemming(manifest.analysis.stem, stemming, path, REBUILD)
        if world().rank == 0 and (doubt := doubt_about_release(manifest.analysis.stem, stemming, path, REBUILD)):
            notes.warning(doubt)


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


def check_unsuspected(path: Path, manifest: Manifest) -> None:
    """Refuse an index that another release seems to have stemmed, unless its stored text has settled that."""
    stemming = None if manifest.store_text else find_stemming(path, manifest)
    if stemming and stemming.is_suspected:
        raise UserError(
            f"the files of {path} are whole, but PyStemmer {stemming.release} seems to have made some of its stems, "
            f"and it stores no text to verify them with. To be sure of every word, {REBUILD}."
        )


def check_stored_words(partition: Partition, manifest: Manifest, terms: Strings) -> None:
    """If the stemmer may have changed, verify that each word of the stored titles and text still finds its term."""
    analysis, stored = manifest.analysis, partition.record.stored
    if analysis.stem == "none" or (manifest.stemming and is_certain(manifest.stemming)):
        return
    lexicon = set(terms.tolist())
    for first in range(0, stored, _DOCUMENTS_AT_ONCE):
        records = read_records(partition.container, first, min(first + _DOCUMENTS_AT_ONCE, stored)).tolist()
        texts = [text for record in records for _, text in fields_of(record)]
        words = list(dict.fromkeys(split_texts(texts, analysis.legacy).words))
        for word, term in zip(words, analysis.terms(words), strict=True):
            if term.encode() not in lexicon:
                raise UserError(
                    f'{partition.container.path.parent} has the word "{word}", but not under its present stem '
                    f'"{term}". Install the release of PyStemmer that built it, or {REBUILD}.'
                )
