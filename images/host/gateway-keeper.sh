#!/bin/sh
# gateway-keeper.sh CONTAINER-URL [CURL-OPTION...]: starts the gateway again whenever it stops.
# An engine's restart policy leaves a container that was killed by hand as it is. This ends when the
# container has been removed or the engine has gone.
container=$1
shift
while ending=$(curl -q -fs --noproxy '*' -X POST "$@" "$container/wait"); do
  # One that a newer gateway has replaced ends with this status, once it has nothing left to carry.
  case $ending in *'"StatusCode":75'[!0-9]*) exec curl -q -fs --noproxy '*' -o /dev/null -X DELETE "$@" "$container?force=1" ;; esac
  sleep 1
  curl -q -fs --noproxy '*' -o /dev/null -X POST "$@" "$container/start" || exit
done
