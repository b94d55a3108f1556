#!/usr/bin/env bash
# Usage: cross_aarch64.sh FOLDER ABSOLUTE-BUILD-FOLDER
# Unpacks Debian's arm64 libraries into FOLDER and writes FOLDER/cross.ini, with which Meson builds for aarch64 and
# runs the tests under qemu-user. It needs no root, and keeps its own package lists.
set -euo pipefail
mkdir -p "$1"
folder=$(cd "$1" && pwd)
build=$2
root=$folder/root
libraries=$root/usr/lib/aarch64-linux-gnu

mkdir -p "$folder"/{state/lists,cache/archives}/partial "$root"
: >"$folder/state/status"
apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o "APT::Sandbox::User=$(id -un)"
  -o "Dir::State=$folder/state" -o "Dir::State::status=$folder/state/status" -o "Dir::Cache=$folder/cache")
"${apt[@]}" update
"${apt[@]}" install -y --download-only --no-install-recommends \
  libc6-dev libglib2.0-dev zlib1g-dev libconfig-dev libzstd-dev liblz4-dev libarchive-dev libelf-dev libjansson-dev libxxhash-dev
for package in "$folder"/cache/archives/{lib,zlib,linux-libc,uuid,nettle,comerr}*.deb; do
  case $package in
  *libperl* | *libpython*) ;;
  *) dpkg-deb -x "$package" "$root" ;;
  esac
done
rm -r "$folder/state" "$folder/cache"

# Absolute links would lead to the host's files.
find "$root" -type l -lname '/*' -print0 | while IFS= read -r -d '' link; do
  ln -sfn "$root$(readlink "$link")" "$link"
done
[[ -e $root/lib ]] || ln -s usr/lib "$root/lib"

printf '#!/usr/bin/env bash\nexec qemu-aarch64 -L %q %q "$@"\n' "$root" "$build/warpsim" >"$folder/warpsim"
chmod +x "$folder/warpsim"

cat >"$folder/cross.ini" <<TEXT
[binaries]
c = [$(command -v ccache >/dev/null && echo "'ccache', ")'aarch64-linux-gnu-gcc']
ar = 'aarch64-linux-gnu-ar'
strip = 'aarch64-linux-gnu-strip'
pkgconfig = 'pkg-config'
exe_wrapper = ['qemu-aarch64', '-L', '$root']

[properties]
sys_root = '$root'
emulated_program = '$folder/warpsim'
pkg_config_libdir = ['$libraries/pkgconfig', '$root/usr/share/pkgconfig']

[built-in options]
c_args = ['--sysroot=$root', '-idirafter', '$root/usr/include/aarch64-linux-gnu']
c_link_args = ['--sysroot=$root', '-Wl,-rpath-link,$libraries:$root/lib/aarch64-linux-gnu']

[host_machine]
system = 'linux'
cpu_family = 'aarch64'
cpu = 'aarch64'
endian = 'little'
TEXT
