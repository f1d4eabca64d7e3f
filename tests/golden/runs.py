"""The settings of the golden runs, and how each run is made. Only the documented API is used.

`digests.json` holds what release 0.1.0 gave. To record a new case, put that release first on the path:

    cd tests && PYTHONPATH=CHECKOUT_OF_0.1.0 python -m golden.runs
"""

import hashlib
import json
import math
import tempfile
from functools import cached_property
from pathlib import Path

from golden import collection

import testbed

DIGESTS = Path(__file__).with_name("digests.json")
DEPTHS = (10, 1000)
DOCUMENTS = 6000


@testbed.weighting(monotone=True)
def pivoted(tf, doc, term, collection, slope=0.2):
    norm = 1 - slope + slope * doc.length / collection.mean_length
    return math.log1p(tf) / norm * math.log((collection.size + 1) / term.df)


@testbed.weighting
def peaked(tf, doc, term, collection):
    """The weight falls again at a high tf, so no document may be skipped for its tf."""
    return tf / (4 + tf * tf) * math.sqrt(term.cf / term.df) - doc.max_tf / doc.distinct


_MODELS = """
    bm25 bm25:k1=0.9,b=0.4 bm25:k1=0,b=0 bm25:k1=3,b=1 bm25f tfidf dirichlet dirichlet:mu=50 jelinek-mercer
    jm:lambda=0.1 dph pl2 pl2:c=7 coordination sdm sdm:base=bm25,window=4 smart smart:scheme=ltc.ltc
    smart:scheme=atc.atc smart:scheme=Lnu.ltu smart:scheme=bnn.nnn smart:scheme=mpn.bpn smart:scheme=dtb.nnn
    smart:scheme=nfp.lnc,slope=0.5
""".split()
# These options are what `--preset best` stood for in release 0.1.0.
FIRST_BEST = {
    "model": "bm25:k1=1.2,b=0.6",
    "phrases": 0.2,
    "phrase_budget": 10_000,
    "feedback": "rocchio:docs=20,terms=30,beta=1,common=0.25",
    "smooth": "cosine:docs=300,neighbours=10,weight=0.5",
}
_HEAVIEST = {"phrases": True, "position": "ip", "proximity": "sentence"}

# A case is the keywords of `Index.run`. "index" and "topics" choose among the attributes of `Materials`, and a value
# that starts with @ stands for one.
_CASES = [
    *({"model": model} for model in _MODELS),
    {"model": "@pivoted"},
    {"model": "@peaked"},
    # Structure
    *({"position": name} for name in ("ip", "ip:power=2", "log", "decay", "lead:rest=0.25")),
    *({"proximity": unit} for unit in ("sentence", "paragraph", "sentence:weight=0.5")),
    *({"field_weights": weights} for weights in ("title=2", "title=0", "title=3.5,summary=0.25")),
    {"model": "bm25f", "field_weights": "title=3,summary=0.5"},
    {"model": "bm25f", "field_weights": "title=2", "position": "ip"},
    {"phrases": True},
    {"phrases": 0.3},
    {"phrases": True, "phrase_budget": 400},
    {"doc_length": True},
    _HEAVIEST,
    *({"model": model} | _HEAVIEST for model in ("tfidf", "dirichlet", "dph", "pl2", "smart")),
    {"model": "tfidf", "doc_length": True, "field_weights": "title=2"} | _HEAVIEST,
    # Words
    *({"stop": words} for words in ("none", "lucene", ",".join(collection.ROOTS[1:3]))),
    {"numbers": False},
    {"threshold": 2},
    {"tag": "other"},
    *({"index": "@exact", "case": case, "stem": stem} for case in ("keep", "fold") for stem in ("none", "english")),
    {"index": "@exact", "case": "fold", "stem": "porter"} | _HEAVIEST,
    {"index": "@exact", "case": "fold", "stem": "english", "model": "smart:scheme=atc.atc"},
    {"topics": "@topic_file", "fields": "title,desc"},
    {"topics": "@topic_file", "renumber": True},
    # The query language
    *(
        {"topics": "@structured", "syntax": True} | options
        for options in (
            {},
            {"model": "dirichlet"},
            {"model": "coordination"},
            {"model": "bm25f", "field_weights": "title=2"},
            {"position": "ip", "proximity": "sentence"},
            {"index": "@changed"},
            {"thesaurus": "@thesaurus"},
        )
    ),
    # Other statistics, and other documents
    *({"idf_from": "@training", "model": model} for model in ("bm25", "tfidf", "dirichlet")),
    {"idf_from": "@training", "threshold": 2} | _HEAVIEST,
    *({"index": "@changed", "model": model} for model in ("bm25", "bm25f", "dirichlet", "smart:scheme=ltc.ltc", "sdm")),
    {"index": "@changed"} | _HEAVIEST,
    {"index": "@changed", "feedback": "rm3"},
    {"index": "@both"},
    {"index": "@both", "model": "dph"} | _HEAVIEST,
    # Changing the query
    {"thesaurus": "@thesaurus"},
    {"thesaurus": "@deep_thesaurus"},
    *({"feedback": name} for name in ("rm3", "rm3:docs=3,terms=50,original=0.2", "rocchio", "ide", "rsj")),
    {"feedback": "rm3", "model": "dirichlet"},
    *(
        {"feedback": name, "judgments": "@judgments"}
        for name in ("rm3", "rocchio:negative=5", "rocchio:docs=0", "ide", "ide-dec-hi", "rsj")
    ),
    # Changing what is ranked
    *({"smooth": measure} for measure in ("cosine", "dice:docs=50,neighbours=3", "jaccard:weight=0.8")),
    {"preset": "best"},
    {"preset": "best", "smooth": "none"},
    *({"rerank": "@first_run", "model": model} for model in ("bm25", "dirichlet", "sdm")),
    {"rerank": "@first_run"} | _HEAVIEST,
    {"clusters": "@subject_clusters"},
    {"clusters": "@found_clusters"},
    # Routing. The method "learned" is left out, as its weights depend on the BLAS.
    *({"topics": None, "profiles": f"@{name}_profiles"} for name in ("paper", "rocchio", "written")),
]
CASES = {" ".join(f"{key}={value}" for key, value in case.items()): case for case in _CASES}


