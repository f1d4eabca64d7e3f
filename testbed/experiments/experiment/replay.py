"""Making a run again from the record beside it. A record is data, so it starts no code unless the user allows it."""

from pathlib import Path
from typing import Any

import orjson

from testbed.api.index import Index
from testbed.api.settings import Settings
from testbed.errors import UserError, notes, some_of
from testbed.experiments.experiment.plan import placed
from testbed.experiments.inputs import checked_settings, texts_in
from testbed.formats.files import Decoding, PathLike, read_text
from testbed.formats.outputs.runs import RunOutput
from testbed.formats.run import Run
from testbed.machine.world import world
from testbed.version import __version__


def _read(path: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    """The record, and the keywords of `Index.run` that it stands for."""
    try:
        record = orjson.loads(read_text(path, Decoding()))
    except orjson.JSONDecodeError as error:
        raise UserError(f"{path}:{error.lineno}: this is not JSON; name the RUN.json beside a run") from None
    match record:
        case {"index": {"paths": list(paths)}, "settings": dict(settings)} if paths == list(texts_in(paths)):
            settings.pop("save_queries", None)  # a record does not get to choose a file to write
            with placed(path):
                checked_settings(settings)
        case _:
            raise UserError(f"{path} is not a run's record; name the RUN.json that was written beside the run")
    match record:
        case {"profiles": {"file": str(profiles)}}:
            # Those that only shape queries from topics were recorded at their defaults, and are refused here.
            defaults = Settings._field_defaults | {"doc_length": None}
            given = {key: value for key, value in settings.items() if value != defaults[key]}
            return record, given | {"profiles": profiles}
        case {"topics": str(topics) | dict(topics)}:
            return record, settings | {"topics": topics}
    raise UserError(f"{path}: the run's topics were given in Python and are not recorded; repeat it from that script")


def _note_changes(path: Path, then: dict[str, Any], now: dict[str, Any]) -> None:
    if then["index"].get("identity") != now["index"]["identity"]:
        notes.warning(f"{path}: {some_of(now['index']['paths'])} has changed since that run, so this one may differ.")
    if then.get("version") != __version__:
        notes.warning(f"{path}: that run was made by version {then.get('version')}, and this is {__version__}.")


def repeat(path: Path, out: PathLike | None, allow_code: bool) -> Run:
    record, keywords = world().once(lambda: _read(path))
    settings = {key: value for key, value in keywords.items() if key != "topics"}
    if not allow_code and (code := [text for text in texts_in(settings) if ".py:" in text]):
        raise UserError(f"{path} would run the Python code {code[0]!r}. If you trust that file, add --allow-code.")
    if out:
        RunOutput(out).reserve()
    with placed(path):
        run = Index(record["index"]["paths"]).run(**keywords)
    run.record["topics"] = record.get("topics")
    world().once(lambda: _note_changes(path, record, run.record))
    if out:
        run.write(out)
    return run
