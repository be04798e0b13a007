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
    local missing=() chosen=() as_root=() choices name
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
        as_root=(sudo)
    fi
    "${as_root[@]}" apt-get update -qq >&2
    for choices in "${missing[@]}"; do
        for name in ${choices//|/ }; do
            [[ $(apt-cache policy "$name") =~ Candidate:\ [0-9] ]] && break
        done
        chosen+=("$name")
    done
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install --yes -qq --no-install-recommends "${chosen[@]}" >/dev/null
}

# need_conda FOLDER ARGUMENT...: unpacks packages of conda-forge into a folder, unless that has been done.
need_conda() {
    [ ! -e "$1/complete" ] || return 0
    command -v micromamba >/dev/null || fail "micromamba is not installed" "install it, to fetch this from conda-forge: ${*:2}"
    micromamba create --yes --quiet --prefix "$1" --override-channels --channel conda-forge "${@:2}" >&2
    touch "$1/complete"
}

# need_python FOLDER PACKAGE...: unpacks Python packages into a folder, unless that has been done.
need_python() {
    [ ! -e "$1/complete" ] || return 0
    python3 -m pip --version >/dev/null || need_packages python3-pip
    python3 -m pip install --quiet --root-user-action ignore --target "$1" "${@:2}" >&2
    touch "$1/complete"
}

# Installs the packages that .ci/web pins: the pages' linter and type checker, and axe-core for their tests.
need_web_tools() {
    ! cmp --silent .ci/web/package-lock.json .ci/web/node_modules/installed.json || return 0
    command -v npm >/dev/null || need_packages npm
    npm ci --prefix .ci/web --ignore-scripts --no-audit --no-fund --loglevel error >&2
    cp .ci/web/package-lock.json .ci/web/node_modules/installed.json
}

# need_shim_32 FOLDER: has later builds carry a 32-bit shim. With Rust's i686 standard library installed they do so by
# themselves. Otherwise that is built here, from conda-forge's copy of its sources.
need_shim_32() {
    local target=i686-unknown-linux-gnu version
    [ ! -d "$(rustc --print target-libdir --target $target)" ] || return 0
    command -v micromamba >/dev/null || fail "Rust's standard library for $target is not installed" "rustup target add $target"
    version=$(rustc --version | cut -d ' ' -f 2)
    need_conda "$1/source-$version" --no-deps "rust-src=$version"
    # The settings are those of launcher/build.
    RUSTC_BOOTSTRAP=1 __CARGO_TESTS_ONLY_SRC_ROOT=$1/source-$version/lib/rustlib/src/rust/library \
        CARGO_PROFILE_RELEASE_LTO=true CARGO_PROFILE_RELEASE_STRIP=symbols \
        cargo rustc --quiet --locked -Zbuild-std --package fips-shim --lib --crate-type cdylib --release --target $target --target-dir "$1" \
        -- --cfg=preload -Clink-arg=-Wl,-Bsymbolic-functions,-z,nodelete -Clink-arg=-Wl,--no-as-needed,-l:libdl.so.2,-l:libpthread.so.0
    export FIPS_PREBUILT_SHIM32=$1/$target/release/libfips_shim.so
}

need_32_bit_mesa() {
    dpkg --print-foreign-architectures | grep -qx i386 || fail "apt does not know i386 packages" "as root, run: dpkg --add-architecture i386"
    need_packages gcc-multilib libegl1:i386 libgl1:i386 libgl1-mesa-dri:i386 libx11-6:i386
}

# has_calls REPORT LABEL CALLS, for a label with no comma in it.
has_calls() {
    grep -qE "^[^,]*,$2,[^,]*,[^,]*,$3," "$1/programs.csv"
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