class Materials:
    """The indexes and files that the cases name. Each is made in the folder when it is first needed."""

    pivoted, peaked = pivoted, peaked

    def __init__(self, folder):
        self.folder = folder
        self.documents = collection.documents(1, DOCUMENTS)
        self.training_documents = collection.documents(2, DOCUMENTS // 4)
        self.topics = collection.topics()
        self.structured = collection.structured_topics()
        self.judgments = collection.judgments(self.documents)

    def digest(self, case, k):
        """Return the SHA-256 of the run file that the case gives."""
        options = {"index": "@index", "topics": "@topics"} | case
        options = (FIRST_BEST if options.pop("preset", None) else {}) | options
        options = {key: getattr(self, value[1:]) if str(value)[0] == "@" else value for key, value in options.items()}
        path = self.folder / "run.txt"
        options.pop("index").run(options.pop("topics"), k=k, **options).write(path)
        return hashlib.sha256(path.read_bytes()).hexdigest()

    def _save(self, name, text):
        (self.folder / name).write_text(text)
        return self.folder / name

    @cached_property
    def index(self):
        return testbed.build(self.folder / "index", self.documents)

    @cached_property
    def exact(self):
        return testbed.build(self.folder / "exact", self.documents, case="keep", stem="none")

    @cached_property
    def training(self):
        return testbed.build(self.folder / "training", self.training_documents)

    @cached_property
    def both(self):
        testbed.build(self.folder / "more", self.training_documents[:500])
        testbed.build(self.folder / "most", self.documents[:2500])
        return testbed.open(self.folder / "most", self.folder / "more")

    @cached_property
    def changed(self):
        index = testbed.build(self.folder / "changed", self.documents[:5000])
        index.add(self.documents[5000:])
        index.delete([document["docno"] for document in self.documents[::7]])
        index.add([document | {"text": collection.ROOTS[0]} for document in self.documents[1:700:7]], replace=True)
        return index

    @cached_property
    def topic_file(self):
        texts = list(self.topics.values())
        records = (
            f"<top>\n<num> Number: {400 - number}\n<title> {title}\n\n<desc> Description:\n{description}\n</top>\n"
            for number, (title, description) in enumerate(zip(texts, reversed(texts), strict=True))
        )
        return self._save("topics.txt", "\n".join(records))

    @cached_property
    def thesaurus(self):
        return self._save("thesaurus.tsv", collection.thesaurus())

    @cached_property
    def deep_thesaurus(self):
        return f"{self.thesaurus}:relations=UF+BT+RT,depth=2,cutoff=0.3"

    @cached_property
    def first_run(self):
        lines = (
            f"{topic} Q0 {document['docno']} {rank} {-rank} first\n"
            for topic in self.topics
            for rank, document in enumerate(self.documents[int(topic) :: 5], 1)
        )
        return self._save("first.txt", "".join(lines))

    @cached_property
    def subject_clusters(self):
        docnos = [document["docno"] for document in self.documents]
        groups = (docnos[subject :: collection.SUBJECTS] for subject in range(collection.SUBJECTS))
        path = self._save("clusters.jsonl", "".join(json.dumps({"docnos": group}) + "\n" for group in groups))
        return f"{path}:top=3"

    @cached_property
    def found_clusters(self):
        return self.index.cluster(clusters=20, passes=3), 2

    def _train(self, **options):
        judgments = collection.judgments(self.training_documents)
        return self.training.train({topic: self.topics[topic] for topic in judgments}, judgments, **options)

    @cached_property
    def paper_profiles(self):
        return self._train(method="paper", position="ip", proximity="sentence")

    @cached_property
    def rocchio_profiles(self):
        return self._train(method="rocchio")

    @cached_property
    def written_profiles(self):
        a, b, c = collection.ROOTS[:3]
        terms = {f'="{a} {b}"': 3.0, f"title:={a}": 2.0, f"={c}": -1.5, f"{b} NEAR/5 {c}": 0.5}
        profiles = {
            "kind": "cm5-testbed routing profiles",
            "format": 1,
            "analysis": {"case": "fold", "stem": "english"},
            "scoring": {"model": "bm25", "position": "ip"},
            "collection": {"documents": 1000, "words": 50000, "mean_length": 50.0, "fields": ["text", "title"]},
            "topics": {"51": {"threshold": 5.0, "terms": terms}},
            "statistics": {f'="{a} {b}"': [12, 10, 2], f"={c}": [400, 300, 4], f"title:={a}": [100, 100, 1]},
        }
        return testbed.read_profiles(self._save("profiles.json", json.dumps(profiles)))


def record():
    if testbed.__version__ != "0.1.0":
        raise SystemExit(f"the digests are those of release 0.1.0, but {testbed.__file__} is {testbed.__version__}")
    with tempfile.TemporaryDirectory() as folder:
        materials = Materials(Path(folder))
        digests = {name: {k: materials.digest(case, k) for k in DEPTHS} for name, case in CASES.items()}
    DIGESTS.write_text(json.dumps(digests, indent=1) + "\n")


if __name__ == "__main__":
    record()
