import csv
import math
import subprocess
import sys

import pytest
from document_reading import read

import testbed
from testbed.experiments.scaling.launching import run_job
from testbed.experiments.scaling.points import WORKS, Counts, Point, largest_counts
from testbed.experiments.scaling.study import Study
from testbed.experiments.scaling.synthetic import write_collection
from testbed.formats.documents.listing import Portion
from testbed.machine.cores import usable_cores


def rows_of(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def point(ranks, scaling="strong", share=None, oversubscribed=False, slowed=1):
    """Of a made-up machine, whose first rank is the busiest."""
    share = share or 1 / ranks
    phases = {"analyse": 1, "all-reduce": math.log2(ranks) / 2, "score": 2 + 800 * share, "reduce": 4 - 4 / ranks}
    phases = {phase: seconds * slowed for phase, seconds in phases.items()}
    others = [phases | {"score": phases["score"] / 2, "reduce": 99}] * (ranks - 1)
    counts = [Counts(round(3e9 * (1 - 1 / ranks)), 0, 0, round(1e5 * math.log2(ranks)))] * ranks
    seconds = sum(phases.values())
    return Point("search", scaling, ranks, share, 1, oversubscribed, 0, seconds, [phases, *others], counts, counts)


def test_the_model_recovers_a_known_machine_and_ignores_the_times_of_oversubscribed_points():
    points = [point(1), point(2), point(4, oversubscribed=True, slowed=9)]
    study = Study(points, bandwidth=1, latency=2)
    projected = {(row.scaling, row.nodes): row for row in study.projection}
    network = 3 * 1023 / 1024 + 2
    assert projected["strong", 1024].seconds == pytest.approx(point(1024).seconds + network)
    assert projected["weak", 1024].efficiency == pytest.approx(803 / (point(1024, share=1).seconds + network))
    assert projected["strong", 1024].largest_phase == "all-reduce" and projected["strong", 1024].messages == 10**6
    assert "Projection, not measured" in repr(study)
    assert "search, strong: latency 98%" in repr(Study(points, bandwidth=1, latency=1000))


def test_the_projection_shows_traffic_that_grows_as_the_ranks():
    counts = {ranks: [Counts(0, 10**9 * (ranks - 1), 0, ranks - 1)] for ranks in (1, 2, 4, 8, 16)}
    study = Study([point(ranks)._replace(timed_counts=own) for ranks, own in counts.items()])
    last = next(row for row in study.projection if row.nodes == 1024)
    assert (last.largest_phase, last.messages) == ("bandwidth", 1023) and last.bytes == pytest.approx(1023e9)


def test_efficiency_and_imbalance_by_hand():
    strong, weak = Study([point(1), point(2), point(1, "weak", 0.5), point(2, "weak", 0.5)]).series
    assert strong.speedup(strong.points[1]) == pytest.approx(803 / 405.5)
    assert weak.efficiency(weak.points[1]) == pytest.approx(403 / 405.5)
    assert strong.points[1].imbalance == pytest.approx(4 / 3)


def test_one_sound_point_gives_no_projection_and_removes_an_old_one(tmp_path):
    Study([point(1), point(2)]).write(tmp_path)
    assert (tmp_path / "projection.csv").exists()
    assert (tmp_path / "phases-search.png").exists(), "a search that writes no run has its phases drawn too"
    study = Study([point(1), point(2, oversubscribed=True)])
    study.write(tmp_path)
    assert "No projection" in repr(study) and not (tmp_path / "projection.csv").exists()


def test_the_synthetic_collection_is_seeded_and_of_the_size_asked(tmp_path):
    made = {name: write_collection(tmp_path / name, 300_000, seed) for name, seed in (("a", 1), ("b", 1), ("c", 2))}
    texts = {name: b"".join(path.read_bytes() for path in (tmp_path / name).iterdir()) for name in made}
    assert texts["a"] == texts["b"] != texts["c"] and made["a"] == made["b"] != made["c"]
    assert 300_000 <= len(texts["a"]) < 330_000
    run = testbed.build(tmp_path / "index", tmp_path / "a").run(made["a"], fields="desc")
    assert len(run) == 100 and all(run.values())
    whole, half = read(tmp_path / "a", ranks=4), read(Portion(tmp_path / "a", 4), ranks=2)
    assert half.counts == whole.counts[:2]


def test_a_study_of_building_and_searching(cli, tmp_path):
    cli("scale", "--synthetic", "1M", "--ranks", "1,3", "--repeats", 1, "-k", 100, "--out", tmp_path)
    rows = {(row["work"], row["scaling"], int(row["ranks"])): row for row in rows_of(tmp_path / "scaling.csv")}
    assert len(rows) == 3 * 2 * 2
    one, three = rows["search", "strong", 1], rows["search", "strong", 3]
    assert float(three["efficiency"]) == pytest.approx(float(one["seconds"]) / float(three["seconds"]) / 3)
    assert one["oversubscribed"] == "no" and (three["oversubscribed"] == "yes" or len(usable_cores()) >= 3)
    assert rows["search+write", "strong", 1]["answer"] == rows["search+write", "strong", 3]["answer"] != ""
    assert rows["search+write", "weak", 1]["answer"] != rows["search+write", "strong", 1]["answer"]
    assert len(rows_of(tmp_path / "counts.csv")) == 3 * 2 * (1 + 3)
    phases = {(row["rank"], row["phase"]) for row in rows_of(tmp_path / "phases.csv")}
    assert phases >= {("2", phase) for phase in "scan invert match all-reduce score reduce write".split()}
    assert (tmp_path / "speedup.png").read_bytes().startswith(b"\x89PNG")
    assert [path.name for path in tmp_path.glob(".*")] == [".testbed-digests"]


def test_sources_that_are_only_routed_are_not_indexed(tmp_path):
    topics = {topic: fields["title"] for topic, fields in write_collection(tmp_path / "primer", 50_000).items()}
    testbed.build(tmp_path / "given", tmp_path / "primer")
    asked = {"indexes": [tmp_path / "given"], "sources": [tmp_path / "primer"], "shares": 1, "scratch": tmp_path}
    asked |= {"works": ["route"], "topics": dict(list(topics.items())[:3]), "method": "rocchio", "repeats": 1}
    asked |= {"settings": {}, "qrels": None, "reading": {}, "building": {}, "embeds": False}
    assert run_job([], asked, tmp_path)["works"]["route"]["answer"] and not (tmp_path / "index").exists()


def test_judgments_are_read_once_in_the_encoding_given(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    testbed.build(tmp_path / "index", [{"docno": "é", "text": "wheat"}, {"docno": "e", "text": "corn"}])
    (tmp_path / "qrels").write_text("1 0 é 1\n", "latin-1")
    options = {"works": "train", "method": "rocchio", "ranks": [1], "repeats": 1, "encoding": "latin-1"}
    assert testbed.scale(tmp_path / "index", {"1": "wheat"}, qrels=tmp_path / "qrels", **options).points[0].answer


def test_with_a_fixed_share_a_ranks_counts_grow_no_faster_than_the_logarithm(tmp_path):
    """From 2 ranks to 4, a count that follows the logarithm doubles, and one that follows the others triples."""
    options = {"scaling": "weak", "repeats": 1, "cluster_count": 8, "passes": 1, "method": "rocchio"}
    topics = {topic: fields["title"] for topic, fields in list(write_collection(tmp_path / "few", 1).items())[:8]}
    options |= {"preset": "best", "k": 20, "topics": topics}
    works = set(WORKS) - {"search", "sweep"}
    study = testbed.scale(synthetic="4M", ranks=[2, 4], works=works, **options)
    assert {series.work for series in study.series} == works
    for work, _, points in study.series:
        for point in points:
            sent, received = (sum(own[column] for own in point.counts) for column in (0, 1))
            assert sent == received > 0 and all(own.files_opened and own.peak_memory for own in point.counts)
        few, many = (largest_counts(point.counts[work in ("route", "cluster") :]) for point in points)
        # In so small a collection, the samples of training grow with the documents.
        assert many.bytes_received < 2.3 * few.bytes_received or work == "train", work
        assert many.files_opened <= 1.3 * few.files_opened + 1, work


def test_the_kernels_count_of_traffic_matches_the_ranks_own(root, tmp_path):
    loopback = root / "scripts" / "on_loopback.sh"
    if subprocess.run([loopback, "true"], capture_output=True, check=False).returncode:
        pytest.skip("a network namespace cannot be made here")
    topics = write_collection(tmp_path / "documents", 2_000_000)
    (tmp_path / "topics").write_text("".join(f"{number}\t{topic['desc']}\n" for number, topic in topics.items()))
    testbed.build(tmp_path / "index", tmp_path / "documents")
    arguments = "-m testbed scale index --topics topics --ranks 3 --repeats 2 --out study".split()
    subprocess.run([loopback, sys.executable, *arguments], cwd=tmp_path, check=True, timeout=400)
    for row in rows_of(tmp_path / "study" / "scaling.csv"):
        assert int(row["network_bytes"]) == pytest.approx(int(row["bytes_sent"]), rel=0.05)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ranks": "1,0"}, "cannot read --ranks"),
        ({"ranks": "1000000"}, "would not fit"),
        ({"works": "serch"}, "--works.*serch"),
        ({"synthetic": None, "index": "ix", "works": "add"}, "add needs --source"),
        ({"synthetic": None, "index": "ix", "works": "cluster", "scaling": "weak"}, "builds a collection"),
        ({"latency": -1}, "--latency"),
        ({"qrels": "missing.qrels", "launcher": "false {ranks}"}, "cannot read missing.qrels"),
        ({"launcher": "srun"}, "with {ranks} in it"),
        ({"synthetic": "lots"}, "cannot read --synthetic"),
        ({"synthetic": "9000T"}, "will not fit"),
        ({"synthetic": None}, "give an INDEX and --topics"),
        ({"synthetic": None, "index": "nowhere", "topics": {1: "a"}}, "no index at nowhere"),
        ({"synthetic": None, "sources": "."}, "within the source"),
        ({"model": lambda tf, doc, term, collection: tf}, "give it as text"),
        ({"synthetic": None, "sources": "missing.sgml"}, "cannot read missing.sgml"),
        ({"memory": "plenty", "launcher": "false {ranks}"}, "cannot read --memory"),
        ({"method": "svm", "launcher": "false {ranks}"}, "choose from paper"),
        ({"method": "learned:c=0", "launcher": "false {ranks}"}, "c is from"),
        ({"cluster_count": 0, "launcher": "false {ranks}"}, "clusters"),
        ({"passes": 0, "launcher": "false {ranks}"}, "passes"),
        ({"works": "sweep", "grid": "bee=1,2", "launcher": "false {ranks}"}, "bee"),
        ({"synthetic": "50K", "field_weights": "nowhere=2"}, "no field 'nowhere'"),  # which only the ranks find
    ],
)
def test_mistakes_are_refused(options, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("SLURM_JOB_ID", "PBS_JOBID"):
        monkeypatch.delenv(name, raising=False)
    with pytest.raises(testbed.UserError, match=message):
        testbed.scale(**{"synthetic": "1M", "ranks": "1", "out": "out"} | options)
