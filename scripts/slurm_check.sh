#!/usr/bin/env bash
# Start the test-bed in each of Slurm's ways, and compare every run with that of one rank, byte for byte.
# It needs what slurm_node.sh does, and libpmix-dev for srun's PMIx. MPI4PY_LIBMPI chooses the MPI as usual.
#
#     scripts/slurm_check.sh .venv/bin
set -uo pipefail
scripts=$(dirname "$(realpath "$0")")
if [[ ${1:?name the folder that has testbed} != --inside ]]; then
    PATH=$(realpath "$1"):$PATH exec "$scripts/slurm_node.sh" "$scripts/slurm_check.sh" --inside
fi

mkdir "$(dirname "$SLURM_CONF")/work" && cd "$_" || exit
cp "$scripts"/../{demo/test.sgml,topics/demo.txt} .
export OMPI_MCA_oob_tcp_if_include=lo # Open MPI 4 would refuse a host that has only loopback.
run="testbed run index --topics demo.txt --out"
failures=0

# attempt TITLE EXPECTATION COMMAND runs the command, and then the expectation, which may read `status` and `log`.
attempt() {
    rm -f out*
    timeout --kill-after 5 300 bash -c "$3" < /dev/null > log 2>&1
    status=$?
    if eval "$2"; then echo "ok      $1"; else echo "FAILED  $1" && tail -n 20 log && ((++failures)); fi
}
same() { ((status == 0)) && for file; do cmp one "$file" || return; done; }
says() { [[ $(grep -cE "$2" log) == "$1" ]]; }
refused() { ((status > 0 && status < 124)) && grep -qE "$1" log && ! compgen -G 'out*' > /dev/null; }
# This reads the number of ranks from the run's record.
ranks() { same out && grep -qE "\"ranks\": *$1\b" out.json; }
# This types a line into the shell that a command opens on a terminal.
typed() { echo "script --quiet --return --command '$1' /dev/null <<< '$2; exit'"; }

testbed doctor | tee log | grep -E '^(MPI|launcher)' || exit
if grep -q 'Open MPI' log; then mpi=pmix other=pmi2; else mpi=pmi2 other=pmix; fi
launcher=$(python -c 'from testbed.machine.launcher import launch_command; print(*launch_command(2))')
testbed index index test.sgml && $run one || exit
srun --version

attempt "sbatch, with slurm.sbatch" 'ranks 2' \
    "SLURM_MPI_TYPE=$mpi sbatch --wait -o log -N 1 --ntasks-per-node 2 $scripts/slurm.sbatch built demo.txt out test.sgml"
attempt "sbatch, a plain command" 'ranks 1' "sbatch --wait -o log -n 2 --wrap '$run out'"
attempt "sbatch, with -n 2" 'ranks 2' "sbatch --wait -o log -n 2 --wrap '$run out -n 2'"
attempt "sbatch, from within a step" 'ranks 1' \
    "srun -n 2 sh -c '[ \$SLURM_PROCID = 1 ] || sbatch --wait -o log -n 1 --wrap \"$run out\"'"
attempt "salloc, with -n 2" 'ranks 2' "salloc -n 2 $run out -n 2"
attempt "salloc, with mpiexec" 'ranks 2' "salloc -n 2 $launcher $run out"
attempt "salloc, with srun" 'ranks 2' "salloc -n 2 srun --mpi=$mpi $run out"
attempt "salloc's shell" 'ranks 2 && same out1' "$(typed 'salloc -n 2' "$run out1 && $run out -n 2")"
attempt "srun --mpi=$mpi" 'ranks 3' "srun -n 3 --mpi=$mpi $run out"
attempt "srun --mpi=$mpi, through a script" 'ranks 2' "srun -n 2 --mpi=$mpi sh -c 'testbed stats index && $run out; exit'"
attempt "srun --mpi=$mpi --pty, with no shell" 'ranks 2' "$(typed "srun -n 2 --mpi=$mpi --pty $run out" '')"
attempt "srun --mpi=$other is refused" "refused 'another MPI|PMI'" "srun -n 2 --mpi=$other $run out"
attempt "srun --mpi=none is refused" "refused 'no --mpi|direct launched'" "srun -n 2 --mpi=none $run out"
attempt "independent tasks" 'same out0 out1' "srun -n 2 sh -c '$run out\$SLURM_PROCID -n 1'"
attempt "one task, with -n 2" 'ranks 2' "srun -n 1 -c 2 --mpi=$mpi $run out -n 2"
for kind in none $mpi; do
    attempt "srun --mpi=$kind --pty bash" 'ranks 2 && same out1' \
        "$(typed "srun -n 2 --mpi=$kind --pty bash" "testbed stats index && $run out1 && $run out -n 2")"
    attempt "srun --mpi=$kind bash, and stats" "says 4 '^documents'" \
        "srun -n 2 --mpi=$kind bash <<< 'testbed stats index; testbed stats index -n 2'"
done
attempt "srun bash, and one output for both tasks" "refused 'no --mpi|direct launched'" "srun -n 2 bash <<< '$run out; $run out -n 2'"
if [[ $mpi = pmi2 ]]; then
    attempt "mpiexec -pmi-port" 'ranks 2' "salloc -n 2 $launcher -pmi-port $run out"
fi
exit $((failures > 0))
