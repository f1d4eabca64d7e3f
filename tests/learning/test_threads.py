"""Threads that learn from one index at once get what each would get alone."""

import sys
from concurrent.futures import ThreadPoolExecutor

import generate

TOPICS = generate.topics(3, 4)


def test_feedback_smoothing_clustering_and_training_give_the_serial_answers(tmp_path):
    index = generate.built(tmp_path / "index", generate.documents(3, 150))[0]
    first, clusters = index.run(TOPICS, k=40), index.cluster(clusters=4)
    qrels = {topic: {docno: 1 for docno, _ in first[topic][::3]} for topic in first if first[topic]}
    jobs = [
        *(lambda n=n: dict(index.run(TOPICS, feedback="rm3:common=1", stop=[f"w{n}x"])) for n in range(4)),
        lambda: dict(index.run(TOPICS, preset="best")),
        lambda: dict(index.run(TOPICS, rerank=first, clusters=clusters, judgments=qrels)),
        lambda: list(index.cluster(clusters=4, stop=["w9x"])),
        *(lambda c=c: index.train(TOPICS, qrels, method=f"learned:c={c}").as_text() for c in (1, 30)),
    ]
    serial, interval = [job() for job in jobs], sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(8) as pool:
            assert list(pool.map(lambda job: job(), jobs * 3)) == serial * 3
    finally:
        sys.setswitchinterval(interval)
