#!/bin/sh
# Inside the root: gives $platform's engine a network of its own, starts it, and runs the command as the user ada.
set -eu
: "${cache:?}" "${platform:?}" "${tools:?}"

if [ ! -e /run/netns/engine ]; then
  ip netns add engine
  # It leads to the package registries, and not to this machine's loopback.
  slirp4netns --configure --cidr 10.0.9.0/24 --disable-host-loopback --netns-type path /run/netns/engine tap0 >/dev/null 2>&1 &
  timeout 60 sh -c 'until ip -n engine route | grep -q default; do sleep 0.1; done'
  exec nsenter --net=/run/netns/engine unshare --mount sh "$0" "$@"
fi

as_user="setpriv --reuid ada --regid ada --init-groups env HOME=/home/ada USER=ada"
data=$cache/engines/$platform
log=$cache/engines/$platform.log
export XDG_RUNTIME_DIR=/run/user/1234 DOCKER_HOST=unix:///run/user/1234/engine.sock
export OMH_TEST_PLATFORM="$platform" OMH_TEST_REGISTRY=10.0.9.100:5000
mkdir -p "$data"
install -d -o ada -g ada -m 700 "$XDG_RUNTIME_DIR"
mount -t tmpfs tmp /tmp
echo "nameserver 10.0.9.3" >/run/inner-resolv.conf
mount --bind /run/inner-resolv.conf /run/resolv.conf
mount --make-rshared /

start_docker() {
  dockerd --data-root "$data" --host "$DOCKER_HOST" --group ada --cgroup-parent "/omh-$platform" \
    --insecure-registry $OMH_TEST_REGISTRY \
    --iptables=false --ip6tables=false --ip-masq=false --ip-forward=false "$@" >"$log" 2>&1 &
}

# The arguments say as whom.
start_podman() {
  printf '[[registry]]\nlocation = "%s"\ninsecure = true\n' $OMH_TEST_REGISTRY >/tmp/registries.conf
  "$@" CONTAINERS_CONF=/omh/test/platforms/containers.conf CONTAINERS_REGISTRIES_CONF=/tmp/registries.conf \
    podman --root "$data" system service --time 0 "$DOCKER_HOST" >"$log" 2>&1 &
}

# shellcheck disable=SC2086 # $as_user is a command.
case $platform in
  docker-overlay2) start_docker --storage-driver overlay2 ;;
  docker-containerd) start_docker --feature containerd-snapshotter=true ;;
  rootless-docker)
    chown ada: "$data"
    $as_user PATH="$PATH:/usr/share/docker.io/contrib" dockerd-rootless.sh --data-root "$data" \
      --host "$DOCKER_HOST" --insecure-registry $OMH_TEST_REGISTRY >"$log" 2>&1 &
    ;;
  rootless-podman)
    chown ada: "$data"
    start_podman $as_user
    ;;
  podman) start_podman env -u XDG_RUNTIME_DIR ;;
  vm)
    # The machine sees this folder and no other, so the tests make their homes there.
    export TMPDIR=/home/ada/shared
    sh test/platforms/vm.sh >"$log" 2>&1 &
    ;;
esac
engine=$!
deadline=$(($(date +%s) + 900))
until timeout 10 docker version >/dev/null 2>&1; do
  kill -0 $engine 2>/dev/null && [ "$(date +%s)" -lt $deadline ] || { tail -n 30 "$log" >&2 && exit 1; }
  sleep 0.5
done
chown ada "${DOCKER_HOST#unix://}"

stop() {
  timeout 60 sh -c 'docker ps --all --quiet | xargs -r -n 1 docker rm --force' >/dev/null
  kill $engine
  wait $engine
  find /sys/fs/cgroup -depth -type d -path "*/omh-$platform*" -exec rmdir {} + 2>/dev/null
}
trap 'stop || true' EXIT

PATH=$cache/$tools/bin:$PATH
$as_user node --import tsx test/platforms/images.ts load "$cache/images"
$as_user "$@"
