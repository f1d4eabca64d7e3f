"""Progress bars on a terminal and in a real Jupyter kernel, and none anywhere else."""

import os
import pty
import subprocess
import sys
import termios

import nbclient
import nbformat

SLOW_WORK = """
from testbed.machine import progress
progress._DELAY = progress._INTERVAL = 0
with progress.progress("Counting", " sheep") as show:
    show(3, 4)
"""


def test_a_terminal_gets_a_bar_and_a_pipe_none(python):
    assert python("-c", SLOW_WORK).stderr == ""
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    subprocess.run([sys.executable, "-c", SLOW_WORK], stderr=terminal, check=True)
    os.close(terminal)
    with os.fdopen(screen, "rb", buffering=0) as shown:
        assert b"3/4" in shown.read(4096)


NOTEBOOK = """
import testbed
from testbed.machine import progress
progress._DELAY = progress._INTERVAL = 0

@testbed.weighting
def shortest(tf, doc, term, collection):
    return 1 / doc.length

index = testbed.build("index", ({"docno": str(n), "text": "owl " * n} for n in range(1, 50)), ranks=2)
run = index.run(["owl", "owls"] * 10, model=shortest, k=1)
print(run.record["ranks"], run["2"])
"""


class Client(nbclient.NotebookClient):
    """It notes what a reader would see on the way, which the finished notebook no longer has."""

    def process_message(self, message, *place):
        self.seen.append(message["content"].get("data", {}).get("text/html", ""))
        return super().process_message(message, *place)


def test_a_notebook_shows_bars_and_uses_two_ranks(tmp_path):
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(NOTEBOOK)])
    client = Client(notebook, timeout=400, resources={"metadata": {"path": str(tmp_path)}})
    client.seen = []
    outputs = client.execute().cells[0].outputs
    assert [output.text for output in outputs if output.get("name") == "stdout"] == ["2 [('1', 1.0)]\n"]
    assert any(page.startswith("Indexing <progress>") for page in client.seen)  # A generator's length is unknown.
    assert any(page.startswith('Searching <progress value="20" max="20">') for page in client.seen)
    assert all(output.data == {"text/plain": ""} for output in outputs if "data" in output)
