#!/bin/sh
# Runs the suite, and beside it the short run on Docker 28, which mostly waits for its packages.
set -eu
cd "$(dirname "$0")/.."
log=$(mktemp)
trap 'rm -f "$log"' EXIT
sh test/platforms/run.sh short >"$log" 2>&1 &
short=$!
status=0
node node_modules/vitest/vitest.mjs run --config test/vitest.config.ts "$@" || status=$?
wait $short || status=$?
cat "$log"
exit $status
