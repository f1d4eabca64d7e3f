"""The same settings give the same run as in release 0.1.0, byte for byte."""

import json

import pytest
from golden.runs import CASES, DEPTHS, DIGESTS, Materials

RECORDED = json.loads(DIGESTS.read_text())


@pytest.fixture(scope="module")
def materials(tmp_path_factory):
    return Materials(tmp_path_factory.mktemp("golden"))


@pytest.mark.parametrize("name", CASES)
def test_the_run_is_that_of_the_first_release(materials, name):
    assert {str(k): materials.digest(CASES[name], k) for k in DEPTHS} == RECORDED[name]
