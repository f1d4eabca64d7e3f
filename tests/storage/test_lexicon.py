"""Terms and docnos are front-coded, so these cases share long prefixes and cross the bounds of groups."""

import random
from collections import Counter

import numpy as np
import pytest

import testbed
from testbed.strings import strings_of


def random_strings(rng, count):
    stems = ["", "a", "abcdefg", "abcdefgh", "é" * 9, "m" * 300]
    return {
        rng.choice(stems) + "".join(rng.choices("ab", k=rng.choice([1, 2, 3, 6, 14, 15, 16]))) for _ in range(count)
    }


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """Return an index of one partition, and each docno's words. Their counts take every form that a term's can."""
    rng = random.Random(0)
    terms, docnos = sorted(random_strings(rng, 3000)), sorted(random_strings(rng, 900))
    rng.shuffle(terms)
    words = {docno: rng.choices(terms, 1 / np.arange(1, len(terms) + 1), k=rng.randint(1, 40)) for docno in docnos}
    documents = [{"docno": docno, "text": " ".join(own)} for docno, own in words.items()]
    return testbed.build(tmp_path_factory.mktemp("lexicon") / "index", documents, stem="none"), words


def test_every_term_is_found_with_its_counts_and_no_other_is(built):
    index, words = built
    counts = [Counter(own) for own in words.values()]
    held = sorted(set().union(*counts))
    asked = [*held, *(term[:-1] for term in held), *(term + end for term in held for end in "\0a"), "", "zz"]
    frequencies = {term: [count[term] for count in counts if term in count] for term in held}
    expected = [(len(own), sum(own), max(own, default=0)) for own in (frequencies.get(term, []) for term in asked)]
    assert index.snapshot.shard.cursors(asked)[["df", "cf", "max_tf"]][:, 0].tolist() == expected
    assert index.snapshot.shard.lexicon(0)[0].decode() == held


@pytest.mark.parametrize("prefix", ["a", "abcdefgha", "b", "ééé", "m" * 300 + "ab", "0", "𝔷"])
def test_a_range_of_terms_is_read_without_the_rest(built, prefix):
    index, words = built
    ranges = strings_of([prefix.encode()]), strings_of([prefix.encode() + b"\xff"])
    terms, _ = testbed.open(index.paths[0]).snapshot.shard.lexicon(0, ranges)
    expected = sorted({word for own in words.values() for word in own if word.startswith(prefix)})
    assert [term for term in terms.decode() if term.startswith(prefix)] == expected
    assert terms.size <= len(expected) + 32


def test_a_few_docnos_are_decoded_as_all_are(built):
    index, words = built
    shard = index.snapshot.shard
    docnos, [(partition, _, _)] = shard.docnos.decode(), shard.segments
    assert dict(zip(docnos, shard.lengths.tolist(), strict=True)) == {docno: len(own) for docno, own in words.items()}
    assert [docnos[document] for document in shard.by_docno] == sorted(words)
    for low in range(0, shard.size - 20, 7):
        assert partition.docnos_between(low, low + 20).decode() == docnos[low : low + 20]


def test_results_have_their_docnos_before_and_after_all_are_decoded(tmp_path):
    documents = [{"docno": f"d{number:05}", "text": f"w{number}x all"} for number in range(30_000)]
    index = testbed.build(tmp_path / "index", documents[15_000:])
    index.add(documents[:15_000])
    assert len(index.snapshot.shard.segments) == 2
    for number in range(0, 15_000, 1_000):
        found = index.run({"1": f"w{number}x w{29_999 - number}x"})["1"]
        assert [docno for docno, _ in found] == [f"d{29_999 - number:05}", f"d{number:05}"]


def test_damage_to_the_lexicon_is_found_when_its_page_is_read(tmp_path):
    index = testbed.build(tmp_path / "index", [{"docno": "d", "text": " ".join(f"w{n}x" for n in range(40_000))}])
    container = index.snapshot.shard.segments[0].partition.container
    lexicon, content = container.view_unverified("lexicon").tobytes(), bytearray(container.path.read_bytes())
    content[content.index(lexicon) + len(lexicon) // 2] ^= 1
    container.path.unlink()
    container.path.write_bytes(content)
    damaged = testbed.open(tmp_path / "index")
    with pytest.raises(testbed.UserError, match="fails its checksum"):
        damaged.run([f"w{number}x" for number in range(0, 40_000, 100)])
    assert len(damaged.run({"1": "w0x"})["1"]) == 1
