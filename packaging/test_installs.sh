#!/usr/bin/env bash
# Usage: test_installs.sh [dist] [git] [deb] [pip] [pip-git]
# Installs the last commit in each of these ways (by default, all), deletes its sources and its build, and uses
# what is left. Nothing outside a temporary folder is touched: the .deb is unpacked, not installed.
# With WS_TEST_PYTORCH set to a Python that has PyTorch, a small model is simulated too.
set -euo pipefail
source=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
unset WARPSIM_CONFIGS WARPSIM_RUNTIME_DIR
export WARPSIM_CACHE=$work/cache
# What is installed where does not depend on optimisation, which takes most of a build's time.
quick=--buildtype=plain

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
  if [[ -n ${WS_TEST_PYTORCH:-} ]]; then
    cp "$source/docs/examples/small_model.py" "$work"
    expect Cycles "$1" run --gpu h100 --sample --skip-values --profile-from-start off -- "$WS_TEST_PYTORCH" small_model.py
  fi
}

use_plugin() {
  cc -shared -fPIC -I "$2" "$source/docs/examples/on_miss.c" -o "$work/on_miss.so"
  expect distance "$1" gpus show toy --plugin on_miss.so
}

use() {
  local prefix=$1 program=$1/bin/warpsim
  rm -rf "$work/source" "$work/build"
  expect Cycles "$program" run --gpu h100 "$prefix/share/warpsim/samples/mma_f16_256"
  expect TFLOP "$program" gemm --gpu b200 -m 512 -n 512 -k 512
  expect 'warps=2' "$program" sweep --gpu toy "$prefix/share/doc/warpsim/labs/latency.wsk:warps=2"
  ls "$prefix"/share/{man/man1/warpsim.1*,bash-completion/completions/warpsim,zsh/*/_warpsim} >/dev/null
  expect '^16a = [1-9]' env WARPSIM="$program" "$prefix/share/doc/warpsim/labs/answers/course.py" solve --labs 16 al
  use_library "$prefix"
  use_plugin "$program" "$prefix/include/warpsim"
  use_tracer "$program"
  rm -rf "$prefix"
}

install_and_use() {
  meson setup "$work/build" "$work/source" --prefix="$work/prefix" "$quick" >/dev/null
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
  meson setup "$work/build" "$work/source" --prefix=/usr "$quick" >/dev/null
  "$work/source/packaging/build_deb.sh" "$work/build" >/dev/null
  for library in libglib libjansson libarchive libelf liblz4; do
    expect "$library" dpkg-deb --field "$work"/build/warpsim_*.deb Depends
  done
  dpkg-deb --extract "$work"/build/warpsim_*.deb "$work/root"
  use "$work/root/usr"
}

# The environment borrows the build backend and pandas from $PYTHON, so that no package index is needed.
from_pip() {
  local python=$work/venv/bin/python
  "${PYTHON:-python3}" -m venv --system-site-packages --without-pip "$work/venv"
  "$python" -m pip install -q --no-build-isolation --no-index --config-settings=setup-args=-Doptimization=0 "$1"
  rm -rf "$work/source"
  # shellcheck disable=SC2016 # These are Markdown's fences.
  sed -n '/^```python/,/^```/{//!p}' "$source/docs/python.md" >example.py
  expect '^gpu +a100 +h100' "$python" example.py
  use_plugin "$work/venv/bin/warpsim" "$("$python" -c 'import warpsim; print(warpsim.HEADERS)')"
  use_tracer "$work/venv/bin/warpsim"
  if [[ -f $work/probe ]]; then
    expect "'name': '_Z5probev'" "$python" -c \
      'import warpsim as w; print(w.run(w.trace("./probe", "probe.wst", "h100"), "h100").rows)'
  fi
  rm -rf "$work/venv"
}

cd "$work"
(($#)) || set -- dist git deb pip pip-git
for way; do
  git -c advice.detachedHead=false clone -q "file://$source" "$work/source"
  case $way in
  dist) from_dist ;;
  git) install_and_use ;;
  deb) from_deb ;;
  pip) from_pip "$work/source" ;;
  pip-git) from_pip "git+file://$source" ;;
  *)
    echo "test_installs: choose among dist, git, deb, pip and pip-git" >&2
    exit 2
    ;;
  esac
  echo "test_installs: $way works"
done
