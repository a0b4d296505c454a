#!/usr/bin/env bash
# Tries Plait as a newcomer meets it: on a Debian 12 that debootstrap has just made. It needs root.
set -euo pipefail

usage() {
    cat >&2 <<'TEXT'
Usage: tests/fresh_root.sh FOLDER root|user [COMMAND]
           In a copy of HEAD, run the README's two commands, or COMMAND, as root or with sudo.
       tests/fresh_root.sh FOLDER wheel FILE.whl
           With nothing but Python, install the wheel and run models on the tuned path.
Each has a root of its own in FOLDER, which is used again until you delete it.
TEXT
    exit 2
}

[[ ${2:-} =~ ^(root|user)$ || (${2:-} == wheel && -f ${3:-}) ]] || usage

# Mounts and processes end with the script, so a root is always safe to delete.
(($$ == 1)) || exec unshare --mount-proc --pid --kill-child bash "$0" "$@"

checkout=$(realpath "$(dirname "$0")/..")
folder=$(realpath -m "$1")
root=$folder/$2

# ---- A root that reaches the same mirror and package index as this machine

bootstrap() {
    local mirror
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Codename: bookworm')
    mkdir -p "$folder"
    debootstrap --variant=minbase bookworm "$1" "${mirror%%$'\n'*}" >"$folder/debootstrap.log"
    apt-config dump | grep -E '^Acquire::(https?::Proxy|Check-)' >"$1/etc/apt/apt.conf.d/host" || true
    local file
    for file in /etc/hosts /etc/pip.conf /usr/local/share/ca-certificates; do
        [[ ! -e $file ]] || cp -rL --parents "$file" "$1"
    done
}

open_root() {
    if [[ ! -d $folder/base ]]; then
        bootstrap "$folder/unfinished"
        mv "$folder/unfinished" "$folder/base"
    fi
    [[ -d $root ]] || cp -a "$folder/base" "$root"
    mount -t proc proc "$root/proc"
    mount -t sysfs -o ro sysfs "$root/sys"
    mount -t devpts devpts "$root/dev/pts"
    mount -t tmpfs tmpfs "$root/dev/shm"
}

readarray -t settings < <(env | grep -E '^(PIP_(CERT|\w*INDEX_URL)|HF_\w+|SSL_CERT_FILE|LANG|https?_proxy)=')

# as USER COMMAND
as() {
    chroot "$root" /usr/sbin/runuser -u "$1" -- env -i HOME="$(home_of "$1")" USER="$1" \
        PATH=/usr/local/bin:/usr/sbin:/usr/bin "${settings[@]}" bash -ec "cd; $2"
}

home_of() {
    chroot "$root" getent passwd "$1" | cut -d: -f6
}

install_debian() {
    as root "apt-get update -qq
        DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $* >/dev/null"
}

# ---- From source

# ccache brings no compiler with it, and spares most of the build.
lend_compiled_files() {
    command -v ccache >/dev/null || return 0
    install_debian ccache
    mount --mkdir --bind -o ro "$(ccache --get-config cache_dir)" "$root/mnt/ccache"
    settings+=(CCACHE_DIR=/mnt/ccache CCACHE_READONLY=1 CCACHE_NOSTATS=1 CCACHE_NOHASHDIR=1
        CCACHE_TEMPDIR=/tmp)
}

add_user() {
    install_debian sudo
    as root "id user &>/dev/null || useradd --create-home user
        echo 'user ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/user"
}

# For USER. A second time it touches only what has changed, so that little is built again.
check_out() {
    local copy
    copy=$root$(home_of "$1")/plait
    mkdir -p "$copy"
    chown -R root: "$copy"
    git init --quiet "$copy"
    git -C "$copy" fetch --quiet "$checkout" HEAD
    git -C "$copy" checkout --quiet --detach FETCH_HEAD
    as root "chown -R $1: ~$1/plait"
}

# try_source USER COMMAND
try_source() {
    [[ $1 == root ]] || add_user
    lend_compiled_files
    check_out "$1"
    as "$1" "cd plait; $2"
}

# ---- From a wheel

try_wheel() {
    install_debian python3-venv ca-certificates
    cp "$1" "$checkout/tests/python/installed.py" "$root/root"
    as root "if command -v cc gcc clang tcc || ldconfig -p | grep -E 'dnnl|gomp'; then
            echo 'This root has more than Python.' >&2 && exit 1
        fi
        python3 -m venv --clear venv
        venv/bin/pip install --quiet '$(basename "$1")' onnx pillow
        venv/bin/python installed.py"
}

open_root
case $2 in
wheel) try_wheel "$3" ;;
*) try_source "$2" "${3:-./dev demo && ./dev test}" ;;
esac
