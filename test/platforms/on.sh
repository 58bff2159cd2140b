#!/bin/sh
# on.sh PLATFORM COMMAND...: starts an engine in namespaces of its own, and runs the command there as an ordinary user.
# OMH_TEST_NODE is a release of Node from conda-forge, which comes with its newest git, or `own` for this machine's Node.
set -eu
cd "$(dirname "$0")/../.."
[ "$(id -u)" = 0 ] || exec sudo --preserve-env env PATH="$PATH" sh test/platforms/on.sh "$@"
umask 022
export cache="${OMH_TEST_CACHE:-/var/cache/omh-platforms}" platform="$1"
shift

case $platform in
  docker-overlay2) node=22 packages= ;;
  docker-containerd) node=24 packages= ;;
  rootless-docker) node=22 packages="rootlesskit uidmap" ;;
  podman | rootless-podman) node=24 packages="podman catatonit uidmap netavark nftables" ;;
  vm) node=24 packages="qemu-system-x86 virtiofsd linux-image-cloud-amd64 initramfs-tools e2fsprogs dnsmasq-base" ;;
  *) echo "There is no platform $platform. $0 lists them." >&2 && exit 1 ;;
esac
# shellcheck disable=SC2086 # It is a list.
sh test/platforms/root.sh docker.io docker-cli git openssh-client rsync iproute2 procps slirp4netns $packages

node=${OMH_TEST_NODE:-$node}
export tools="node-$node"
if [ "$node" = own ]; then
  install -D -C "$(node -p process.execPath)" "$cache/$tools/bin/node"
elif [ ! -d "$cache/$tools/conda-meta" ]; then
  command -v micromamba >/dev/null || { echo "Node $node comes from conda-forge. Put micromamba on the PATH." >&2; exit 1; }
  micromamba create --quiet --yes --prefix "$cache/$tools" --override-channels --channel conda-forge "nodejs=$node" git
fi

node --import tsx test/platforms/images.ts save "$cache/images"
exec flock "$cache/$platform.lock" sh test/platforms/enter.sh sh test/platforms/engine.sh "$@"
