"""Kill writers, fill the disk and damage files. The index must be its old state or its new, or the damage reported."""

import fcntl
import io
import json
import logging
import os
import random
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
import traceback
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from functools import cache, partial
from itertools import cycle, islice, product
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import click
import h5py
import numpy as np

import testbed
from testbed.cli import main as cli
from testbed.errors import UserError
from testbed.machine.launcher import launch_command
from testbed.machine.world import world
from testbed.storage.dense_vectors import copy_vectors
from testbed.storage.manifest import Embedding


class Command(NamedTuple):
    source: str | None  # It starts from a copy of this index.
    line: str


# The little memory makes each command write many files. The text has document values and dense vectors.
COMMANDS = {
    "index": Command(None, "index {index} {work}/first.tsv --store-text --memory 16M"),
    "overwrite": Command("text", "index {index} {work}/more.tsv --overwrite --memory 16M"),
    "encode": Command("text", "embed {index} --encoder stand-in --overwrite"),
    "embed": Command("text", "embed {index} --from {work}/some.npz --docnos {work}/some.npz"),
    "delete": Command("text", "delete {index} --from {work}/to-delete.txt"),
    "add": Command("text", "add {index} {work}/more.tsv --replace --memory 16M"),
    "compact": Command("text", "compact {index} --memory 16M"),
    "index term vectors": Command(None, "index {index} {work}/first.jsonl --memory 16M"),
    "add term vectors": Command("term vectors", "add {index} {work}/more.jsonl --replace --memory 16M"),
    "compact term vectors": Command("term vectors", "compact {index} --memory 16M"),
    "add to format 1": Command("format 1", "add {index} {work}/more.tsv --memory 16M"),
    "migrate": Command("format 1", "compact {index} --memory 16M"),
}
SOURCES = ("text", "term vectors", "format 1")
FORMAT_1 = Path(__file__).resolve().parents[1] / "tests/fixtures/index-format-1/index"
TOPICS = {"1": "w1x w20x w300x", "2": '"w1x w2x" OR (w3x /s w4x)', "3": "title:w1x w99*"}
ALONE, ONE_OF_TWO, BOTH = "the only rank", "one rank of two", "both ranks and the launcher"
VICTIMS = (ALONE, ONE_OF_TWO, ALONE, BOTH, *[ALONE] * 4)  # A job of two ranks takes far longer to start.
DIMENSIONS = 24
FILE_EVENTS = {"open", "os.rename", "os.remove", "os.mkdir", "os.rmdir", "os.chmod"}
PATIENCE = 600  # After this many seconds, a job has hung.

launcher = cache(launch_command)


class Fault(NamedTuple):
    """A rank's steps are the operations by which it changes files. A kill comes some time after one of them."""

    largest_file: int = 0
    rank: int = -1
    step: int = -1
    delay: float = 0.0
    victims: tuple[str, ...] = ()  # Each is a rank's number, or "launcher".


def run_rank(trial: str, log: str, fault: Fault, arguments: list[str]) -> None:
    """Be one rank of the command. It leaves its process id in the folder `log`, and the times of its steps."""
    rank, times = world().rank, []  # MPI starts before files are limited, as its shared memory is a file too.
    Path(log, str(rank)).write_text(str(os.getpid()))

    def strike() -> None:
        if any(Path(trial).glob("*/writer.lock")):
            Path(log, "struck").touch()
            for victim in sorted(fault.victims, key=lambda victim: victim == str(rank)):
                os.kill(int(Path(log, victim).read_text()), signal.SIGKILL)

    def count_step(event: str, details: tuple) -> None:
        is_change = event in FILE_EVENTS and (event != "open" or details[2] & (os.O_WRONLY | os.O_RDWR))
        if is_change and str(details[0]).startswith(trial):
            times.append(time.monotonic())
            if (rank, len(times) - 1) == (fault.rank, fault.step):
                threading.Timer(fault.delay, strike).start() if fault.delay else strike()

    if fault.largest_file:
        sys.dont_write_bytecode = True  # Python would leave those files cut short.
        resource.setrlimit(resource.RLIMIT_FSIZE, (fault.largest_file, fault.largest_file))
    sys.setswitchinterval(1e-4)  # The timer must be able to interrupt Python code.
    sys.addaudithook(count_step)
    sys.argv[1:] = arguments
    try:
        with stand_in_encoder():
            cli.main()
    finally:
        if fault == Fault():
            np.save(Path(log, f"steps-{rank}"), times)


