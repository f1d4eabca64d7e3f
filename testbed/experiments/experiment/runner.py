"""Making an experiment's indexes and runs, or finding that they are already made."""

from pathlib import Path
from typing import Any

from testbed.api.index import Index, build
from testbed.errors import notes
from testbed.experiments.experiment.plan import Variant, run_path
from testbed.experiments.experiment.receipts import Receipt, content_digest, index_inputs, run_inputs
from testbed.formats.outputs.folder import OutputFolder
from testbed.formats.outputs.runs import RunOutput
from testbed.formats.run import Run
from testbed.formats.wording import counted
from testbed.machine.world import world
from testbed.storage.manifest import is_index, read_manifest

_WHEN_APPLYING = ("k", "tag", "threshold", "idf_from")  # a routing variant's other settings are for its training


def _needs_building(path: Path, building: dict[str, Any]) -> str | None:
    """The digest of its inputs, if it does. Only an index that an experiment built, and nobody changed, is replaced."""
    if not is_index(path):
        return index_inputs(building)
    inputs, identity = Receipt(path).read()
    if identity != read_manifest(path).identity():
        notes.warning(f"{path} is not as an experiment built it, so it is used as it is; remove it to have it rebuilt.")
        return None
    return now if (now := index_inputs(building)) != inputs else None


def make_index(path: Path, building: dict[str, Any]) -> None:
    if inputs := world().once(lambda: _needs_building(path, building)):
        options = dict(building)
        sources = options.pop("sources")
        index = build(path, [sources] if isinstance(sources, str) else sources, overwrite=is_index(path), **options)
        world().once(lambda: Receipt(path).write(inputs, read_manifest(path).identity()))
        notes.info(f"Built {path}: {counted(len(index), 'document')}.")


class Runner:
    def __init__(self, folder: OutputFolder, force: bool) -> None:
        self._folder, self._out, self._force = folder, folder.path, force
        self._opened: dict[tuple[str, ...], Index] = {}
        self.reused: list[str] = []

    def _open(self, paths: list[str]) -> Index:
        if tuple(paths) not in self._opened:
            self._opened[tuple(paths)] = Index(paths)
        return self._opened[tuple(paths)]

    def run(self, variant: Variant) -> Run | Path:
        path = run_path(self._out, variant.file_name)
        profiles = self._out / "profiles" / f"{variant.file_name}.json"
        outputs = [path, Path(f"{path}.json"), *[profiles] * bool(variant.train)]
        description = variant.topics, variant.settings, variant.train, variant.tune
        learning = variant.train or variant.tune or {}
        indexes = [*variant.indexes, *variant.settings.get("idf_from", ()), *learning.get("index", ())]

        def look() -> tuple[str, bool]:
            inputs = run_inputs(description, indexes)
            return inputs, Receipt(path).read() == (inputs, content_digest(*outputs))

        inputs, finished = world().once(look)
        if finished and not self._force:
            self.reused.append(variant.name)
            return path
        RunOutput(path, named=False).reserve()
        settings = {"tag": variant.file_name} | variant.settings
        if variant.train:
            settings = self._trained(variant.train, settings, profiles)
        elif variant.tune:
            settings = self._tuned(variant.name, variant.tune, settings)
        run = self._open(variant.indexes).run(None if "profiles" in settings else variant.topics, **settings)
        if isinstance(variant.topics, dict) and "profiles" not in settings:
            run.record["topics"] = variant.topics
        run.write(path)
        if len(run.scores):  # an empty file could not be read back
            world().once(lambda: Receipt(path).write(inputs, content_digest(*outputs)))
        return run

    def _trained(self, train: dict[str, Any], settings: dict[str, Any], profiles: Path) -> dict[str, Any]:
        options = {key: value for key, value in (settings | train).items() if key not in (*_WHEN_APPLYING, "index")}
        trained = self._open(train["index"]).train(**options)
        self._folder.write(f"profiles/{profiles.name}", lambda: trained.as_text().encode(), "profiles")
        # Profiles may not start a user's code, so the run names it again.
        again = (*_WHEN_APPLYING, "model", "position")
        return {key: settings[key] for key in again if key in settings} | {"profiles": str(profiles)}

    def _tuned(self, name: str, tune: dict[str, Any], settings: dict[str, Any]) -> dict[str, Any]:
        from testbed.experiments.sweep import sweep

        index = self._open(tune["index"])
        found = sweep(index, tune["topics"], tune["qrels"], tune["grid"], tune.get("measure"), **settings)
        notes.info(f"Tuned {name}, {found.verdict()}")
        return found.best_settings
