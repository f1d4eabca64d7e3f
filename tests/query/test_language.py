import random
from collections import Counter

import generate
import pytest

import testbed
from testbed.query.analyzer import Analyzer
from testbed.query.parser import parse_queries
from testbed.query.tree import InField, InLead, Phrase, read_simple, spell
from testbed.text.analysis import Analysis
from testbed.text.stop import ENGLISH

ANALYZER = Analyzer(Analysis(), ENGLISH)


def random_query(rng, depth, field=None):
    """(text, the oracle's node, the terms that the model weighs)"""

    def leaf(text, node):
        node = ("field", field, node) if field else node
        return text, node, Counter({node: 1})

    kind = rng.choice(["word", "word", "phrase", "prefix"] if depth == 0 else [*OPERATORS])
    if kind == "word":
        return leaf(*generate.words(rng, 1) * 2)
    if kind == "phrase":
        words = generate.words(rng, rng.randint(2, 3))
        return leaf(f'"{" ".join(words)}"', ("phrase", *words))
    if kind == "prefix":
        prefix = rng.choice(["w1", "w3", "xx"])
        return leaf(f"{prefix}*", ("prefix", prefix))
    if kind == "field":
        field = rng.choice(["title", "text"])
        text, node, terms = random_query(rng, depth - 1, field)
        return f"{field}:({text})", node, terms
    count = 1 if kind == "lead" else 2 if kind in ("near", "pre", "not") else rng.randint(2, 3)
    texts, nodes, weights = zip(*(random_query(rng, rng.randrange(depth), field) for _ in range(count)), strict=True)
    number = rng.randint(1, count) if kind == "atleast" else rng.choice([1, 2, 6])
    text, node = OPERATORS[kind](texts, nodes, number)
    if node[0] != "atleast":
        return text, node, Counter({node: 1})
    if kind == "weight":
        return text, node, Counter({term: 2 * weight for term, weight in sum(weights, Counter()).items()})
    return text, node, weights[0] if kind == "not" else sum(weights, Counter())


OPERATORS = {
    "near": lambda texts, nodes, n: (f"({texts[0]} NEAR/{n} {texts[1]})", ("near", n, *nodes)),
    "pre": lambda texts, nodes, n: (f"({texts[0]} PRE/{n} {texts[1]})", ("pre", n, *nodes)),
    "sentence": lambda texts, nodes, n: (f"({' /s '.join(texts)})", ("sentence", *nodes)),
    "paragraph": lambda texts, nodes, n: (f"({' /p '.join(texts)})", ("paragraph", *nodes)),
    "syn": lambda texts, nodes, n: (f"SYN({' '.join(texts)})", ("syn", *nodes)),
    "lead": lambda texts, nodes, n: (f"LEAD({texts[0]})", ("lead", *nodes)),
    "and": lambda texts, nodes, n: (f"({' AND '.join(texts)})", ("atleast", len(nodes), *nodes)),
    "or": lambda texts, nodes, n: (f"({' OR '.join(texts)})", ("atleast", 1, *nodes)),
    "weight": lambda texts, nodes, n: (f"({' '.join(texts)})^2", ("atleast", 1, *nodes)),
    "not": lambda texts, nodes, n: (f"({texts[0]} NOT {texts[1]})", ("atleast", 2, nodes[0], ("not", nodes[1]))),
    "atleast": lambda texts, nodes, n: (f"ATLEAST/{n}({' '.join(texts)})", ("atleast", n, *nodes)),
    "field": None,
}


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    return generate.built(tmp_path_factory.mktemp("language") / "index", generate.documents(7, 300), memory="1M")


@pytest.mark.parametrize("seed", range(6))
def test_random_nested_queries_agree_with_the_oracle(pair, seed):
    index, oracle = pair
    rng = random.Random(seed)
    queries = {str(number): random_query(rng, rng.randint(0, 3)) for number in range(1, 41)}
    run = index.run({topic: query[0] for topic, query in queries.items()}, syntax=True)
    assert sum(bool(results) for results in run.values()) > 15
    for topic, (_, node, terms) in queries.items():
        generate.assert_close(run[topic], oracle.search(terms, select=node))


def test_a_printed_query_reads_back_with_the_same_results(pair):
    rng = random.Random(0)
    topics = {str(number): random_query(rng, 2)[0] for number in range(1, 40)}
    printed = dict(zip(topics, map(str, parse_queries(topics, ANALYZER)), strict=True))
    again = pair[0].run(printed, syntax=True)
    for topic, results in pair[0].run(topics, syntax=True).items():
        generate.assert_close(again[topic], results)


@pytest.mark.parametrize("with_pairs", [False, True])
def test_words_and_quotes_are_read_alike_with_and_without_the_grammar(with_pairs):
    rng = random.Random(0)
    pieces = ["rates", "Rate", "the", "of", "7", "é", "北京", "a_b", "_", "ORE", "and", *" " * 8]

    def piece():
        text = "".join(rng.choices(pieces, k=rng.randint(0, 6)))
        return f'"{text}"' if rng.random() < 0.4 else f" {text} "

    texts = ["".join(piece() for _ in range(rng.randint(0, 4))) for _ in range(600)]
    flat = parse_queries(dict(enumerate(texts)), ANALYZER, with_pairs)
    # A tab means what a space does, but sends the query through the grammar.
    parsed = [parse_queries({"": f"{text}\t"}, ANALYZER, with_pairs)[0] for text in texts]
    assert flat == parsed
    assert [list(query.terms) for query in flat] == [list(query.terms) for query in parsed]