def run_forked(work: Callable[[], None]) -> tuple[int, str]:
    """Return a child's exit status and what it said. It has our kernels, so it spends its time on the work itself."""
    reading, writing = os.pipe()
    if not (child := os.fork()):
        status: Any = 2
        try:
            signal.alarm(PATIENCE)
            stream = os.fdopen(writing, "w", buffering=1)  # The command wraps it anew, and it must stay open.
            sys.stdout = sys.stderr = stream
            work()
        except SystemExit as ending:
            status = ending.code
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(status)
    os.close(writing)
    with os.fdopen(reading) as pipe:
        said = pipe.read()
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), said


@contextmanager
def stand_in_encoder() -> Iterator[None]:
    """A text's vector is drawn from its checksum, so `embed` goes through its checkpoints with no torch."""

    def encode(texts: list[str], **_: object) -> np.ndarray:
        return np.array([np.random.default_rng(zlib.crc32(text.encode())).random(DIMENSIONS) for text in texts])

    embedding = Embedding(DIMENSIONS, "cosine", "stand-in", weights="0")
    with (
        mock.patch("testbed.api.embedding.describe_encoder", return_value=embedding),
        mock.patch("testbed.api.embedding.encoding.Encoder", return_value=mock.Mock(encode_documents=encode)),
    ):
        yield


def write_documents(path: Path, numbers: range, rng: np.random.Generator) -> None:
    """Write the documents as text with a value, and as term vectors with fractional weights."""

    def text(count: int) -> str:
        return " ".join(f"w{word}x" for word in rng.zipf(1.2, count) % 5000)

    rows = (f"d{number}\t{text(4)}\t{text(30)}. {text(50)}.\t{rng.integers(1900, 2000)}\n" for number in numbers)
    path.with_suffix(".tsv").write_text("".join(["docno\ttitle\ttext\tyear\n", *rows]))
    vectors = ({"id": f"d{number}", "vector": {term: rng.random() for term in text(80).split()}} for number in numbers)
    path.with_suffix(".jsonl").write_text("".join(json.dumps(vector) + "\n" for vector in vectors))


def state_of(path: Path, is_compacting: bool = False) -> dict[str, Any] | None:
    """Return what a user sees of an index: something from each array. Only `compact` promises what stays stored."""
    if not path.exists():
        return None
    index = testbed.open(path)
    stats, docnos = index.stats(), index.documents().docnos.tolist()
    partitions = [segment.partition for segment in index.snapshot.shard.segments]
    state = {"docnos": docnos, "shown": index.show(docnos[0]), "vectors": {}}
    if stats.get("content") == "weights":
        state["impact"] = dict(index.run({"1": {"w1x": 0.5, "w20x": 2, "w300x": 1}}, model="impact"))
    else:
        state |= {
            model: dict(index.run(TOPICS, syntax=True, model=model)) for model in ("bm25", "smart:scheme=ltc.ltc")
        }
    state["values"] = {name: index.values(name).tobytes() for name in stats["values"]}
    for partition in partitions:  # `Index.embeddings` refuses an index in which some documents have no vector.
        vectors = np.zeros((partition.record.stored, DIMENSIONS), np.float32)
        present = copy_vectors(partition.vector_files, np.arange(len(vectors)), vectors) & partition.live
        own = partition.docnos_between(0, len(vectors)).tolist()
        state["vectors"] |= {own[at]: vectors[at].tobytes() for at in np.flatnonzero(present)}
    if len(state["vectors"]) == len(docnos):
        state["dense"] = dict(index.run({"1": "w1x"}, dense=True, topic_vectors=np.ones((1, DIMENSIONS)), k=20))
    if is_compacting:
        state["stored"] = stats["deleted"], {partition.format for partition in partitions}
    return state


def names_in(folder: Path) -> set[str]:
    return {path.name for path in folder.iterdir()} if folder.exists() else set()


