"""A run is made again from the record beside it. A record is data, so it starts no code unless the user allows it."""

import re
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import orjson

from testbed.api.index import Index
from testbed.api.planning import plan_run
from testbed.api.running import PlannedRun, Written
from testbed.errors import UserError, locate_errors, notes, some_of
from testbed.experiments.experiment.nested_texts import map_texts, texts_in
from testbed.experiments.sweep.fold_runs import FoldSettings, run_folds
from testbed.formats.digests import digest_chunks
from testbed.formats.files import Decoding, open_bytes, read_text
from testbed.formats.outputs.runs import RunOutput
from testbed.formats.run import Run
from testbed.fusion.runs import fuse
from testbed.inputs import PathLike, note_kind
from testbed.machine.world import world
from testbed.pipeline.fingerprints import digest_files
from testbed.pipeline.named_inputs import code_files, other_indexes
from testbed.pipeline.settings import PROFILES, build_pipeline
from testbed.version import __version__

Record = dict[str, Any]
_PROVENANCE = ("tuning", "seen_judgments")  # These say how the settings were chosen, which repeating does not change.
_NOT_A_RECORD = "this is not a run's record; name the RUN.json that was written beside the run"


class Replay(ABC):
    """It makes a recorded run again. If an input has changed, it raises a UserError unless `force` is given."""

    def __init__(self, path: Path, record: Record, out: PathLike | None, allow_code: bool, force: bool) -> None:
        self._path, self._record, self._out, self._force = path, record, out or None, force
        with locate_errors(path):
            if out:
                RunOutput(out).reserve()
            self._prepare(allow_code)

    @abstractmethod
    def _prepare(self, allow_code: bool) -> None: ...

    @abstractmethod
    def _make(self) -> Run: ...

    def collect(self) -> Run:
        """Return the run, and write it too if there is an output."""
        with locate_errors(self._path):
            run = self._make()
        if self._out:
            run.write(self._out)
        return run

    def write(self) -> Written:
        """Write the run, or print it if there is no output."""
        run = self.collect()
        if not self._out:
            sys.stdout.buffer.writelines(run.lines())
        return Written(len(run), len(run.scores))


class _SearchReplay(Replay):
    def _prepare(self, allow_code: bool) -> None:
        record = self._record
        self._folds = _folds_of(record)
        self._choices = [fold.settings for fold in self._folds]
        _check_code(self._choices, allow_code)
        for settings in self._choices:  # This may run a user's code, so it comes after that question.
            build_pipeline({name: value for name, value in settings.items() if name != "profiles"})
        if not self._force:
            _refuse(_changed_files(record, self._choices))
        self._index, self._topics = Index(record["index"]["paths"]), None if "profiles" in record else record["topics"]

    def _plan(self) -> PlannedRun:
        options = dict(self._choices[0])
        return plan_run(self._index.snapshot, self._topics, options.pop("profiles", None), options)

    def _review(self, now: Record, checksum: Callable[[], str]) -> None:
        then, path = self._record, self._path
        if not self._force:
            world().on_root(lambda: _refuse(_differences(path, then, now, checksum(), self._choices)))
        now |= {key: then[key] for key in _PROVENANCE if key in then}
        if then.get("version") != __version__ and world().rank == 0:
            notes.warning(f"{path}: that run was made by version {then.get('version')}, and this is {__version__}.")

    def _make(self) -> Run:
        run = run_folds(self._index, self._topics, self._folds) if "folds" in self._record else self._plan().collect()
        self._review(run.record, lambda: digest_chunks(run.lines()))
        return run

    def write(self) -> Written:
        """Unless the run was cross-validated, only one batch is in memory at a time."""
        if "folds" in self._record:
            return super().write()
        with locate_errors(self._path):
            return self._plan().write(self._out, lambda now: self._review(now, lambda: now["checksum"]))


class _FusionReplay(Replay):
    def _prepare(self, allow_code: bool) -> None:
        _check_code(self._record["settings"], allow_code)

    def _make(self) -> Run:
        paths: list[Any] = [part.get("path") if isinstance(part, dict) else None for part in self._record["fused"]]
        if not all(isinstance(path, str) for path in paths):
            raise UserError("a fused run was given in Python and is not recorded; repeat this from that script")
        run = fuse(paths, **self._record["settings"])
        if not self._force and digest_chunks(run.lines()) != self._record.get("checksum"):
            _refuse(iter([f"the results differ from that run's. Look for a change in {some_of(paths)}"]))
        return run


def replay(path: Path, out: PathLike | None, allow_code: bool, force: bool) -> Replay:
    record = world().on_root(lambda: _read_record(path))
    kind = _FusionReplay if isinstance(record.get("fused"), list) else _SearchReplay
    return kind(path, record, out, allow_code, force)


def _check_code(settings: Any, allow_code: bool) -> None:
    if not allow_code and (code := [text for text in texts_in(settings) if ".py:" in text]):
        raise UserError(f"this would run the Python code {code[0]!r}. If you trust that file, add --allow-code.")


