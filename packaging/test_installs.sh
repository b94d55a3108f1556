#!/usr/bin/env bash
# Usage: test_installs.sh [dist] [git] [deb]
# Installs the last commit in each of these ways (by default, all), deletes its sources and its build, and uses
# what is left. Nothing outside a temporary folder is touched: the .deb is unpacked, not installed.
set -euo pipefail
source=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
unset WARPSIM_CONFIGS WARPSIM_RUNTIME_DIR
export WARPSIM_CACHE=$work/cache

# expect PATTERN COMMAND...
expect() {
  local output
  output=$("${@:2}")
  grep -qE -e "$1" <<<"$output" || {
    printf 'test_installs: no "%s" in the output of %s:\n%s\n' "$1" "${*:2}" "$output" >&2
    return 1
  }
}

use_library() {
  local prefix=$1 libraries example flags
  libraries=$(dirname "$(find "$prefix" -name libwarpsim.so -o -name libwarpsim.dylib)")
  read -ra flags < <(PKG_CONFIG_PATH=$libraries/pkgconfig pkg-config --define-variable=prefix="$prefix" --cflags --libs warpsim)
  for example in gemm_l2_size own_policies; do
    cc -std=c99 -Wall -Wextra -pedantic -Werror "$prefix/share/warpsim/examples/$example.c" "${flags[@]}" \
      -Wl,-rpath,"$libraries" -o "$work/$example"
  done
  expect '16MiB: [1-9]' "$work/gemm_l2_size"
  expect 'LFU: [1-9]' "$work/own_policies" toy "$prefix/share/doc/warpsim/labs/phases.wsk"
  if [[ -f $libraries/libwarpsim.so ]]; then
    diff <(nm -D --defined-only "$libraries/libwarpsim.so" | awk '{ print $3 }' | sort) \
      <(grep -o 'warpsim_[a-z_]*(' "$prefix/include/warpsim/warpsim.h" | tr -d '(' | sort -u)
  fi
}

use_tracer() {
  if ! command -v nvcc >/dev/null || ! command -v nvdisasm >/dev/null; then
    echo "test_installs: tracing was skipped, as it needs nvcc and nvdisasm" >&2
    return
  fi
  echo '__global__ void probe() {} int main() { probe<<<1, 32>>>(); return cudaDeviceSynchronize(); }' >"$work/probe.cu"
  [[ -f $work/probe ]] || nvcc -arch=sm_90 -cudart shared "$work/probe.cu" -o "$work/probe"
  expect probe "$1" run --gpu h100 -- "$work/probe"
}

use() {
  local prefix=$1 program=$1/bin/warpsim
  rm -rf "$work/source" "$work/build"
  expect Cycles "$program" run --gpu h100 "$prefix/share/warpsim/samples/mma_f16_256"
  expect TFLOP "$program" gemm --gpu b200 -m 512 -n 512 -k 512
  expect 'warps=2' "$program" sweep --gpu toy "$prefix/share/doc/warpsim/labs/latency.wsk:warps=2"
  ls "$prefix"/share/{man/man1/warpsim.1*,bash-completion/completions/warpsim,zsh/*/_warpsim} >/dev/null
  use_library "$prefix"
  use_tracer "$program"
  rm -rf "$prefix"
}

install_and_use() {
  meson setup "$work/build" "$work/source" --prefix="$work/prefix" >/dev/null
  meson install --quiet -C "$work/build" >/dev/null
  use "$work/prefix"
}

from_dist() {
  meson setup "$work/build" "$work/source" >/dev/null
  meson dist -C "$work/build" --no-tests >/dev/null
  rm -rf "$work/source"
  mkdir "$work/source"
  tar -xf "$work"/build/meson-dist/warpsim-*.tar.xz -C "$work/source" --strip-components=1
  rm -rf "$work/build"
  install_and_use
}

from_deb() {
  "$work/source/packaging/build_deb.sh" "$work/build" >/dev/null
  expect libglib dpkg-deb --field "$work"/build/warpsim_*.deb Depends
  dpkg-deb --extract "$work"/build/warpsim_*.deb "$work/root"
  use "$work/root/usr"
}

cd "$work"
(($#)) || set -- dist git deb
for way; do
  git -c advice.detachedHead=false clone -q "file://$source" "$work/source"
  case $way in
  dist) from_dist ;;
  git) install_and_use ;;
  deb) from_deb ;;
  *)
    echo "test_installs: choose among dist, git and deb" >&2
    exit 2
    ;;
  esac
  echo "test_installs: $way works"
done
