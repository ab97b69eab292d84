#!/usr/bin/env bash
# Checks the Windows and macOS code from Linux, with the oldest Rust that Cargo.toml allows.
#
#   scripts/check/platforms.sh                 # `cargo check` of the code and its tests, for both
#   scripts/check/platforms.sh wine [ARGS...]  # `cargo test ARGS`, built for Windows and run under Wine
#
# Needs micromamba, and for `wine` Debian's wine, wine64 and gcc-mingw-w64-x86-64-win32.
# All that it makes stays in target/platforms.
set -euo pipefail
cd "$(dirname "$0")/../.."
work=$PWD/target/platforms
targets=(x86_64-pc-windows-msvc aarch64-apple-darwin)
version=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
rust=$work/rust-$version

provide() { [ -d "$1" ] || micromamba create --quiet --yes --override-channels --channel conda-forge --prefix "$@"; }
provide "$rust" "rust=$version" "rust-src=$version" "${targets[@]/#/rust-std-}"
export RUSTC=$rust/bin/rustc CARGO_TARGET_DIR=$work/build
# For `-Z build-std`. Both modes set it, or each would rebuild what the other left.
export RUSTC_BOOTSTRAP=1

check() {
  local ring target
  ring=ring_core_$(sed -n '/^name = "ring"/{n;s/[^0-9.]//g;s/\./_/gp}' Cargo.lock)_
  for target in "${targets[@]}"; do
    # Nothing is linked, so ring's C, which needs each system's headers, is skipped.
    "$rust/bin/cargo" check --locked --all-targets --target "$target" --config "target.$target.$ring.rustc-link-lib=[]"
    echo "$target compiles."
  done
}

wine_test() {
  local gcc=x86_64-w64-mingw32-gcc parts=$work/mingw
  mkdir -p "$parts"
  # conda-forge has no standard library for MinGW, so it is built. On x86-64 its two start files hold nothing.
  for file in rsbegin.o rsend.o; do $gcc -x c -c /dev/null -o "$parts/$file"; done
  # Rust's random numbers come from a function that Wine 8 lacks.
  $gcc -x c -shared - -o "$parts/bcryptprimitives.dll" -ladvapi32 <<'C'
#include <windows.h>
#include <ntsecapi.h>
BOOL WINAPI ProcessPrng(PBYTE data, SIZE_T size) { return RtlGenRandom(data, size); }
C
  # The tests' own routers are Python programs.
  provide "$work/python" --platform win-64 python=3.11
  export WINEPREFIX=$work/wine WINEPATH="$parts;$work/python" WINEDEBUG=-all WINEDLLOVERRIDES=mscoree,mshtml=
  export CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUNNER=wine CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUSTFLAGS="-L $parts"
  # rten also links a DLL that nothing uses. Unoptimised, it has more symbols than a DLL can export.
  "$rust/bin/cargo" test --locked -Z build-std --target x86_64-pc-windows-gnu --no-fail-fast -Z profile-rustflags \
    --config 'profile.dev.package.rten.rustflags=["-Clink-arg=-Wl,--exclude-all-symbols"]' "$@"
}

case "${1:-check}" in
  check) check ;;
  wine) wine_test "${@:2}" ;;
  *) echo "Usage: $0 [wine [CARGO TEST ARGUMENTS]]" >&2; exit 2 ;;
esac
