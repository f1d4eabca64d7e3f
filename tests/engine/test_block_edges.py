"""Lists that end exactly with a block, or just beside its end, which random collections seldom have."""

import generate
import pytest

QUERIES = {
    '"w1x w2x"': ({("phrase", "w1x", "w2x"): 1}, None),
    "w1x NEAR/3 w2x": ({("near", 3, "w1x", "w2x"): 1}, None),
    "w1x AND w2x": ({"w1x": 1, "w2x": 1}, ("atleast", 2, "w1x", "w2x")),
    "w2x OR (w1x AND w3x)": ({"w2x": 1, "w1x": 1, "w3x": 1}, ("atleast", 1, "w2x", ("atleast", 2, "w1x", "w3x"))),
}


@pytest.mark.parametrize("df", [127, 128, 129, 255, 256, 257])
@pytest.mark.parametrize("together", [5, 127, 128])
def test_a_document_after_a_lists_end_is_not_in_it(tmp_path, df, together):
    def words(number):
        return ["w1x"] * (number < together or number == 300) + ["w2x"] * (number < df) + ["w3x"]

    documents = [{"docno": f"{number:04}", "title": [], "body": [[words(number)]]} for number in range(400)]
    index, oracle = generate.built(tmp_path / "index", documents)
    for text, (terms, select) in QUERIES.items():
        assert index.run({"1": text}, syntax=True)["1"] == oracle.search(terms, select=select)