def is_record_name(file: PathLike, variables: Mapping[str, Any] | None) -> bool:
    """Return whether `experiment` was given a run's record, and not a TOML file."""
    is_record = Path(file).suffix.lower() == ".json"
    if is_record and variables:
        raise UserError(f"{file} is a run's record, which has no variables to --set")
    return is_record


def _read_record(path: Path) -> Record:
    try:
        record = orjson.loads(read_text(path, Decoding()))
    except orjson.JSONDecodeError as error:
        raise UserError(f"{path}:{error.lineno}: this is not JSON; name the RUN.json beside a run") from None
    match {"fingerprints": {"files": {}}, "folds": []} | record if isinstance(record, dict) else None:
        case {"fused": list(), "settings": dict()}:
            is_record = True
        case {"index": {"paths": list(paths)}, "settings": dict(), "fingerprints": {"files": dict()}, "folds": list()}:
            is_record = all(isinstance(each, str) for each in paths)
        case _:
            is_record = False
    if not is_record:
        raise UserError(f"{path}: {_NOT_A_RECORD}")
    note_kind(path, "run")
    return record


def _folds_of(record: Record) -> list[FoldSettings]:
    """Return the record's folds. A run that was not cross-validated is one fold with all the topics."""
    if "folds" not in record:
        return [FoldSettings(None, _keywords_of(record, {}))]
    folds = []
    for fold in record["folds"] or [None]:
        match fold:
            case {"topics": list(topics), "settings": dict(own)}:
                folds.append(FoldSettings(list(map(str, topics)), _keywords_of(record, own)))
            case _:
                raise UserError(_NOT_A_RECORD)
    return folds


def _pin_commits(commits: dict[str, str], text: str) -> str:
    """Write each of the hub's models in a text as NAME@COMMIT."""
    return re.sub(r"[^:,=\s]+", lambda name: f"{name[0]}@{commits[name[0]]}" if name[0] in commits else name[0], text)


def _keywords_of(record: Record, own: dict[str, Any]) -> dict[str, Any]:
    """Return the keywords of `Index.run` that a record, with a fold's own settings, stands for."""
    settings = {"exclude_self": False} | record["settings"] | own  # Release 0.1.0 never excluded a document,
    if settings.get("preset"):  # and its preset had no boost.
        settings.setdefault("boost", False)
    settings.pop("save_queries", None)  # A record does not get to choose a file to write.
    if isinstance(commits := record.get("fingerprints", {}).get("commits"), dict):
        for name in settings.keys() & {"rescore", "stage", "stages"}:
            settings[name] = map_texts(partial(_pin_commits, commits), settings[name])
    match record:
        case {"profiles": {"file": str(profiles)}}:
            # A run of profiles refuses the other settings, which were recorded at the defaults of their release.
            given = {key: value for key, value in settings.items() if key in PROFILES.settings and value is not None}
            return {"position": "none", "proximity": "none"} | given | {"profiles": profiles}
        case {"topics": str() | dict()}:
            return settings
    raise UserError("the run's topics were given in Python and are not recorded; repeat it from that script")


def _refuse(changes: Iterator[str]) -> None:
    if change := next(changes, None):
        raise UserError(f"{change}. Restore what the run was made from, or add --force to use the inputs as they are.")


def _changed_files(record: Record, choices: list[dict[str, Any]]) -> Iterator[str]:
    recorded = record.get("fingerprints", {}).get("files", {})
    for settings in choices:
        for file, digest in digest_files(settings).items():
            if recorded.get(file) not in (None, digest):
                yield f"{file} has changed since that run" if digest else f"{file} is missing"


def _differences(path: Path, then: Record, now: Record, checksum: str, choices: list[dict[str, Any]]) -> Iterator[str]:
    """Yield what has changed since the run. Equal results clear a rebuilt index, and what a user's code reads."""
    if then.get("fingerprints", {}).get("topics") not in (None, now["fingerprints"].get("topics")):
        yield f"the topics of {then.get('topics')} have changed since that run"
    index = f"the index {some_of(now['index']['paths'])}"
    if any(then["index"].get(size, now["index"][size]) != now["index"][size] for size in ("documents", "words")):
        yield f"{index} has changed since that run"
    is_rebuilt = then["index"].get("identity") != now["index"]["identity"]
    recorded = then.get("checksum") or _checksum_beside(path)
    if recorded is None and is_rebuilt:
        notes.warning(f"{path}: {index} has been rewritten since that run, so this one may differ.")
    if recorded not in (None, checksum):
        suspects = [
            *[index] * is_rebuilt,
            *(f"the index {other}" for settings in choices for other in texts_in(other_indexes(settings))),
            *(f"what {file} reads" for settings in choices for file in code_files(settings)),
            *["the topics or another file"] * ("fingerprints" not in then),
            "the version of the test-bed or of a library",
        ]
        yield f"the results differ from that run's. Look for a change in {', or in '.join(dict.fromkeys(suspects))}"


def _checksum_beside(record: Path) -> str | None:
    """A record of release 0.1.0 has no checksum, but its run may still lie beside it."""
    run = record.with_suffix("")
    if not run.is_file():
        return None
    with open_bytes(run) as file:
        note_kind(run, "run")
        return digest_chunks(iter(partial(file.read, 1 << 20), b""))