@pytest.mark.parametrize("analysis", [Analysis(), Analysis(stem="porter", language=None), Analysis(stem="none")])
def test_a_query_is_analysed_alike_with_and_without_punctuation_after_it(analysis):
    rng, analyzer = random.Random(0), Analyzer(analysis, ENGLISH)
    texts = [" ".join(rng.choices(["Rates", "rate", "THE", "s", "7", "dying", ""], k=size % 9)) for size in range(200)]
    expected = [list(query.terms.items()) for query in analyzer.queries([f"{text};" for text in texts])]
    assert [list(analyzer.queries([text])[0].terms.items()) for text in texts] == expected


def test_fuzzed_queries_run_or_get_a_clear_error(pair):
    pieces = ["(", ")", '"', " ", " ", " ", "AND", "OR", "NOT", "NEAR/", "PRE/2", "/s", "/p", "SYN(", "ATLEAST/2(", "^"]
    pieces += [
        "*",
        ":",
        "=",
        "title:",
        "w0x",
        "w1x",
        " w2x ",
        "the",
        "2",
        "-",
        ".",
        "é",
        "北",
        "\0",
        "1e99",
        "“",
        "²",
        "'s",
    ]
    rng, answered = random.Random(1), 0
    for _ in range(3000):
        try:
            pair[0].run({"1": "".join(rng.choices(pieces, k=rng.randint(1, 9)))}, syntax=True, k=3)
            answered += 1
        except testbed.UserError as error:
            assert "column" in str(error) or "no field" in str(error)
    assert 300 < answered < 2700


@pytest.mark.parametrize(
    ("text", "column", "problem"),
    [
        ("oil AND (gas OR coal", 9, "never closed"),
        ('oil "crude price', 5, "never closed"),
        ("oil AND", 8, "expected a word"),
        ("oil) gas", 4, "closes nothing"),
        ("oil NEAR gas", 5, "NEAR/n"),
        ("oil^heavy", 4, "a weight is a number"),
        ("gas o*l", 5, "end of a word"),
        ("oil near/3 gas", 5, "NEAR/5"),
        ('"oil gas"~3', 10, "NEAR/5"),
        ("oil && gas", 5, "AND or OR"),
        ("syn(oil gas)", 1, "in capitals"),
        ("oil -gas", 5, "NOT word"),
        ("title: oil", 1, "no space"),
        ("wom?n", 1, "only wildcard"),
        ("ATLEAST/3(oil gas)", 1, "from 1 to 2"),
        ("(NOT oil) /s gas", 11, "words on both sides"),
        ("(" * 5000, 52, "nest 50 deep"),
        ("oil" + " PRE/1 oil" * 60, 515, "nest 50 deep"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_syntax_error_points_at_its_column(text, column, problem):
    with pytest.raises(testbed.UserError, match=f"topic 7, column {column}: .*{problem}"):
        parse_queries({"7": text}, ANALYZER)


@pytest.fixture(scope="module")
def prose(tmp_path_factory):
    texts = {
        "1": "Information retrieval is hard.",
        "2": "The Who played to be or not to be.",
        "3": "An anti-missile system. Oil prices fell.",
        "4": "A missile, anti or not. OPEC raised oil prices.",
    }
    documents = [{"docno": docno, "title": "news", "text": text} for docno, text in texts.items()]
    return testbed.build(tmp_path_factory.mktemp("prose") / "index", documents)


@pytest.mark.parametrize(
    ("query", "docnos"),
    [
        ("retrieval*", "1"),
        ("retrieva*", "1"),
        ('"inform* retriev*"', "1"),
        ("the who", ""),
        ('"the who"', "2"),
        ("“to be”", "2"),
        ("anti-missile", "34"),
        ("anti-missile AND oil", "3"),
        ("oil prices NOT opec", "3"),
        ("NOT oil", "12"),
        ('"news information"', ""),
        ("news NEAR/3 information", ""),
        ("news /p information", "1"),
        ("head:news AND =inform", "1"),
    ],
)
def test_queries_mean_what_they_say(prose, query, docnos):
    assert sorted(docno for docno, _ in prose.run({"1": query}, syntax=True)["1"]) == list(docnos)


def test_bare_words_are_read_as_plain_text_is(prose):
    topics = {"1": "the anti-missile oil prices, oil system"}
    assert prose.run(topics, syntax=True, phrases=True) == prose.run(topics, phrases=True)


def test_an_unknown_field_is_refused(prose):
    with pytest.raises(testbed.UserError, match="no field 'titel'; it has text, title"):
        prose.run({"1": "titel:news"}, syntax=True)


def test_truncation_has_a_limit(tmp_path):
    index = testbed.build(tmp_path / "index", [{"docno": "1", "text": " ".join(f"a{n}" for n in range(100_001))}])
    assert len(index.run({"1": "a1*"}, syntax=True)["1"]) == 1
    with pytest.raises(testbed.UserError, match="more than 100,000 terms"):
        index.run({"1": "a*"}, syntax=True)


def test_a_stop_list_of_words_may_be_longer_than_a_file_name(pair):
    stop = ",".join(f"w{number}x" for number in range(1, 200))
    assert pair[0].run({"1": "w0x w1x w150x"}, stop=stop) == pair[0].run({"1": "w0x"})


@pytest.mark.parametrize("word", ["Prices", "AND", "the", "a_1", "économi", "東京", "1", "LEAD"])
def test_a_simple_spelling_is_read_as_the_parser_reads_it(word):
    for node in word, InField((word,), "title"), InLead((word,)), Phrase((word, word)):
        [query] = parse_queries({"": spell(node)}, ANALYZER)
        assert [read_simple(spell(node))] == list(query.terms) == [node]
    assert not any(map(read_simple, [word, f"={word}^2", f'="{word} b c"', f"={word} =b", f"={word}\n"]))
