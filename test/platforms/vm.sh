#!/bin/sh
# Inside the root: boots a copy of it under QEMU, with Docker at $DOCKER_HOST and $TMPDIR shared at the same path.
set -eu
: "${cache:?}"
disk=$cache/engines/vm/disk
as_user="setpriv --reuid ada --regid ada --init-groups"

rm -rf "$TMPDIR" "$disk"
install -d -o ada -g ada "$TMPDIR"
mkdir /tmp/root
mount --bind / /tmp/root
mount --make-private /tmp/root
mkdir -p /tmp/root/var/lib/docker
mount --bind "$cache/engines/docker-overlay2" /tmp/root/var/lib/docker
install test/platforms/vm-init.sh /usr/local/sbin/vm-init
flock "$cache/docker-overlay2.lock" mkfs.ext4 -q -d /tmp/root "$disk" 20G
umount --recursive /tmp/root
chown ada "$disk"

# As on a Mac, the share is served as the user, whoever writes to it. It holds a descriptor for each cached file.
prlimit --pid $$ --nofile="$(prlimit --nofile --noheadings --output HARD | xargs)"
$as_user /usr/libexec/virtiofsd --socket-path "$XDG_RUNTIME_DIR/share.sock" --shared-dir "$TMPDIR" --sandbox none \
  --translate-uid squash-guest:0:1234:65536 --translate-gid squash-guest:0:1234:65536 &
timeout 60 sh -c 'until [ -S "$XDG_RUNTIME_DIR/share.sock" ]; do sleep 0.1; done'

# It is emulated, because a nested machine may have no KVM that works.
exec $as_user qemu-system-x86_64 -accel tcg -cpu Nehalem -smp 2 -m 4G -nodefaults -display none -serial stdio \
  -object memory-backend-memfd,id=memory,size=4G,share=on -machine q35,memory-backend=memory \
  -kernel /vmlinuz -initrd /initrd.img \
  -append "root=/dev/vda rw console=ttyS0 quiet mitigations=off net.ifnames=0 init=/usr/local/sbin/vm-init shared=$TMPDIR" \
  -drive "file=$disk,format=raw,if=virtio,cache=unsafe" -device virtio-rng-pci \
  -chardev "socket,id=share,path=$XDG_RUNTIME_DIR/share.sock" -device vhost-user-fs-pci,chardev=share,tag=share \
  -nic "user,model=virtio-net-pci,ipv6=off,hostfwd=unix:${DOCKER_HOST#unix://}-:2375" \
  -monitor "unix:$XDG_RUNTIME_DIR/monitor.sock,server,nowait" </dev/null
