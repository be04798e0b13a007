# shellcheck shell=bash
# What the scripts share. Source it from the top of the checkout.

say() {
    echo "$(basename "$0"): $*" >&2
}

# fail CAUSE HINT
fail() {
    say "$1"
    echo "  hint: $2" >&2
    exit 1
}

need_rust() {
    command -v cargo >/dev/null || PATH=$PATH:$HOME/.cargo/bin
    command -v cargo >/dev/null || fail "Rust is not installed" "install 1.94 or later from https://rustup.rs"
}

is_installed() {
    [[ $(dpkg-query --show --showformat '${db:Status-Abbrev}' "$1" 2>/dev/null) == *ii* ]]
}

# Installs those of the named Debian packages that are missing. "a|b" takes whichever this release has.
need_packages() {
    if ! command -v apt-get >/dev/null; then
        say "this is not Debian or Ubuntu, so nothing is installed. If a step fails, install your system's form of: $*"
        return
    fi
    local missing=() chosen=() root=() choices name
    for choices in "$@"; do
        for name in ${choices//|/ }; do
            is_installed "$name" && continue 2
        done
        missing+=("$choices")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    say "installing ${missing[*]}"
    if [ "$(id -u)" != 0 ]; then
        command -v sudo >/dev/null || fail "installing needs root" "as root, run: apt-get install ${missing[*]%%|*}"
        root=(sudo)
    fi
    "${root[@]}" apt-get update -qq >&2
    for choices in "${missing[@]}"; do
        for name in ${choices//|/ }; do
            [[ $(apt-cache policy "$name") =~ Candidate:\ [0-9] ]] && break
        done
        chosen+=("$name")
    done
    "${root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install --yes -qq --no-install-recommends "${chosen[@]}" >/dev/null
}

# To build fips, and to run OpenGL with no GPU and no display.
RUN_PACKAGES=(gcc libc6-dev libegl1 libegl-mesa0 libgl1-mesa-dri)
# To build the C programs in tests/programs, and to give them a display.
# shellcheck disable=SC2034
PROGRAM_PACKAGES=("${RUN_PACKAGES[@]}" libegl-dev libgl-dev libgles-dev libopengl-dev libx11-dev libglx-mesa0 xvfb xauth)

# Prints the path of the binary to use: FIPS_BIN, or else a release build of this checkout.
release_binary() {
    if [ -z "${FIPS_BIN:-}" ]; then
        cargo build --release --locked --package fips-profiler >&2 || return
    fi
    realpath "${FIPS_BIN:-${CARGO_TARGET_DIR:-target}/release/fips}"
}
