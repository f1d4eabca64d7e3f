#!/bin/sh
# Run a command in a network namespace of its own, with MPICH sending every message over TCP. The loopback
# interface then counts all that the ranks send and nothing else. Needs Linux, unshare and ip.
#
#   scripts/on_loopback.sh testbed scale INDEX --topics FILE --ranks 2,3,4,8,16 --out FOLDER
export MPIR_CVAR_NOLOCAL=1 MPIR_CVAR_CH4_NETMOD=ofi FI_PROVIDER=tcp FI_TCP_IFACE=lo
exec unshare --map-root-user --net sh -c 'ip link set lo up && exec "$@"' sh "$@"
