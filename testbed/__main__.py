import sys
from pathlib import Path

# `python -m` puts the current folder first, where a file such as mpi4py.py would be taken for the library.
if not sys.flags.safe_path and Path(sys.path[0]) == Path.cwd():
    sys.path.append(sys.path.pop(0))

from testbed.cli.main import main

main()
