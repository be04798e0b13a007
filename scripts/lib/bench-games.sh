# shellcheck shell=bash
# The games of scripts/bench. GAME_ms TOOL runs one under a tool, and prints its mean frame time in milliseconds.
set -o pipefail
# shellcheck source=scripts/lib/vulkan.sh
. "$(dirname "${BASH_SOURCE[0]}")/vulkan.sh"

# By default glibc gives llvmpipe's memory back after every frame, unless some small allocation happens to lie above it.
# A tool that leaves one there makes the scene of small draws four times as fast.
export MALLOC_TRIM_THRESHOLD_=$((1 << 30)) MALLOC_MMAP_THRESHOLD_=$((32 << 20))

# under TOOL COMMAND...: a command outside the working folder gets a display of its own, where no window covers it.
under() {
    local tool=$1 profile=("$FIPS_BIN" -q -o report --force) display=() api=egl
    shift
    [[ $1 == .* ]] || api=gl display=(xvfb-run --server-num "${SCREEN:-100}" --auto-servernum --server-args '-screen 0 640x480x24 -noreset')
    case $tool in
    plain | again) "${display[@]}" "$@" ;;
    fips) "${display[@]}" "${profile[@]}" "$@" ;;
    other) "${display[@]}" "$FIPS_OTHER" "${profile[@]:1}" "$@" ;;
    passing) LD_PRELOAD="$LD_PRELOAD $PWD/../passing.so" "$@" ;;
    paused) "${display[@]}" "${profile[@]}" --paused "$@" ;;
    no-stacks) "${display[@]}" "${profile[@]}" --stacks off "$@" ;;
    every-1) "${display[@]}" "${profile[@]}" --every 1 "$@" ;;
    per-draw) "${display[@]}" "${profile[@]}" --every 1 --per-draw "$@" ;;
    mangohud) MANGOHUD_CONFIG=no_display "${display[@]}" mangohud --dlsym "$@" ;;
    fips-shown) "${display[@]}" "${profile[@]}" --overlay "$@" ;;
    hud-shown) MANGOHUD_CONFIG='' "${display[@]}" mangohud --dlsym "$@" ;;
    overlay) VK_INSTANCE_LAYERS=VK_LAYER_MESA_overlay VK_LAYER_MESA_OVERLAY_CONFIG=no_display "${display[@]}" "$@" ;;
    apitrace) "${display[@]}" apitrace trace --api $api --output trace "$@" ;;
    *) return 1 ;;
    esac
}

# small_draws_ms TOOL FRAMES. The most expensive tools cost the same in every frame, so a tenth of the frames will do for them.
small_draws_ms() {
    local frames=$2
    case $1 in per-draw | apitrace) frames=$((frames / 10)) ;; esac
    under "$1" ../scene "$frames" 2000 200 20 2>/dev/null | sed -n 1p
}

draws_ms() {
    small_draws_ms "$1" 4000
}

# About a minute, going by a short plain run.
minute_ms() {
    [ -s ../minute ] || small_draws_ms plain 500 | awk '{ printf "%d", 62000 / $1 }' >../minute
    small_draws_ms "$1" "$(cat ../minute)"
}

buffers_ms() {
    under "$1" ../scene 6000 100 10 10 100 2>/dev/null | sed -n 1p
}

no_op_ms() {
    GALLIUM_NOOP=1 small_draws_ms "$1" 25000
}

glmark2_ms() {
    under "$1" glmark2 -s 400x300 -b :nframes=500 -b build -b shading:shading=phong -b bump:bump-render=normals -b effect2d -b shadow -b loop 2>/dev/null |
        awk '{ for (i = 1; i < NF; i++) if ($i == "FrameTime:") { sum += $(i + 1); n++ } } END { print sum / n }'
}

# The whole demo takes minutes in software, so this times 500 frames of it. The game waits twice in a frame.
openarena_ms() {
    HOME=$PWD XDG_CACHE_HOME=$PWD/.. SDL_AUDIODRIVER=dummy under "$1" /usr/games/openarena +set r_mode 0 +set r_fullscreen 0 +set r_picmip 4 \
        +set s_initsound 0 +set net_enabled 0 +set com_hunkMegs 512 +timedemo 1 +demo demo088-test1 +wait 100 +echo MARK +wait 1000 +echo MARK +quit 2>&1 |
        while read -r line; do [[ $line != MARK* ]] || echo "$EPOCHREALTIME"; done | paste -s | awk '{ print 2 * ($2 - $1) }'
}

# It gives no figure of its own, and its start is short.
vkcube_ms() {
    # shellcheck disable=SC2016
    XDG_RUNTIME_DIR=$PWD under "$1" bash -c 'start=$EPOCHREALTIME; vkcube --c 5000 --present_mode 0 >&2; echo "$start $EPOCHREALTIME"' 2>/dev/null |
        awk '{ print ($2 - $1) / 5 }'
}

# A hundred small dispatches in command buffers that are allocated afresh, with no flag, as under vkd3d-proton.
fresh_ms() {
    ln -sf ../.vulkan/*.spv .
    # shellcheck disable=SC2016
    under "$1" bash -c 'start=$EPOCHREALTIME; ../.vulkan/translator vkd3d dynamic dispatches=100 waves=0 frames=2000 >&2; echo "$start $EPOCHREALTIME"' 2>/dev/null |
        awk '{ print ($2 - $1) / 2 }'
}

# Below 20 fps the game slows down, and each frame is six steps of its simulation. The window is large enough for that.
supertuxkart_ms() {
    HOME=$PWD XDG_CACHE_HOME=$PWD/.. XDG_RUNTIME_DIR=$PWD on_lavapipe_25 under "$1" unshare --map-current-user --net "${SUPERTUXKART[@]}" --profile-time=10 \
        --screensize=800x600 2>&1 | awk '/Number of frames:/ { print 6000 * $(NF - 3) / $(NF - 5) }'
}
