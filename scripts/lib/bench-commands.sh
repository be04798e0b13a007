# shellcheck shell=bash
# The part of scripts/bench that times each command as its user would, on a usual input and on one ten times as large.

# timed TITLE AIM COMMAND...: AIM is in seconds, or empty.
timed() {
    local start=$EPOCHREALTIME
    "${@:3}" >output 2>&1 || [ $? = 1 ] || fail "$1 failed: $(tail -2 output)" "run it by hand"
    show_time "$1" "$2" "$start"
}

# show_time TITLE AIM START [END]
show_time() {
    awk -v title="$1" -v aim="$2" -v start="$3" -v end="${4:-$EPOCHREALTIME}" \
        'BEGIN { printf "  %-62s %6.2f s%s\n", title, end - start, aim ? (end - start > aim ? ", ABOVE" : ", within") " the aim of " aim : "" }'
}

# ending TITLE AIM FOLDER FRAMES PROGRAMS: the time from the game's end to the summary. As on a GPU, one frame in 32 is timed.
ending() {
    # shellcheck disable=SC2016
    GALLIUM_NOOP=1 "$FIPS_BIN" -o "$3" --force --every 32 --clock fence \
        bash -c './scene "$0" "$1" "$1" "$1"; echo "$EPOCHREALTIME" >ended' "$4" "$5" >output 2>&1
    show_time "$1" "$2" "$(cat ended)"
}

part_commands() {
    local size programs start
    echo "the user's time:"
    timed "fips doctor" 10 "$FIPS_BIN" doctor
    timed "fips demo" "" "$FIPS_BIN" demo -o report --force
    ending "the game's end to the summary, after a minute of 200 programs" "" r200 3600 200
    ending "the same, after a minute of 2,000 programs" "" r2000 3600 2000
    ending "the same, after an hour of 200 programs" 2 hour 216000 200
    for size in 200 2000; do
        programs="$size programs"
        timed "fips report, $programs" "" "$FIPS_BIN" report r$size
        timed "fips report --format json, $programs" "" "$FIPS_BIN" report r$size --format json
        timed "fips report -o, $programs" "" "$FIPS_BIN" report r$size -o again --force
        timed "fips compare, $programs" "" "$FIPS_BIN" compare r$size again --metric work
        timed "fips budget, $programs" "" "$FIPS_BIN" budget r$size
        timed "fips shaders --gpu navi21, $programs" "" on_mesa_25 radeon "$FIPS_BIN" shaders r$size --gpu navi21
    done
    timed "fips report --phase, an hour" "" "$FIPS_BIN" report hour --phase 1
    start=$EPOCHREALTIME
    HOME=$PWD SDL_AUDIODRIVER=dummy xvfb-run --auto-servernum timeout 300 "$FIPS_BIN" explain -o report --force \
        glmark2 -s 400x300 -b terrain:duration=300 2>&1 | while read -r line; do echo "$EPOCHREALTIME $line"; done >output
    show_time "fips explain on glmark2's terrain: the first answer" 15 "$start" "$(awk '/so far,/ { print $1; exit }' output)"
    show_time "and its end" 60 "$start"
}
