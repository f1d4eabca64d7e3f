"""The runner makes an experiment's runs, or finds that they are already made."""

from functools import partial
from pathlib import Path
from typing import Any

from testbed.api.index import Index
from testbed.api.profile_runs import delivered_from
from testbed.api.running import PlannedRun
from testbed.errors import locate_errors, notes
from testbed.experiments.experiment.leakage import find_shared_topics, judged_documents_in, read_texts
from testbed.experiments.experiment.plan import Variant
from testbed.experiments.experiment.receipts import Receipt, digest_run_inputs
from testbed.experiments.shared_stages import SharedStages, key_of
from testbed.experiments.sweep import sweep
from testbed.experiments.sweep.folds import deal_folds
from testbed.experiments.sweep.grid import points_of, read_grid
from testbed.experiments.sweep.points import options_at
from testbed.formats.files import Decoding
from testbed.formats.grades import Qrels
from testbed.formats.outputs.folder import OutputFolder
from testbed.formats.outputs.runs import RunOutput
from testbed.formats.qrels import load_qrels
from testbed.formats.run import Run
from testbed.machine.world import world
from testbed.pipeline.fingerprints import digest_source, digest_value
from testbed.pipeline.prepared import Prepared
from testbed.pipeline.settings import SERIES, Pipeline, build_pipeline
from testbed.pipeline.topics import read_batch

_WHEN_APPLYING = ("k", "tag", "threshold", "idf_from")  # A routing variant's other settings are for its training.


class Runner:
    def __init__(
        self, variants: list[Variant], folder: OutputFolder, force: bool, libraries: list[tuple[str, str]]
    ) -> None:
        self._folder, self._force, self._libraries = folder, force, libraries
        self._opened: dict[tuple[str, ...], Index] = {}
        self._shared, self._pipelines = SharedStages(), dict[str, Pipeline]()
        self.reused: list[str] = []
        for variant in variants:
            if not (variant.train or variant.tune or "profiles" in variant.settings):
                with locate_errors(f"variant {variant.name!r}"):
                    has_positions = self._open(variant.indexes).snapshot.shard.has_positions
                    pipeline = build_pipeline(_settings_of(variant), SERIES, variant.topics, has_positions)
                self._pipelines[variant.name] = pipeline
                self._shared.add(variant.name, pipeline, key_of([variant.indexes, variant.topics]))

    def _open(self, paths: list[str]) -> Index:
        if tuple(paths) not in self._opened:
            self._opened[tuple(paths)] = Index(paths)
        return self._opened[tuple(paths)]

    def run(self, variant: Variant) -> Run | Path:
        """Return the run that was made, or the path of the one that is reused."""
        path = self._folder.path / variant.run_name

        def digest_outputs() -> str:
            return digest_value([digest_source(self._folder.path / name) for name in variant.output_names])

        inputs = world().on_root(lambda: digest_run_inputs(variant, self._libraries))
        if not self._force and world().on_root(lambda: Receipt(path).read() == (inputs, digest_outputs())):
            self.reused.append(variant.name)
            if variant.name in self._pipelines:
                self._shared.skip(variant.name)
            return path
        RunOutput(path, named=False).reserve()
        run = self._make(variant)
        run.write(path)
        if len(run.scores):  # An empty file could not be read back.
            Receipt(path).write(inputs, world().on_root(digest_outputs))
        return run

    def _make(self, variant: Variant) -> Run:
        index, settings = self._open(variant.indexes), _settings_of(variant)
        if variant.train:
            return self._train(index, variant, variant.train, settings)
        if variant.tune:
            return self._tune(index, variant, variant.tune, settings)
        if "profiles" in settings:
            return index.run(**settings)
        start, batch = self._shared.resume(variant.name, index.snapshot, partial(read_batch, variant.topics))
        prepared = Prepared(index.snapshot, self._pipelines[variant.name], batch.topics, start)
        return PlannedRun(index.snapshot, prepared, batch, variant.topics).collect()

    def _train(self, index: Index, variant: Variant, train: dict[str, Any], settings: dict[str, Any]) -> Run:
        training = self._open(train["index"])
        options = {key: value for key, value in (settings | train).items() if key not in (*_WHEN_APPLYING, "index")}
        profiles = training.train(**options)
        self._folder.write(variant.profiles_name, lambda: profiles.as_text().encode(), "profiles")
        # Profiles may not start a user's code, so the run names it again.
        again = {key: settings[key] for key in (*_WHEN_APPLYING, "model", "position") if key in settings}
        path = str(self._folder.path / variant.profiles_name)
        run = delivered_from(index.snapshot, path, again) if "optimise" in train else index.run(profiles=path, **again)
        overlap = judged_documents_in(_read_judgments(train["qrels"], settings), training, index)
        run.record["seen_judgments"] = [train["qrels"]] if overlap else []
        return run

    def _tune(self, index: Index, variant: Variant, tune: dict[str, Any], settings: dict[str, Any]) -> Run:
        tuning, judged = self._open(tune["index"]), _read_judgments(tune["qrels"], settings)
        first_point = options_at(points_of(read_grid(tune["grid"]))[0], settings)
        shared = find_shared_topics(
            read_texts(variant.topics, first_point),
            _read_judgments(variant.qrels, settings),
            read_texts(tune["topics"], first_point),
            judged,
            judged_documents_in(judged, index),
        )
        options = {key: tune[key] for key in ("level", "best_grade") if key in tune} | settings
        folds = (tune.get("folds") if "folds" in tune else deal_folds(judged)) if shared else None
        found = sweep(tuning, tune["topics"], tune["qrels"], tune["grid"], tune.get("measure"), folds=folds, **options)
        how = "by cross-validation, as its judgments also score it; " if shared else ""
        notes.info(f"Tuned {variant.name}, {how}{found.verdict()}")
        return found.run_on(index, variant.topics, shared)


def _settings_of(variant: Variant) -> dict[str, Any]:
    return {"tag": variant.file_name} | variant.settings


def _read_judgments(source: str, settings: dict[str, Any]) -> Qrels:
    """Read qrels in either direction of the grades, which changes neither what is judged nor relevant."""
    return world().on_root(lambda: load_qrels(source, Decoding.of(settings)))
