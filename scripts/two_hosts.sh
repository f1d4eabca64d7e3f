#!/usr/bin/env bash
# Build, change and search one index across two hosts, and compare the run with a single host's, byte for byte.
# The hosts are network namespaces with their own names, joined by a veth pair; they share the file system.
# Needs root, iproute2 and the extra [mpich].
#
#     scripts/two_hosts.sh .venv/bin
set -euo pipefail
bin=$(realpath "${1:?name the folder that has testbed and mpiexec}")
cd "$(dirname "$0")/.."

work=$(mktemp -d)
prefix=testbed-$$
first=10.213.0.1 second=10.213.0.2
trap 'ip netns delete "$prefix-$first"; ip netns delete "$prefix-$second"; rm -rf "$work"' EXIT

ip netns add "$prefix-$first"
ip netns add "$prefix-$second"
ip link add wire netns "$prefix-$first" type veth peer name wire netns "$prefix-$second"
for host in $first $second; do
    ip -n "$prefix-$host" address add "$host/24" dev wire
    ip -n "$prefix-$host" link set wire up
    ip -n "$prefix-$host" link set lo up
done
# A link takes up to a second to come up, and MPI passes over one that has not.
for host in $first $second; do
    timeout 10 sh -c "until ip -n $prefix-$host link show wire | grep -q 'state UP'; do sleep 0.1; done"
done

# Stands in for ssh: HOST COMMAND...
cat > "$work/enter" <<END
#!/bin/sh
host=\$1; shift
exec ip netns exec "$prefix-\$host" unshare --uts sh -c "hostname \$host; \$*"
END
chmod +x "$work/enter"

across() {
    ip netns exec "$prefix-$first" env FI_PROVIDER=tcp UCX_TLS=tcp,self \
        "$bin/mpiexec" -launcher rsh -launcher-exec "$work/enter" -iface wire -localhost $first \
        -hosts $first:2,$second:2 -n 4 "$bin/testbed" "$@"
}
sent() { ip netns exec "$prefix-$second" cat /sys/class/net/wire/statistics/tx_bytes; }
search=(--topics topics/demo.txt --fields desc,con --model smart:scheme=ltc.ltc --phrases)

across doctor | grep 'ranks  *4, on 2 hosts'
across index "$work/two" demo/test.sgml
across add "$work/two" demo/train.sgml
before=$(sent)
across run "$work/two" "${search[@]}" --out "$work/two.txt"
echo "While searching, the second host sent $(($(sent) - before)) bytes."

"$bin/testbed" index "$work/one" demo/train.sgml demo/test.sgml
"$bin/testbed" run "$work/one" "${search[@]}" --out "$work/one.txt"
cmp "$work/one.txt" "$work/two.txt"
echo "The two runs are identical: $(wc -l < "$work/one.txt") lines."