def reported(name: str, work: Callable[[], object]) -> bool:
    try:
        work()
    except UserError as error:
        assert name in str(error), error
        return True
    return False


class Rig:
    """It has indexes of many partitions with deletions, and knows the state that each command should leave."""

    def __init__(self, work: Path, seed: int, documents: int = 1500) -> None:
        self.work, self.rng = work, random.Random(seed)
        self.index, self.log = work / "trial" / "index", work / "log"
        rng = np.random.default_rng(seed)
        write_documents(work / "first", range(documents), rng)
        write_documents(work / "more", range(documents // 2, documents + documents // 4), rng)
        (work / "to-delete.txt").write_text("\n".join(f"d{number}" for number in range(3, documents, 10)))
        docnos = [f"d{number}" for number in range(documents)]
        np.savez(work / "some", rng.random((len(docnos[::2]), DIMENSIONS)), docnos[::2])
        text = testbed.build(work / "text", work / "first.tsv", store_text=True, memory="16M")
        text.embed(vectors=rng.random((documents, DIMENSIONS)), docnos=docnos)
        for index in (text, testbed.build(work / "term vectors", work / "first.jsonl", memory="16M")):
            index.delete(docnos[1::50])
        shutil.copytree(FORMAT_1, work / "format 1")
        self._steps: dict[tuple[str, int], list[np.ndarray]] = {}
        self._rehearsals: dict[str, tuple[dict[str, Any], list[int]]] = {}

    def reset(self, source: str | None) -> Path:
        for folder in (self.index.parent, self.log):
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
        if source:
            shutil.copytree(self.work / source, self.index)
        return self.index

    def _arguments(self, command: str) -> list[str]:
        return [word.format(index=self.index, work=self.work) for word in COMMANDS[command].line.split()]

    def change(self, command: str) -> None:
        """Carry out the command in this process."""
        with redirect_stdout(io.StringIO()), stand_in_encoder():
            cli.testbed(self._arguments(command), standalone_mode=False)

    def _state(self, command: str) -> dict[str, Any] | None:
        return state_of(self.index, COMMANDS[command].line.startswith("compact"))

    def _new_files(self, command: str) -> list[Path]:
        """Return the files of documents, deletions, vectors and checkpoints that the command has made."""
        earlier = names_in(self.work / source) if (source := COMMANDS[command].source) else set()
        files = [*self.index.parent.rglob("part-*"), *self.index.glob(".embedding/*")]
        return [path for path in files if path.name not in earlier]

    def rehearse(self, command: str) -> tuple[dict[str, Any], list[int]]:
        """Return the command's old state and its new, and the sizes of the files that it makes."""
        if command not in self._rehearsals:
            self.reset(COMMANDS[command].source)
            old = self._state(command)
            self.change(command)
            new = self._state(command)
            assert old != new
            sizes = [path.stat().st_size for path in (*self._new_files(command), self.index / "manifest.json")]
            self._rehearsals[command] = {"old": old, "new": new}, sizes
        return self._rehearsals[command]

    def run(self, command: str, ranks: int, fault: Fault) -> tuple[int, str]:
        """Return the job's exit status and what it said."""
        plan = str(self.index.parent), str(self.log), fault, self._arguments(command)
        if ranks == 1:
            return run_forked(partial(run_rank, *plan))
        program = [*launcher(ranks), sys.executable, __file__, "--rank", json.dumps(plan)]
        pipes: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        job = subprocess.Popen(program, text=True, **pipes)
        (self.log / "launcher").write_text(str(job.pid))
        said = job.communicate(timeout=PATIENCE)[0]
        for lock in self.index.parent.glob("*/writer.lock"):  # A launcher can go before its ranks have died.
            with suppress(FileNotFoundError), lock.open() as file:
                fcntl.flock(file, fcntl.LOCK_SH)
        return job.returncode, said

    def outcome(self, command: str) -> str:
        """Return "old" or "new". Either way the index is sound, and the next writer works and leaves nothing over."""
        state, (states, _) = self._state(command), self._rehearsals[command]
        matches = [name for name, expected in states.items() if state == expected]
        assert matches, f"{command} left neither the old state nor the new"
        if state:
            testbed.open(self.index).check()
        # Checkpoints are kept for the next `embed`, as long as their partitions are.
        self.change(command if matches == ["old"] or command == "encode" else "compact")
        assert self._state(command) == states["new"]
        used = {name for record in testbed.open(self.index).snapshot.manifests[0].partitions for name in record.files()}
        assert names_in(self.index) == {"manifest.json", *used}, "leftovers in the index"
        assert names_in(self.index.parent) == {self.index.name}, "leftovers beside the index"
        return matches[0]

    def _time_steps(self, command: str, ranks: int) -> list[np.ndarray]:
        """Return, for each rank, the seconds from each of its steps to the next when nothing goes wrong."""
        if (command, ranks) not in self._steps:
            self.rehearse(command)
            self.reset(COMMANDS[command].source)
            status, said = self.run(command, ranks, Fault())
            assert status == 0, said
            times = [np.load(self.log / f"steps-{rank}.npy") for rank in range(ranks)]
            self._steps[command, ranks] = [np.diff(own, append=own[-1:]) for own in times]
            assert self.outcome(command) == "new"
        return self._steps[command, ranks]

    def kill(self, command: str, ranks: int, whole_job: bool) -> str:
        """Send SIGKILL at a random moment of a random step, while the lock is held. Return how far the writer was."""
        gaps = self._time_steps(command, ranks)
        steps = [(rank, step, gap) for rank, own in enumerate(gaps) for step, gap in enumerate(own.tolist())]
        victims = [str(rank) for rank in range(ranks)]
        victims = victims + ["launcher"] * (ranks > 1) if whole_job else [self.rng.choice(victims)]
        for _ in range(100):
            rank, step, gap = self.rng.choice(steps)
            delay = max(self.rng.uniform(-gap / 3, gap), 0)  # A quarter of the kills come just before their step.
            self.reset(COMMANDS[command].source)
            status, said = self.run(command, ranks, Fault(0, rank, step, delay, tuple(victims)))
            is_struck, has_files = (self.log / "struck").exists(), bool(self._new_files(command))
            assert is_struck == bool(status), said
            if self.outcome(command) == "old":
                assert is_struck
                return "old state, among its files" if has_files else "old state, before its first file"
            if is_struck:
                return "new state"
        raise AssertionError(f"no kill fell within {command}")

    def fill(self, command: str, ranks: int, small_disk: Path | None = None) -> str:
        """Leave too little room: on a small file system or, without one, by a limit on the size of a file."""
        usual, (_, sizes) = self.index, self.rehearse(command)
        with tempfile.TemporaryDirectory(dir=small_disk or self.work) as folder:
            self.index, ballast = Path(folder, "trial", "index"), Path(folder, "ballast")
            before = names_in(self.reset(COMMANDS[command].source))
            with ballast.open("wb") as file:
                if small_disk:
                    os.posix_fallocate(
                        file.fileno(), 0, shutil.disk_usage(folder).free - self.rng.randrange(sum(sizes))
                    )
            largest_file = 0 if small_disk else int((max(sizes) / 2 / ranks) ** self.rng.uniform(0.3, 1))
            status, said = self.run(command, ranks, Fault(largest_file))
            ballast.unlink()
            assert "Traceback" not in said, said
            if status:
                assert said.count("testbed: cannot write") == said.count("testbed:") == 1, said
                assert names_in(self.index) - {".embedding"} == before
            outcome = self.outcome(command)
            assert outcome == ("old" if status else "new")
        self.index = usual
        return f"{outcome} state"

    def list_damages(self, source: str) -> Iterator[tuple[str, str, bytes | None]]:
        """Yield each kind of damage, with a file's name and its damaged content. A missing file has none."""
        for suffix in (".h5", ".vectors", ".deleted", ".json"):
            if not (paths := sorted((self.work / source).glob(f"*{suffix}"))):
                continue
            sound = (path := self.rng.choice(paths)).read_bytes()
            places: dict[str, Any] = {"any byte": range(len(sound))}
            if suffix == ".json":  # White space between its words means nothing.
                places = {"any byte": [at for at, byte in enumerate(sound) if byte > ord(" ")]}
            elif suffix != ".deleted":
                with h5py.File(path, locking=False) as file:
                    spans = {name: (data.id.get_offset(), data.nbytes) for name, data in file.items() if data.nbytes}
                    spans |= {"the header": (0, file.userblock_size), "HDF5's superblock": (file.userblock_size, 48)}
                places |= {name: range(start, start + size) for name, (start, size) in spans.items()}
            for name, span in places.items():
                content = bytearray(sound)
                content[self.rng.choice(span)] ^= 1 << self.rng.randrange(8)
                yield f"a bit flipped in {name} of {suffix}", path.name, bytes(content)
            yield f"{suffix} cut short", path.name, sound[: self.rng.randrange(len(sound) - 1)]
            yield f"{suffix} missing", path.name, None
        yield "a newer format", path.name, json.dumps(json.loads(sound) | {"format": 3}).encode()

    def damage(self, source: str, every: int = 1) -> Iterator[tuple[str, str]]:
        """`check` names every damage. Searching names it or is right, and no writer passes it on as sound."""
        writers = [name for name, (start, line) in COMMANDS.items() if start == source and "--overwrite" not in line]
        expected = state_of(self.reset(source))
        for command in writers:
            self.change(command)
        changed = state_of(self.index)
        for kind, name, content in islice(self.list_damages(source), 0, None, every):
            (path := self.reset(source) / name).unlink()
            if content is not None:
                path.write_bytes(content)
            # A flipped bit may make the manifest look newer, and the message then names the index.
            name = "Upgrade" if kind == "a newer format" else str(self.index) if "of .json" in kind else name
            assert reported(name, lambda: testbed.open(self.index).check()), f"check missed {kind}"
            seen: list[Any] = []
            refused = reported(name, lambda: seen.append(state_of(self.index)))  # noqa: B023
            assert refused or seen == [expected], f"{kind} gave wrong results"
            stopped = [reported(name, partial(self.change, command)) for command in writers]
            if not stopped[-1]:  # The last one compacts, so it has rewritten the file without using the damaged page.
                testbed.open(self.index).check()
                assert any(stopped) or state_of(self.index) == changed, f"a writer passed on {kind}"
            yield kind, "stopped the searches" if refused else "left the searches right"


@click.command(help=__doc__)
@click.option("--kills", default=200, show_default=True)
@click.option("--full-disks", default=36, show_default=True, help="Commands run with too little room.")
@click.option("--damages", default=1, show_default=True, help="Rounds of every kind of damage.")
@click.option(
    "--small-disk",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    help="A file system of about 32 MB, such as a tmpfs, to fill. Without it, only the size of files is limited.",
)
@click.option("--seed", default=0, show_default=True)
def main(kills: int, full_disks: int, damages: int, small_disk: Path | None, seed: int) -> None:
    if small_disk and shutil.disk_usage(small_disk).total > 1 << 30:
        raise click.UsageError(f"{small_disk} is on a file system of over 1 GiB, which others may need.")
    logging.getLogger("testbed").setLevel(logging.ERROR)
    tally: Counter[tuple[str, str]] = Counter()

    def count(fault: str, case: str, outcome: str) -> None:
        tally[fault, outcome] += 1
        print(f"{tally.total()}: {fault}: {case}: {outcome}", file=sys.stderr)

    with tempfile.TemporaryDirectory() as work:
        rig = Rig(Path(work), seed)
        for source in SOURCES * damages:
            for kind, outcome in rig.damage(source):
                count(f"damage to {source}, which check reported", kind, outcome)
        for ranks, disk, command in islice(cycle(product((1, 2), (small_disk, None), COMMANDS)), full_disks):
            count("disk full" if disk else "file too large", f"{command} on {ranks}", rig.fill(command, ranks, disk))
        for victim, command in islice(cycle(product(VICTIMS, COMMANDS)), kills):
            outcome = rig.kill(command, 1 if victim == ALONE else 2, whole_job=victim != ONE_OF_TWO)
            count(f"killed in {command}", victim, outcome)
    for (fault, outcome), times in sorted(tally.items()):
        print(f"{times:5}  {fault}: {outcome}")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--rank"]:
        trial, log, fault, arguments = json.loads(sys.argv[2])
        run_rank(trial, log, Fault(*fault[:-1], tuple(fault[-1])), arguments)
    else:
        main()
