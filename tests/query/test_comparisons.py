import pytest

import testbed


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    documents = [{"docno": "a", "text": "kelp price 40"}, {"docno": "b", "text": "kelp", "price": 50}]
    return testbed.build(tmp_path_factory.mktemp("comparisons") / "index", documents)


@pytest.mark.parametrize(
    "comparison",
    ["price>40", "price<=40", "price > 40", "price>= -4.5", "price=40", "price != 40", "text:>40", "(name<smith)"],
)
def test_a_comparison_is_refused_and_not_searched_as_words(index, comparison):
    with pytest.raises(testbed.UserError, match="cannot compare values"):
        index.search(f"kelp AND {comparison}")


def test_the_same_signs_are_text_in_quotes_and_in_plain_topics(index):
    assert index.search('"price>40"').query == '="price 40"'
    assert index.search("price>40", syntax=False).query == index.search("price =40").query == "=price =40"
    assert index.search("text:=40 <kelp> e=mc2").query == "text:=40 =kelp =e =mc2"


@pytest.mark.parametrize("query", ["kelp->price", "price->40", "price-->40", "kelp<-price", "kelp<price>"])
def test_arrows_and_brackets_are_no_comparisons(index, query):
    assert index.search(query)[0].docno == "a"
