import pytest
from weighted_documents import make_vectors

import testbed


@pytest.fixture(scope="session", params=["whole", "fractional", "mixed"])
def vectors(request):
    return make_vectors(700, request.param)


@pytest.fixture(scope="session")
def weighted(vectors, tmp_path_factory):
    """An index of several partitions."""
    return testbed.build(tmp_path_factory.mktemp("weighted") / "index", vectors, store_text=True, memory="1M")


@pytest.fixture(scope="session")
def topics():
    return {one["id"]: one["vector"] for one in make_vectors(12, "fractional", 2) if one["vector"]}
