/** Shell that is sent with its request, and so runs in a sandbox of any release. */
import { GUEST } from "../../core/paths.ts";

/** Runs $1 in the folder $2, and ends it with all that it started if omh is interrupted, which the engine would not do. */
export const RUN_CHECK = `set -m
cd "$2" || exit
bash -c "$1" </dev/null 2>&1 &
check=$!
{ read -r; trap '' TERM; kill -- -$check; sleep 5; kill -KILL -- -$check; } &>/dev/null &
wait $check
status=$?
kill $!
exit $status`;

/**
 * $1 is the command, and the rest are folders that it may fill. The lock waits out a setup whose omh was
 * interrupted, since the engine lets that run on.
 */
export const RUN_SETUP = `flock -o ${GUEST.sockets}/.setup bash -c "$1" 2>&1; code=$?; ${GUEST.bin}/keep-untracked "\${@:2}"; exit $code`;

/** Prints the lines of the file $1, an empty line, and then a line for each other argument. */
export const FIND_MISSING = `grep -s . "$1"; echo; ${GUEST.bin}/find-missing "\${@:2}"`;

/** Sends the signal $1 to the process group $2, or else to that process. */
export const SIGNAL = 'kill -s "$1" -- "-$2" || kill -s "$1" "$2"';

/** The kernel's counters are in one of these, under cgroups 2 and 1. */
export const READ_MEMORY_EVENTS =
  "cat /sys/fs/cgroup/memory.events /sys/fs/cgroup/memory/memory.oom_control 2>/dev/null; true";

// The arguments of these two are an adapter's patterns, left unquoted so that bash expands them in the home.
export const PACK_CONVERSATION = `cd ${GUEST.home} || exit; IFS=; exec tar --ignore-failed-read -cf - -- $@`;
/** A database's journal must not be left beside another copy of the database. */
export const UNPACK_CONVERSATION = `cd ${GUEST.home} || exit; IFS=; rm -f -- $@ 2>/dev/null; exec tar --no-same-owner --wildcards -xf - -- "$@"`;

/** Prints the variables, every process's arguments, and the small files in the folders that are named. */
export const DUMP_READABLE =
  '{ env; cat /proc/[0-9]*/{environ,cmdline}; find "$@" -type f -size -2048k -exec cat {} +; } 2>/dev/null';

/** Prints the file $1 once it is there, unless that takes a minute. */
export const AWAIT_FILE = `until cat "$1" 2>/dev/null; do ((SECONDS < 60)) || exit 1; sleep 0.01; done`;
