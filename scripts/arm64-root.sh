#!/bin/sh
# Unpacks Debian's arm64 libraries into a folder, for cross-building and for qemu-user. The system's
# own package lists and architectures stay as they are, so this needs no root.
# Usage: arm64-root.sh FOLDER
set -eu

packages="libllvm19 libfmt-dev libgtest-dev libgmock-dev nlohmann-json3-dev libcli11-dev"
packages="$packages libpcre2-dev libutf8proc-dev"

mkdir -p "$1"
root=$(cd "$1" && pwd)
state=$root/apt
mkdir -p "$state/lists/partial" "$state/archives/partial"
: >"$state/status"

apt_get() {
  apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Dir::State="$state" \
    -o Dir::State::status="$state/status" -o Dir::Cache="$state" -o Debug::NoLocking=true \
    -o APT::Sandbox::User="$(id -un)" "$@"
}

echo "lanewise: unpacking the arm64 builds of $packages into $1" >&2
# One broken third-party source fails the update, though the release's own lists are fine.
apt_get update || echo "lanewise: apt-get update failed; trying with the lists at hand" >&2
# shellcheck disable=SC2086 # The names are to be split.
if ! apt_get install -y --download-only --no-install-recommends $packages; then
  echo "lanewise: this needs package sources that offer arm64, as Debian's do" >&2
  exit 1
fi

# Some releases keep the loader in /lib, and others in /usr/lib.
mkdir -p "$root/usr/lib"
ln -sfn usr/lib "$root/lib"
for package in "$state"/archives/*.deb; do
  dpkg-deb --fsys-tarfile "$package" | tar -x --keep-directory-symlink -C "$root"
done
rm -r "$state"
