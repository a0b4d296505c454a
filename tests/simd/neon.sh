#!/usr/bin/env bash
# Builds Plait for 64-bit Arm in build-neon/, and runs the tests of its SIMD kernels under qemu.
# It needs Debian's gcc-aarch64-linux-gnu, libc6-dev-arm64-cross and qemu-user. Arm's libraries are
# unpacked inside the build folder, so nothing is installed and root is not needed.
set -euo pipefail
cd "$(dirname "$(readlink -f "$0")")/../.."

build=$PWD/build-neon
root=$build/root
libraries=$root/usr/lib/aarch64-linux-gnu

fetch_libraries() {
    local apt=$build/apt package
    mkdir -p "$apt/lists/partial" "$root"
    local options=(-qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User=
        -o Dir::State::Lists="$apt/lists" -o Dir::State::Status=/dev/null -o Dir::Cache="$apt")
    apt-get "${options[@]}" update
    (cd "$apt" && apt-get "${options[@]}" download libcmocka0 libcmocka-dev libinih1 libinih-dev \
        libnanopb-dev libpcre2-dev libtcc-dev libxxhash0 libxxhash-dev)
    for package in "$apt"/*.deb; do
        dpkg-deb --extract "$package" "$root"
    done
    rm -r "$apt"
}

configure() {
    cat >"$build/cross.ini" <<INI
[binaries]
c = 'aarch64-linux-gnu-gcc'
ar = 'aarch64-linux-gnu-ar'
strip = 'aarch64-linux-gnu-strip'
pkgconfig = 'pkg-config'
exe_wrapper = ['qemu-aarch64', '-L', '/usr/aarch64-linux-gnu', '-E', 'LD_LIBRARY_PATH=$libraries']

[properties]
sys_root = '$root'
pkg_config_libdir = '$libraries/pkgconfig'

[built-in options]
c_args = ['-isystem$root/usr/include']
c_link_args = ['-L$libraries']

[host_machine]
system = 'linux'
cpu_family = 'aarch64'
cpu = 'aarch64'
endian = 'little'
INI
    meson setup "$build" --cross-file "$build/cross.ini" -Dkernels_only=true >"$build/setup.log" ||
        { cat "$build/setup.log" >&2 && exit 1; }
}

[[ -d $libraries ]] || fetch_libraries
[[ -f $build/build.ninja ]] || configure
# The system's compiler, which the fuser's second tier starts, must make Arm code too.
CC=aarch64-linux-gnu-gcc meson test -C "$build" --print-errorlogs --timeout-multiplier 4 --suite simd "$@"
