"""Hooks, the models of positions and passages, on a collection small enough to work out by hand.

Each function takes a while to compile, so a parameter chooses among the faults of one.
"""

import inspect
import math
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import testbed
from testbed.models.registry import find_model

# In "a", cat is the words 1, 3 and 7, and dog is 2, 4 and 9. There are 4 documents and 16 words.
DOCUMENTS = [
    {"docno": "a", "title": "Cat", "text": "Dog cat. Dog elk elk.\n\nCat elk dog."},
    {"docno": "b", "text": "Elk cat elk"},
    {"docno": "c", "text": ""},
    {"docno": "d", "text": "Elk elk fox fox"},
]
NEARNESS = 1 + 1 + 1 + 1 / 3**2 + 1 / 2**2
SATURATION = 1.2 * (0.25 + 0.75 * 9 / 4)
BM25 = (math.log(2) + math.log(10 / 3)) * 2.2 * 3 / (3 + SATURATION)
TABLE = (1.0, 2.0, 3.0)


def count(tf, doc, term, collection, density=0.0):
    return tf * (tf / doc.length) ** density


def digits(place, doc):
    return place.word + 10 * place.sentence + 100 * place.paragraph + 1000 * place.field


def company(place, doc):
    return place.sentence_terms + 10 * place.paragraph_terms


def powers(place, doc):
    return place.word**-2 + 2**-place.sentence


def adjacent(matches, doc, collection):
    total = 0.0
    for i in range(1, len(matches.word)):
        if matches.term[i] != matches.term[i - 1]:
            total += (matches.word[i] - matches.word[i - 1]) ** -2
    return total


def tf_itself(tf, weight, doc, term, collection):
    return tf


def long_ones(doc, collection):
    return doc.length / collection.mean_length


def make_model(part=None, hook=None, **declared):
    model = testbed.weighting(monotone=True)(count)
    if part:
        getattr(model, part)(hook, **declared)
    return model


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    return testbed.build(tmp_path_factory.mktemp("by-hand") / "index", DOCUMENTS, store_text=True)


def scores(index, text, model, **options):
    return dict(index.run([text], model=model, **options)["1"])


@pytest.mark.parametrize(
    ("part", "hook", "text", "expected"),
    [
        ("occurrence", digits, "dog", {"a": (2 + 4 + 9) + 10 * (2 + 3 + 4) + 100 * (1 + 1 + 2) + 1000 * (2 + 2 + 2)}),
        ("occurrence", company, "cat dog", {"a": (1 + 2 + 2 + 1 + 2 + 2) + 10 * 2 * 6, "b": 11}),
        ("occurrence", powers, "dog", {"a": (1 / 4 + 1 / 16 + 1 / 81) + (1 / 4 + 1 / 8 + 1 / 16)}),
        ("positions", adjacent, "cat dog", {"a": 6 + NEARNESS, "b": 1}),
        ("prior", long_ones, "cat cat dog", {"a": 9 + 9 / 4, "b": 2 + 3 / 4}),
    ],
)
def test_each_hook(index, part, hook, text, expected):
    assert scores(index, text, make_model(part, hook)) == pytest.approx(expected)


def test_bm25tp(index):
    for_cat, for_dog = math.log(4 / 1) * NEARNESS, math.log(4 / 2) * NEARNESS
    closeness = math.log(4 / 2) * 2.2 * for_cat / (for_cat + SATURATION) + 1 * 2.2 * for_dog / (for_dog + SATURATION)
    found = scores(index, "cat dog", "bm25tp")
    assert found == pytest.approx({"a": BM25 + closeness, "b": scores(index, "cat", "bm25")["b"]})


def test_mindist(index):
    alone = scores(index, "cat", "bm25")["b"] + math.log(0.3 + math.exp(-3))
    assert scores(index, "cat dog", "mindist") == pytest.approx(
        {"a": BM25 + math.log(0.3 + math.exp(-1)), "b": alone}, rel=1e-5
    )
    with pytest.raises(testbed.UserError, match="base bm25tp has its own score for positions"):
        scores(index, "cat dog", "mindist:base=bm25tp")


