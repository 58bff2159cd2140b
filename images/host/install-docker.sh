#!/bin/sh
# Installs Debian's docker.io. The package would start the system's daemon, now and at each boot, and that
# changes the firewall.
set -eu
PATH=$PATH:/usr/sbin:/sbin
policy=/usr/sbin/policy-rc.d

# The policy refuses only this installation, so it does no harm if a crash leaves it behind.
[ ! -e "$policy" ] || grep -q OMH_INSTALLING "$policy" || mv "$policy" "$policy.before-omh"
trap 'rm -f "$policy"; [ ! -e "$policy.before-omh" ] || mv "$policy.before-omh" "$policy"' EXIT
trap 'exit 130' HUP INT TERM
cat >"$policy" <<'POLICY'
#!/bin/sh
[ -z "${OMH_INSTALLING:-}" ] || exit 101
[ ! -x "$0.before-omh" ] || exec "$0.before-omh" "$@"
POLICY
chmod 755 "$policy"

apt-get update || true
OMH_INSTALLING=1 apt-get install -y --no-install-recommends docker.io
rm -f /etc/systemd/system/*.wants/docker.service /etc/systemd/system/*.wants/docker.socket
[ ! -e /etc/init.d/docker ] || update-rc.d docker disable
