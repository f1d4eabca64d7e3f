"""No word goes missing in silence when another release of PyStemmer is installed."""

import shutil
from contextlib import contextmanager

import pytest
import Stemmer

import testbed
from testbed.errors import UserError
from testbed.text import stemmer_releases, stemmers

DOCUMENTS = [{"docno": "a", "title": "International lighthouses"}, {"docno": "b", "title": "Ferries"}]
REAL = Stemmer.Stemmer


@contextmanager
def release(version, **english):
    """Stand in for a release of PyStemmer that gives some English words other stems."""

    class Changed:
        def __init__(self, name, _):
            self.real, self.changes = REAL(name), english if name == "english" else {}

        def stemWords(self, words):
            return [self.changes.get(word) or self.real.stemWord(word) for word in words]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Stemmer, "Stemmer", Changed)
        patch.setattr(Stemmer, "version", lambda: version)
        patch.setattr(stemmers._STEMMERS, "by_name", {})
        yield


def first():
    return release("2.0.1", international="intern")  # Release 3.0.0 gives this as its version.


def second():
    return release("3.1.0", international="internat")


def test_an_index_that_was_stemmed_otherwise_is_refused(tmp_path):
    with first():
        old = testbed.build(tmp_path / "old", DOCUMENTS)
    with second():
        new = testbed.build(tmp_path / "new", [{"docno": "c", "text": "tugs"}])
        for use in (
            lambda: testbed.open(*old.paths),
            lambda: testbed.open(*new.paths, *old.paths),
            lambda: new.run({"1": "tugs"}, idf_from=old.paths[0]),
            lambda: old.add([{"docno": "d", "text": "international"}]),
            old.check,
        ):
            with pytest.raises(UserError, match=r"old was stemmed by PyStemmer 3\.0\.0.*install PyStemmer==3\.0\.0"):
                use()
    with first():
        assert testbed.open(*old.paths).postings("international").docnos.tolist() == ["a"]
    with second():
        assert len(testbed.build(*old.paths, DOCUMENTS, overwrite=True).search("international")) == 1


def test_profiles_that_were_stemmed_otherwise_are_refused(tmp_path):
    with first():
        index = testbed.build(tmp_path / "index", DOCUMENTS)
        index.train({"1": "international"}, {"1": {"a": 1}}, method="paper").write(tmp_path / "profiles.json")
    with second(), pytest.raises(UserError, match=r"profiles\.json was stemmed by PyStemmer 3\.0\.0"):
        testbed.route(tmp_path / "profiles.json", DOCUMENTS)


@pytest.mark.parametrize("stem", ["french", "porter", "none"])
def test_a_release_that_changes_other_stemmers_goes_unnoticed(tmp_path, caplog, stem):
    with first():
        testbed.build(tmp_path, DOCUMENTS, stem=stem)
    with second():
        index = testbed.open(tmp_path)
        index.add([{"docno": "c", "text": "international"}])
        index.check()
        assert len(index.search("international")) == 2
    assert "PyStemmer" not in caplog.text


def test_an_unknown_release_gets_a_warning_and_check_tries_the_stored_words(tmp_path, caplog):
    testbed.build(tmp_path, DOCUMENTS)
    with release("9.0.0"):
        testbed.open(tmp_path).check()
    with release("9.0.0", lighthouses="lighth"):
        caplog.clear()
        index = testbed.open(tmp_path)
        assert "9.0.0 is installed" in caplog.text
        assert len(index.search("ferry")) == 1
        with pytest.raises(UserError, match='has the word "lighthouses"'):
            index.check()


def test_an_index_of_the_first_release_is_judged_by_its_terms(root, tmp_path, caplog):
    folder = shutil.copytree(root / "tests/fixtures/languages-0.1.0", tmp_path / "old")
    for installed, same, other, wanted in (
        (second, "english", "pystemmer-3.0", "3.0.0"),
        (first, "pystemmer-3.0", "english", "3.1.0"),
    ):
        with installed():
            caplog.clear()
            testbed.open(folder / same).check()
            assert "PyStemmer" not in caplog.text
            testbed.open(folder / same, folder / other)
            assert f"{other} does not record its stemmer" in caplog.text
            assert f"those of PyStemmer {wanted}" in caplog.text
    with first(), pytest.raises(UserError, match=r"PyStemmer 3\.1\.0 seems to have made some of its stems"):
        testbed.open(folder / "english").check()
    with second(), pytest.raises(UserError, match='has the word "International"'):
        testbed.open(folder / "pystemmer-3.0").check()


def test_adding_to_such_an_index_does_not_hide_the_doubt(root, tmp_path, caplog):
    path = shutil.copytree(root / "tests/fixtures/languages-0.1.0/pystemmer-3.0", tmp_path / "old")
    with second():
        testbed.open(path).add([{"docno": "c", "text": "international intervals"}])
        caplog.clear()
        testbed.open(path)
    assert "those of PyStemmer 3.0.0" in caplog.text


def test_stored_fingerprints_stay_valid():
    assert stemmer_releases.installed_stemming("porter").fingerprint == "8d7467596c3034bc"
