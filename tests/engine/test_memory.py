"""The engine's memory follows the postings and the results, not the number of fields or the longest docno."""

import json
import tracemalloc

import pytest

import testbed


def test_bm25f_costs_no_more_for_thousands_of_fields(tmp_path):
    documents = [{"docno": f"d{n}", "text": "tea", f"field{n % 2000}": "tea milk"} for n in range(20_000)]
    testbed.build(tmp_path / "index", documents).run(["milk"], model="bm25f")
    index = testbed.open(tmp_path / "index")
    tracemalloc.start()
    try:
        run = index.run(["tea"], model="bm25f", field_weights="field7=900", k=10)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert {docno for docno, _ in run["1"]} == {f"d{n}" for n in range(7, 20_000, 2000)}
    assert peak < 20 << 20  # A column of lengths for each field would be 160 MB.


@pytest.mark.mpi
def test_a_few_long_docnos_do_not_widen_what_ranks_exchange(tmp_path, python):
    docnos = [*(f"d{number}" for number in range(600)), *("x" * 1000 + end for end in ("", "a", "b", "c")), "x" * 8]
    index = testbed.build(tmp_path / "index", [{"docno": docno, "text": "tea"} for docno in docnos])
    script = """
import json, sys, testbed
from testbed.machine.world import world
run = testbed.open(sys.argv[1]).run(["tea"] * 20, k=500)
world().on_root(lambda: print(json.dumps([run["20"], run.record["bytes_sent"]])))
"""
    results, sent = json.loads(python("-c", script, index.paths[0], ranks=3).stdout)
    assert [docno for docno, _ in results] == sorted(docnos, reverse=True)[:500]
    assert sent < 20 * 500 * 100
