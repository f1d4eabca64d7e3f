import random

import generate
import pytest

from testbed.engine.docnos import numbers_of
from testbed.engine.vectors import vectors


@pytest.mark.parametrize("count", [0, 2, 500])
def test_vectors_are_the_oracles_counts(tmp_path, count):
    index, oracle = generate.built(tmp_path / "index", generate.documents(3, 700), memory="3M")
    corpus = index.snapshot.corpus()
    docnos = random.Random(count).choices(list(oracle.docs), k=count)
    found = vectors(corpus, numbers_of(corpus, docnos))
    assert len(found.offsets) == count + 1
    for row, docno in enumerate(docnos):
        cells = slice(found.offsets[row], found.offsets[row + 1])
        pairs = list(zip(found.term_names(found.columns[cells]), found.counts[cells].tolist(), strict=True))
        assert pairs == sorted(oracle.docs[docno].counts.items())