def test_plm(index):
    def likelihood(cat, elk, length):
        return math.log((cat + 4 * 4 / 16) / (length + 4) / (4 / 16) * (elk + 4 * 7 / 16) / (length + 4) / (7 / 16))

    # The middle word of "b" is its best position. The kernel is e^-0.5 on each side, and reaches 1.5 words each way.
    best = likelihood(1, 2 * math.exp(-0.5), math.sqrt(2 * math.pi) * math.erf(1.5 / math.sqrt(2)))
    found = scores(index, "cat elk", "plm:mu=4,sigma=1,gamma=0.75")
    assert found["b"] == pytest.approx(0.75 * best + 0.25 * likelihood(1, 2, 3), rel=1e-5)
    # With no match, the best position is an end, from which the kernel reaches 0.5 words one way and 2.5 the other.
    seen = math.sqrt(math.pi / 2) * (math.erf(0.5 / math.sqrt(2)) + math.erf(2.5 / math.sqrt(2)))
    run = index.run({"1": "dog"}, model="plm:mu=4,sigma=1,gamma=0.75", rerank={"1": {"b": 1.0}})
    assert dict(run["1"]) == pytest.approx({"b": 0.75 * math.log(4 / (seen + 4)) + 0.25 * math.log(4 / 7)}, rel=1e-5)
    for other, weight in ("dog^-1", -1), ('"dog cat"', 1):
        more = index.run({"1": f"cat elk {other}"}, model="plm:mu=4,sigma=1,gamma=0.75", syntax=True)
        assert dict(more["1"])["b"] == pytest.approx(found["b"] + weight * run["1"][0][1], rel=1e-5)


@pytest.mark.parametrize(
    ("passages", "score", "words", "text"),
    [
        ("sentence", 1**2 / 2, (2, 3), "**Dog** cat."),
        ("paragraph", 2**2 / 6, (1, 6), "Cat | **Dog** cat. **Dog** elk elk."),
        ("window:size=3,step=1", 2**2 / 3, (2, 4), "**Dog** cat. **Dog**"),
        ("window:size=8,step=8", 1**2 / 1, (9, 9), "**dog**."),
        ("window", 3**2 / 9, (1, 9), "Cat | **Dog** cat. **Dog** elk elk. Cat elk **dog**."),
    ],
)
def test_each_kind_of_passage(index, passages, score, words, text):
    [hit] = index.search("dog", model=make_model().using(density=1), passages=passages, explain=True)
    assert (hit.score, hit.passage[:2], hit.passage.excerpt.marked()) == (pytest.approx(score), words, text)
    [part] = hit.explanation
    assert (part.occurrences, part.length) == (text.count("**") / 2, words[1] - words[0] + 1)


def test_a_hook_on_a_copy_of_a_built_in_model_reads_values(index):
    model = find_model("bm25").using()
    model.prior(lambda doc, collection: doc.rank)
    found = scores(index, "cat dog", model, values={"rank": {"a": 7}}, missing={"rank": 0})
    assert (found["a"], scores(index, "cat dog", "bm25")["a"]) == pytest.approx((BM25 + 7, BM25))


@pytest.mark.parametrize(
    ("passages", "message"),
    [
        ("page", "no 'page'; choose from sentence, paragraph, window"),
        ("sentence:size=3", "no parameter 'size'"),
        ("window:width=3", "it has size, step"),
        ("window:size=many", "size must be a number"),
        *((f"window:{values}", "size is 1 to") for values in ("size=0", "size=-4", "size=4,step=5", "step=0")),
        *((f"window:{values}", "size is 1 to") for values in ("step=-1", "size=1e9", "size=500,step=1")),
        *((f"window:{values}", "whole number") for values in ("size=2.5", "step=1.5")),
        (150, "sentence, paragraph or window"),
        (True, "sentence, paragraph or window"),
    ],
)
def test_bad_passages(index, passages, message):
    with pytest.raises(testbed.UserError, match=message):
        index.run(["cat"], passages=passages)


def test_position_points_to_the_hook(index):
    with pytest.raises(testbed.UserError, match=r"digits must take only a paragraph's number.*@model.occurrence"):
        index.run(["cat"], position=digits)


def faulty_occurrence(place, doc, fault=0):
    if place.word < 9:
        return 1.0
    if fault == 1:
        return TABLE[place.sentence]
    return -1.0 if fault == 2 else math.inf


def faulty_positions(matches, doc, collection, fault=0):
    if doc.length != 9:
        return 0.0
    if fault == 1:
        return matches.word[len(matches.word)]
    if fault == 2:
        return matches.df[matches.word[-1]]
    if fault == 3:
        return 1 // (matches.word[0] - 1)
    while fault == 4:
        fault *= 1
    return math.nan


