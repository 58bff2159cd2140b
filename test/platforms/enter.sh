#!/bin/sh
# Runs a command in the root that root.sh made. Its mounts and its processes end with it.
# There, /omh is a copy of this repository that anybody may read. The cache keeps its path, which conda's programs have built in.
set -eu
PATH=$PATH:/usr/sbin:/sbin
: "${cache:?}"
[ $$ = 1 ] || exec unshare --mount --pid --uts --ipc --fork --kill-child sh "$0" "$@"

repository=$(cd "$(dirname "$0")/../.." && pwd)
mount --bind "$cache/root" "$cache/root"
cd "$cache/root"
mkdir -p omh "./$cache" old-root
mount -t tmpfs -o mode=755 omh omh
(cd "$repository" && cp -R .build adapters base-set dist images src test package.json tsconfig.json "$cache/root/omh")
chmod -R a+rX omh
mkdir omh/node_modules
mkdir -p "$repository/node_modules/.vite-temp"
mount --bind -o ro "$repository/node_modules" omh/node_modules
mount -t tmpfs vite omh/node_modules/.vite-temp
mount --bind "$cache" "./$cache"
mount -t proc proc proc
mount --rbind /sys sys
mount -t tmpfs -o mode=755 run run

# A /dev of its own, because udev's installer changes the modes of the one that it sees.
mount -t tmpfs -o mode=755 dev dev
mkdir dev/net dev/pts
mkdir -m 1777 dev/shm
for device in null zero full random urandom tty fuse net/tun; do
  [ ! -e "/dev/$device" ] || { cp -RL "/dev/$device" "dev/$device" && chmod 666 "dev/$device"; }
done
mount -t devpts -o newinstance,ptmxmode=666 devpts dev/pts
ln -s pts/ptmx /proc/self/fd dev
ln -s fd/0 dev/stdin
ln -s fd/1 dev/stdout
ln -s fd/2 dev/stderr

cat /etc/resolv.conf >run/resolv.conf
ln -sf /run/resolv.conf etc/resolv.conf
printf '127.0.0.1 localhost %s\n' "$(uname -n)" >etc/hosts
cat /etc/ssl/certs/ca-certificates.crt ${NODE_EXTRA_CA_CERTS:+"$NODE_EXTRA_CA_CERTS"} >run/ca.pem

# A rootless engine cannot make a user namespace in a chroot.
pivot_root . old-root
export PATH=/usr/sbin:/usr/bin SSL_CERT_FILE=/run/ca.pem NODE_EXTRA_CA_CERTS=/run/ca.pem
hash -r
umount --lazy /old-root
mount --make-rshared /
cd /omh
# This shell stays as the first process, which reaps the others.
"$@"
