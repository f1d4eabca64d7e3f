#!/usr/bin/env bash
# Index a collection and run topics on it under Slurm. Submit it with the environment that has `testbed` active:
#
#     sbatch scripts/slurm.sbatch partitions/news topics/news.txt runs/news.txt /data/news
#
#SBATCH --job-name=testbed
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=16
#SBATCH --mem-per-cpu=1500M
#SBATCH --time=00:30:00
set -euo pipefail
usage="usage: sbatch slurm.sbatch INDEX TOPICS RUN SOURCE..."
index=${1:?$usage} topics=${2:?$usage} run=${3:?$usage}
: "${4:?$usage}"
shift 3

# MPICH, the wheel included, speaks pmi2 and Open MPI speaks pmix; `srun --mpi=list` shows what the site has.
export SLURM_MPI_TYPE=${SLURM_MPI_TYPE:-pmi2}

srun testbed doctor # stops here if srun and the MPI library do not belong together
[[ -e $index/manifest.json ]] || srun testbed index "$index" "$@" --memory 1G
srun testbed run "$index" --topics "$topics" --out "$run"
