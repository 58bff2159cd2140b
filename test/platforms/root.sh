#!/bin/sh
# Makes a Debian sid root in $cache, if there is none, and installs whichever of the named packages it lacks.
set -eu
PATH=$PATH:/usr/sbin:/sbin
: "${cache:?}"
root=$cache/root
here=$(dirname "$0")

mkdir -p "$cache"
exec 9>"$cache/root.lock"
flock 9

quietly() { "$@" >"$cache/root.log" 2>&1 || { tail -n 30 "$cache/root.log" >&2 && exit 1; }; }

if [ ! -d "$root" ]; then
  echo "Making a Debian sid root in $root" >&2
  command -v debootstrap >/dev/null ||
    quietly sh -c 'apt-get update; apt-get install -y --no-install-recommends debootstrap debian-archive-keyring'
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | head -n 1)
  rm -rf --one-file-system "$root.new"
  quietly unshare --mount debootstrap --variant=minbase --include=ca-certificates sid "$root.new" ${mirror:+"$mirror"}
  printf '#!/bin/sh\nexit 101\n' >"$root.new/usr/sbin/policy-rc.d"
  chmod +x "$root.new/usr/sbin/policy-rc.d"
  echo force-unsafe-io >"$root.new/etc/dpkg/dpkg.cfg.d/omh"
  chroot "$root.new" useradd --uid 1234 --create-home ada
  mv "$root.new" "$root"
fi

installed=$(chroot "$root" dpkg-query -W -f '${db:Status-Status}\n' -- "$@" 2>/dev/null | grep -cx installed || true)
[ "$installed" != $# ] || exit 0
echo "Installing $*" >&2
# The root reaches the mirror in the way that this machine does.
apt-config dump | grep -E '^Acquire::(https?::|Check-)' >"$root/etc/apt/apt.conf.d/host" || true
quietly sh "$here/enter.sh" env DEBIAN_FRONTEND=noninteractive \
  sh -c 'apt-get update && apt-get install -y --no-install-recommends "$@" && apt-get clean' sh "$@"
