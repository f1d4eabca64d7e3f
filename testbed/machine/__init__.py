"""This package starts the ranks, carries their collectives, and ends them together if one fails.

`-n` looks for the launcher in the MPI library's own installation, then beside `python`, and then on PATH. A command in
a batch script, in the shell of `salloc` or in `srun --pty bash` is no rank, and nor is a child of a rank that has
loaded mpi4py. Any other processes of a launcher must meet through MPI, or they stop before they write anything.

`srun` and MPICH's `mpiexec` serve only one MPI program, so each command of a script needs its own launch. Open MPI 4
without PMIx, MPICH with it, and a second program under PMIx stop with the library's message instead of ours.
"""
