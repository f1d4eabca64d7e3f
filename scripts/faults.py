"""Kill writers, fill the disk and damage files. The index must be its old state or its new, or the damage reported."""

import fcntl
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import click
import h5py
import numpy as np

import testbed
from testbed.errors import UserError
from testbed.machine.launcher import launch_command

# The little memory makes each command write many files.
COMMANDS = {
    "index": "index {index} {work}/first.tsv --store-text --memory 16M",
    "overwrite": "index {index} {work}/more.tsv --overwrite --memory 16M",
    "add": "add {index} {work}/more.tsv --replace --memory 16M",
    "delete": "delete {index} --from {work}/doomed.txt",
    "compact": "compact {index} --memory 16M",
}
# The command, once each rank has noted its process id. MPI starts first, as its shared memory is a file too.
RANK = """
import os, resource, sys
from pathlib import Path
from testbed.cli.main import main
from testbed.machine.world import world
Path(sys.argv.pop(1), str(world().rank)).write_text(str(os.getpid()))
if largest_file := int(sys.argv.pop(1)):
    sys.dont_write_bytecode = True  # Python would leave those files cut short
    resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))
main()
"""
TOPICS = {"1": "w1x w20x w300x", "2": '"w1x w2x" OR (w3x /s w4x)', "3": "title:w1x w99*"}
PATIENCE = 600  # seconds, after which a job has hung

launcher = cache(launch_command)


def write_documents(path: Path, numbers: range, rng: np.random.Generator) -> None:
    def text(count: int) -> str:
        return " ".join(f"w{word}x" for word in rng.zipf(1.2, count) % 5000)

    rows = (f"d{number}\t{text(4)}\t{text(30)}. {text(50)}.\n" for number in numbers)
    path.write_text("".join(["docno\ttitle\ttext\n", *rows]))


def state_of(path: Path, command: str = "") -> Any:
    """What a user sees of an index: something from each of its arrays. Only `compact` promises what stays stored."""
    if not path.exists():
        return None
    index = testbed.open(path)
    docnos = index.documents().docnos.tolist()
    runs = [dict(index.run(TOPICS, syntax=True, model=model)) for model in ("bm25", "smart:scheme=ltc.ltc")]
    return docnos, runs, index.show(docnos[0]), command == "compact" and index.stats()["deleted"]


def names_in(folder: Path) -> set[str]:
    try:
        return {path.name for path in folder.iterdir()}
    except FileNotFoundError:
        return set()


