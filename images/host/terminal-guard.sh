#!/bin/sh
# Puts the terminal on descriptor 3 back in order if omh dies without doing so, as under SIGKILL.
# Each line of input is what to print in that case; `done` says that omh is leaving properly.

# Node's raw mode still turns LF into CRLF, which would move a full-screen program's cursor.
stty -onlcr <&3
# omh shows nothing until this closes.
exec >/dev/null

undo=
while IFS= read -r line; do
  [ "$line" = "done" ] && exit 0
  undo=$line
done
printf '%s\033[?2026l\033[0m\033[?25h\r\n' "$undo" >&3
stty icanon echo isig iexten icrnl ixon brkint opost onlcr <&3
