import generate
import pytest
from oracle import as_text

import testbed


@pytest.fixture(scope="session")
def index(tmp_path_factory):
    """It has two partitions, deleted documents, stored text and many tied scores."""
    documents = list(map(as_text, generate.documents(12, 700)))
    index = testbed.build(tmp_path_factory.mktemp("pipeline") / "index", documents[:500], store_text=True)
    index.add(documents[500:])
    index.delete([document["docno"] for document in documents[::9]])
    return index


@pytest.fixture(scope="session")
def topics():
    return generate.topics(12, 9) | {"10": "w3x unheard w17x w3x", "none": "unheard"}