class Rig:
    """An index of many partitions, some with deletions, and the state that each command should leave it in."""

    def __init__(self, work: Path, seed: int, documents: int = 4000) -> None:
        self.work, self.rng = work, random.Random(seed)
        self.index, self.pids = work / "trial" / "index", work / "pids"
        rng = np.random.default_rng(seed)
        write_documents(work / "first.tsv", range(documents), rng)
        write_documents(work / "more.tsv", range(documents // 2, documents + documents // 4), rng)
        doomed = [f"d{number}" for number in range(3, documents, 10)]
        (work / "doomed.txt").write_text("\n".join(doomed))
        for name, memory in (("sound", "16M"), ("one-partition", "1G")):
            index = testbed.build(work / name, work / "first.tsv", store_text=True, memory=memory)
            index.delete(f"d{number}" for number in range(1, documents, 50))
        self.changes: dict[str, Callable[[Path], object]] = {
            "index": lambda path: testbed.build(path, work / "first.tsv", store_text=True),
            "overwrite": lambda path: testbed.build(path, work / "more.tsv", overwrite=True),
            "add": lambda path: testbed.open(path).add(work / "more.tsv", replace=True),
            "delete": lambda path: testbed.open(path).delete(doomed),
            "compact": lambda path: testbed.open(path).compact(),
        }
        self._sound_names = names_in(work / "sound")
        self.states = {}
        for name, change in self.changes.items():
            old = state_of(self.reset(name), name)
            change(self.index)
            self.states[name] = {"old": old, "new": state_of(self.index, name)}
            assert old != self.states[name]["new"]
        self._windows: dict[tuple[str, int], float] = {}

    def reset(self, command: str, source: str = "sound") -> Path:
        for folder in (self.index.parent, self.pids):
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
        if command != "index":
            shutil.copytree(self.work / source, self.index)
        return self.index

    def start(self, command: str, ranks: int, largest_file: int = 0) -> subprocess.Popen:
        arguments = [word.format(index=self.index, work=self.work) for word in COMMANDS[command].split()]
        program = [sys.executable, "-c", RANK, str(self.pids), str(largest_file), *arguments]
        launch = launcher(ranks) if ranks > 1 else []
        return subprocess.Popen(
            [*launch, *program], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )

    def outcome(self, command: str) -> str:
        """Old or new. Either way the index is sound, and the next writer does its work and leaves nothing over."""
        state = state_of(self.index, command)
        matches = [name for name, expected in self.states[command].items() if state == expected]
        assert matches, f"{command} left neither the old state nor the new"
        if state:
            testbed.open(self.index).check()
        self.changes[command if matches == ["old"] else "compact"](self.index)
        assert state_of(self.index, command) == self.states[command]["new"]
        used = {name for record in testbed.open(self.index).snapshot.manifests[0].partitions for name in record.files()}
        assert names_in(self.index) == {"manifest.json", *used}, "leftovers in the index"
        assert names_in(self.index.parent) == {self.index.name}, "leftovers beside the index"
        return matches[0]

    def _new_names(self) -> set[str]:
        staging = self.index.with_name(f".{self.index.name}.unfinished")
        return (names_in(staging) | names_in(self.index)) - self._sound_names

    def _writing(self) -> bool:
        """Whether the writer has its lock out and has made a file."""
        return self._new_names() > {"writer.lock"}

    def _watch(self, job: subprocess.Popen, until: Callable[[], object], pause: float = 0.0005) -> float:
        start = time.monotonic()
        while job.poll() is None and not until():
            assert time.monotonic() < start + PATIENCE, "the job hangs"
            time.sleep(pause)
        return time.monotonic() - start

    def kill(self, command: str, ranks: int, whole_job: bool) -> str:
        """SIGKILL at a random moment between the first new file and the lock's release. Misses are tried again."""
        while True:
            self.reset(command)
            job = self.start(command, ranks)
            self._watch(job, self._new_names, pause=0.02)
            self._watch(job, self._writing)
            window = self._windows.get((command, ranks))
            moment = time.monotonic() + (self.rng.uniform(0, window) if window else PATIENCE)
            waited = self._watch(job, lambda: time.monotonic() > moment or not self._writing())  # noqa: B023
            if struck := job.poll() is None and self._writing():
                pids = [int((self.pids / str(rank)).read_text()) for rank in range(ranks)]
                for pid in {*pids, job.pid} if whole_job else [self.rng.choice(pids)]:
                    with suppress(ProcessLookupError):
                        os.kill(pid, signal.SIGKILL)
            said = job.communicate(timeout=PATIENCE)[0]
            assert struck or job.returncode == 0, said
            for lock in self.index.parent.glob("*/writer.lock"):  # a launcher can go before its ranks have died
                with suppress(FileNotFoundError), lock.open() as file:
                    fcntl.flock(file, fcntl.LOCK_SH)
            outcome = self.outcome(command)
            if struck and job.returncode:
                self._windows[command, ranks] *= 1.1  # so that one quick run does not spare the last moments for good
                return outcome
            assert outcome == "new"
            self._windows[command, ranks] = waited

    def fill(self, command: str, ranks: int, small_disk: Path | None = None) -> str:
        """Leave too little room: on a small file system or, without one, by a limit on the size of a file."""
        usual = self.index
        with tempfile.TemporaryDirectory(dir=small_disk or self.work) as folder:
            self.index = Path(folder, "trial", "index")
            self.reset(command)
            ballast = Path(folder, "ballast")
            room = int(2 ** self.rng.uniform(5, 16 if command == "delete" else 21 if small_disk else 14))
            with ballast.open("wb") as file:
                if small_disk:
                    os.posix_fallocate(file.fileno(), 0, shutil.disk_usage(folder).free - room)
            job = self.start(command, ranks, largest_file=0 if small_disk else room // 16 + 1)
            said = job.communicate(timeout=PATIENCE)[0]
            ballast.unlink()
            assert "Traceback" not in said, said
            if job.returncode:
                assert said.count("testbed: cannot write") == said.count("testbed:") == 1, said
                assert names_in(self.index) == (set() if command == "index" else self._sound_names)
            outcome = self.outcome(command)
            assert outcome == ("old" if job.returncode else "new")
        self.index = usual
        return outcome

    def damages(self) -> Iterator[tuple[str, str]]:
        """Do each kind of damage in turn to a fresh copy. Yields the kind, and what the message must name."""
        sound = self.work / "one-partition"
        partition, deletions = (next(sound.glob(pattern)) for pattern in ("*.h5", "*.deleted"))
        manifest = sound / "manifest.json"
        with h5py.File(partition, locking=False) as file:
            spans = {name: (data.id.get_offset(), data.nbytes) for name, data in file.items()}
            spans |= {"the header": (0, file.userblock_size), "HDF5's superblock": (file.userblock_size, 48)}
        places = [(name, partition, self.rng.randrange(start, start + size)) for name, (start, size) in spans.items()]
        places.append(("the deletions", deletions, self.rng.randrange(deletions.stat().st_size)))
        visible = [at for at, byte in enumerate(manifest.read_bytes()) if byte > ord(" ")]
        places.append(("the manifest", manifest, self.rng.choice(visible)))
        for name, path, at in places:
            content = bytearray(path.read_bytes())
            content[at] ^= 1 << self.rng.randrange(8)
            (self.reset("check", sound.name) / path.name).write_bytes(content)
            yield f"a bit flipped in {name}", str(self.index) if path == manifest else path.name
        for name, path in (("partition", partition), ("deletions", deletions), ("manifest", manifest)):
            os.truncate(self.reset("check", sound.name) / path.name, self.rng.randrange(path.stat().st_size - 1))
            yield f"{name} cut short", path.name
            (self.reset("check", sound.name) / path.name).unlink()
            yield f"{name} missing", path.name
        content = json.loads(manifest.read_text())
        newer = json.dumps(content | {"format": content["format"] + 1})
        (self.reset("check", sound.name) / manifest.name).write_text(newer)
        yield "a newer format", "Upgrade"

    def damage(self) -> Iterator[tuple[str, str]]:
        """`check` names every damage. Searching names it or is right, and no writer passes it on as sound."""
        expected = state_of(self.work / "one-partition")
        for kind, name in self.damages():
            assert reported(name, lambda: testbed.open(self.index).check()), f"check missed {kind}"
            seen: list[Any] = []
            refused = reported(name, lambda: seen.append(state_of(self.index)))  # noqa: B023
            assert refused or seen == [expected], f"{kind} gave wrong results"
            for command in ("delete", "add"):
                reported(name, lambda: self.changes[command](self.index))  # noqa: B023
            assert reported(name, lambda: self.changes["compact"](self.index)), f"compact hid {kind}"
            yield kind, "reported by all" if refused else "reported by check; searches right"


def reported(name: str, work: Callable[[], object]) -> bool:
    try:
        work()
    except UserError as error:
        assert name in str(error), error
        return True
    return False


@click.command(help=__doc__)
@click.option("--kills", default=200, show_default=True)
@click.option("--full-disks", default=20, show_default=True, help="Commands run with too little room.")
@click.option("--damages", default=5, show_default=True, help="Rounds of every kind of damage.")
@click.option(
    "--small-disk",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    help="A file system of about 32 MB, such as a tmpfs, to fill. Without it, only the size of files is limited.",
)
@click.option("--seed", default=0, show_default=True)
def main(kills: int, full_disks: int, damages: int, small_disk: Path | None, seed: int) -> None:
    if small_disk and shutil.disk_usage(small_disk).total > 1 << 30:
        raise click.UsageError(f"{small_disk} is on a file system of over 1 GiB, which others may need.")
    tally: Counter[tuple[str, str]] = Counter()

    def count(fault: str, outcome: str) -> None:
        tally[fault, outcome] += 1
        print(f"{tally.total()}: {fault}: {outcome}", file=sys.stderr)

    names = list(COMMANDS)
    with tempfile.TemporaryDirectory() as work:
        rig = Rig(Path(work), seed)
        for _ in range(damages):
            for kind, outcome in rig.damage():
                count(kind, outcome)
        for trial in range(full_disks):
            command, ranks = names[trial % len(names)], 1 + trial // len(names) % 2
            disk = small_disk if trial // len(names) % 4 < 2 else None
            count(f"{'disk full' if disk else 'file too large'} in {command}", rig.fill(command, ranks, disk))
        for trial in range(kills):
            command = names[trial % len(names)]
            ranks, whole_job = [(1, True), (2, False), (2, True)][trial // len(names) % 3]
            count(f"{'the job' if whole_job else 'one rank'} killed in {command}", rig.kill(command, ranks, whole_job))
    for (fault, outcome), times in sorted(tally.items()):
        print(f"{times:5}  {fault}: {outcome}")


if __name__ == "__main__":
    main()
