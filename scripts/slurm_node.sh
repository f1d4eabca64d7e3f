#!/usr/bin/env bash
# Run a command on a Slurm cluster of one node, which exists only for that command. The cluster has its own host name,
# processes, mounts and network, which is loopback alone, so the kernel ends its daemons when the command ends.
# Needs root, iproute2, and Debian's slurm-wlm and munge.
#
#     scripts/slurm_node.sh srun -n 2 hostname
set -euo pipefail
: "${1:?name a command}"

if [[ $$ != 1 ]]; then
    state=$(mktemp -d)
    trap 'rm -rf "$state"' EXIT
    SLURM_CONF=$state/slurm.conf unshare --net --uts --ipc --pid --mount-proc --kill-child "$BASH" "$0" "$@"
    exit
fi

state=$(dirname "$SLURM_CONF")
export TMPDIR=$state # MPI names its files by process ids, which repeat in each namespace.
hostname node
ip link set lo up
ip address add 127.0.0.2/8 dev lo # Slurm resolves no name on a host whose only address is 127.0.0.1.
printf '127.0.0.1 localhost\n127.0.0.2 node\n' > "$state/hosts"
mount --bind "$state/hosts" /etc/hosts
mount -t tmpfs tmpfs /dev/shm
mount -t tmpfs -o mode=755 tmpfs /run
mkdir /run/munge "$state"/{controller,spool}

# The node claims four cores whatever the machine has.
cat > "$SLURM_CONF" <<END
ClusterName=testbed
SlurmctldHost=node
SlurmUser=root
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/spool
SlurmctldLogFile=$state/slurmctld.log
SlurmdLogFile=$state/slurmd.log
TmpFS=$state
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
LaunchParameters=use_interactive_step
NodeName=node CPUs=4 RealMemory=8000
PartitionName=all Nodes=node Default=YES
END

mungekey --create --keyfile "$state/munge.key"
munged --force --key-file "$state/munge.key" --log-file "$state/munged.log" --seed-file "$state/munge.seed"
slurmctld
slurmd
if ! timeout 30 sh -c 'until sinfo --noheader --format %t | grep -qx idle; do sleep 0.2; done'; then
    tail "$state"/*.log >&2
    exit 1
fi
"$@"
