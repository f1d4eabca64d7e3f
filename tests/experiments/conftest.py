import pytest


@pytest.fixture
def no_report(monkeypatch):
    """Drawing an experiment's report takes longer than making its runs."""
    monkeypatch.setattr("testbed.experiments.experiment.page", lambda comparison: "")
