"""An index can be searched only with a stemmer like the one that built it."""

from pathlib import Path

from testbed.errors import UserError, notes
from testbed.machine.world import world
from testbed.reader.analyses import open_terms
from testbed.reader.terms import held_terms
from testbed.storage.manifest import REBUILD, Manifest
from testbed.storage.partition import Partition
from testbed.storage.shard import Shard
from testbed.storage.texts import fields_of, read_records
from testbed.strings import Strings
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
