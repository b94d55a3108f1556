#!/usr/bin/env bash
# Usage: build_deb.sh BUILD-FOLDER
# Leaves one Debian package with the program, the library and its header in that folder. It needs no root.
set -euo pipefail
umask 022
source=$(cd "$(dirname "$0")/.." && pwd)
[[ -f $1/build.ninja ]] || meson setup "$1" "$source" --prefix=/usr
cd "$1"
root=$PWD/debian/warpsim
rm -rf debian warpsim_*.deb
meson install --quiet --strip --destdir "$root"
version=$("$root/usr/bin/warpsim" --version | cut -d' ' -f2)
architecture=$(dpkg --print-architecture)

gzip -9n "$root/usr/share/man/man1/warpsim.1"
mv "$root/usr/share/doc/warpsim/"{LICENSE,copyright}
mv "$root/usr/share/zsh/"{site-functions,vendor-completions}
mkdir "$root/DEBIAN"
echo "activate-noawait ldconfig" >"$root/DEBIAN/triggers"
echo "libwarpsim 0 warpsim (>= $version)" >"$root/DEBIAN/shlibs"
: >debian/control # dpkg-shlibdeps insists on one
depends=$(dpkg-shlibdeps -O "$root/usr/bin/warpsim" "$root"/usr/lib/*/warpsim/libwarpsim-cuda.so | sed 's/^shlibs:Depends=//')

cat >"$root/DEBIAN/control" <<TEXT
Package: warpsim
Version: $version
Architecture: $architecture
Maintainer: ${DEBFULLNAME:-The warpsim project}${DEBEMAIL:+ <$DEBEMAIL>}
Installed-Size: $(du -sk "$root/usr" | cut -f1)
Depends: $depends
Recommends: libopenblas0
Suggests: python3, gcc
Section: science
Priority: optional
Description: cycle-level simulator of NVIDIA GPUs
 Replays traces of CUDA programs, or generated matrix multiplications, on a
 model of a GPU. Includes the C library and its header.
TEXT
dpkg-deb --root-owner-group --build "$root" "$PWD/warpsim_${version}_$architecture.deb"