def faulty_prior(doc, collection, fault=0):
    if fault == 1:
        return TABLE[int(doc.length) // 2]
    return math.log(9 - doc.length)


def place_of(function, text):
    lines, first = inspect.getsourcelines(function)
    return f"{__file__}:{first + next(at for at, line in enumerate(lines) if text in line)}: "


@pytest.mark.parametrize("passages", [None, "window"])
@pytest.mark.parametrize(
    ("hook", "fault", "line", "message"),
    [
        (faulty_occurrence, 1, "TABLE", "IndexError"),
        (faulty_occurrence, 2, "def ", "no finite weight of zero or more"),
        (faulty_occurrence, 3, "def ", "no finite weight of zero or more"),
        (faulty_positions, 1, "len(", "IndexError"),
        (faulty_positions, 2, "matches.df", "IndexError"),
        (faulty_positions, 3, "//", "divide by zero"),
        (faulty_positions, 5, "def ", "no finite value of positions"),
        (faulty_prior, 1, "TABLE", "IndexError"),
        (faulty_prior, 2, "math.log", "ValueError"),
    ],
)
def test_a_fault_names_the_line_and_the_document(index, hook, fault, line, message, passages):
    model = make_model(hook.__name__.removeprefix("faulty_"), hook).using(fault=fault)
    with pytest.raises(testbed.UserError, match=f"(?s){message}.*the document a") as caught:
        index.run(["cat dog"], model=model, passages=passages)
    assert str(caught.value).startswith(place_of(hook, line))
    assert scores(index, "cat dog", "bm25")["a"] == pytest.approx(BM25)


def misspelt_place(place, doc):
    return 1 / place.sentance


def misspelt_matches(matches, doc, collection):
    return matches.words[0]


def writes_to_matches(matches, doc, collection):
    matches.word[0] = 0
    return 1.0


@pytest.mark.parametrize(
    ("part", "hook", "line", "message"),
    [
        ("occurrence", misspelt_place, "return", "(?s)'sentance'.*It has word, sentence, paragraph"),
        ("positions", misspelt_matches, "return", "(?s)'words'.*It has word, sentence, paragraph"),
        ("positions", writes_to_matches, "= 0", "only matches.scratch may be written"),
    ],
)
def test_a_slip_is_found_before_the_run(index, part, hook, line, message):
    with pytest.raises(testbed.UserError, match=message) as caught:
        index.run(["cat"], model=make_model(part, hook))
    assert str(caught.value).startswith(place_of(hook, line))


@pytest.mark.parametrize(
    ("part", "hook", "declared", "message"),
    [
        ("occurrence", adjacent, {}, r"adjacent must take \(place, doc\)"),
        ("positions", digits, {}, r"digits must take \(matches, doc, collection\)"),
        ("prior", adjacent, {}, r"adjacent must take \(doc, collection\)"),
        ("positions", adjacent, {"bound": digits}, r"digits must take \(tf, weight, doc, term, collection\)"),
        ("positions", adjacent, {"bound": math.nan}, "must be a number or a function"),
        ("positions", adjacent, {"bound": 1, "decay": 2}, "for a bound that is a function"),
        ("positions", adjacent, {"bound": tf_itself, "decay": -1}, "a power from 0 to 8"),
        ("occurrence", digits, {"bound": count}, "must be a number$"),
    ],
)
def test_a_wrong_signature(part, hook, declared, message):
    with pytest.raises(testbed.UserError, match=message):
        make_model(part, hook, **declared)


def test_ctrl_c_stops_a_hook_that_loops(index):
    """The hook is first run on a document for which it ends, so that the signal cannot arrive while it is compiled."""
    script = f"""
import signal, testbed
from test_structure_by_hand import faulty_positions, make_model
signal.signal(signal.SIGINT, signal.default_int_handler)
index, model = testbed.open({str(index.paths[0])!r}), make_model("positions", faulty_positions).using(fault=4)
index.run(["fox"], model=model)
try:
    print("ready", flush=True)
    index.run(["dog"], model=model)
except KeyboardInterrupt:
    print(len(index.run(["cat dog"], model="bm25tp")["1"]))
"""
    command, folder = [sys.executable, "-c", script], Path(__file__).parent
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=folder) as process:
        try:
            assert process.stdout.readline() == "ready\n"
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.5)
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=120)[0] == "2\n"
        finally:
            process.kill()


@pytest.mark.parametrize(
    ("part", "hook", "declared", "note"),
    [
        ("occurrence", digits, {"bound": 1}, "gives an occurrence more than its bound"),
        ("positions", adjacent, {"bound": 0.5}, "adds more for positions than its bound"),
        (
            "positions",
            adjacent,
            {"bound": lambda tf, weight, doc, term, collection: 0.1},
            "adds more for positions than its",
        ),
        ("positions", adjacent, {"bound": tf_itself, "decay": 3}, "adds more for positions than its bound"),
    ],
)
def test_a_false_bound_is_dropped(tmp_path, monkeypatch, caplog, part, hook, declared, note):
    """The best document has the fewest occurrences, so a screen that trusted the bound would drop it."""
    texts = ["cat elk elk " * 5 + "dog elk elk " * 3] * 300 + ["Elk.\n\n" * 40 + "cat dog " * 3]
    monkeypatch.setenv("TESTBED_WINDOW", "64")
    index = testbed.build(tmp_path / "index", [{"docno": f"d{at}", "text": text} for at, text in enumerate(texts)])
    run = index.run(["cat dog"], model=make_model(part, hook, **declared), k=2)
    assert run["1"] == index.run(["cat dog"], model=make_model(part, hook))["1"][:2]
    assert run["1"][0][0] == "d300" and note in caplog.text
