#!/bin/sh
# The virtual machine's first process. The kernel's command line sets $shared.
set -eu
export PATH=/usr/sbin:/usr/bin
mount -t cgroup2 cgroup /sys/fs/cgroup
mount -t virtiofs share "${shared:?}"
mount --make-rshared /
echo engine-vm >/proc/sys/kernel/hostname

ip link set lo up
ip link set eth0 up
ip address add 10.0.2.15/24 dev eth0
ip route add default via 10.0.2.2
# QEMU's 10.0.2.2 is the loopback of the rig's own network namespace.
dnsmasq --no-resolv --server 10.0.2.3 --host-record host.docker.internal,10.0.2.2 --local /docker.internal/
echo "nameserver 10.0.2.15" >/run/resolv.conf

# Under emulation, containerd can take longer to start than Docker waits.
containerd &
until [ -S /run/containerd/containerd.sock ]; do sleep 1; done
while :; do
  dockerd --containerd /run/containerd/containerd.sock --storage-driver overlay2 --host tcp://10.0.2.15:2375 --tls=false ||
    sleep 1
done
