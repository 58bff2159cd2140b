#!/bin/sh
# run.sh short|all|vm [FILE...]: runs the scenarios, or the test files named, on engines of their own.
# OMH_TEST_PLATFORMS narrows `all`.
set -eu
cd "$(dirname "$0")/../.."
suite=$1
shift

on() {
  platform=$1
  shift
  echo "== $platform"
  sh test/platforms/on.sh "$platform" node node_modules/vitest/vitest.mjs run --config test/vitest.config.ts \
    --no-cache --no-file-parallelism "$@"
}

case $suite in
  short)
    [ "$(uname)" = Linux ] || { echo "Docker 28 was not tested: its rig needs Linux." >&2 && exit 0; }
    OMH_TEST_NODE=own on docker-containerd test/platforms/core test/engine/dockerfile
    ;;
  all)
    [ $# -gt 0 ] || set -- test/platforms/core test/platforms/doctor test/platforms/harness test/engine/dockerfile \
      test/engine/superseded test/access test/cleanup/prune test/cleanup/reaper test/session/forward test/session/moved
    failed=
    for each in ${OMH_TEST_PLATFORMS:-docker-overlay2 docker-containerd rootless-docker podman rootless-podman}; do
      on "$each" "$@" || failed="$failed $each"
    done
    [ -z "$failed" ] || { echo "Failed on:$failed" >&2 && exit 1; }
    ;;
  vm)
    # The machine's disk starts with this engine's images, which emulation would take far longer to build.
    sh test/platforms/on.sh docker-overlay2 node --import tsx test/support/build-images.ts shell
    if [ $# -gt 0 ]; then
      on vm --testTimeout 1200000 "$@"
    else
      on vm --testTimeout 1200000 test/platforms/core test/platforms/doctor
      # Apart, because the last of these resets the machine, which leaves it many times slower.
      on vm --testTimeout 1200000 test/platforms/vm
    fi
    ;;
esac
