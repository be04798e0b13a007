# shellcheck shell=bash
# What the scripts that run Vulkan share.

# shellcheck disable=SC2034
SUPERTUXKART=(/usr/games/supertuxkart --render-driver=vulkan --no-start-screen --race-now --track=lighthouse --numkarts=2 --seed=1 --windowed --no-sound)

# build_vulkan_scene FOLDER [CC-OPTION...], from the top of the checkout. The scene runs in that folder.
build_vulkan_scene() {
    local shader
    cc -O1 -o "$1/scene" tests/vulkan/scene.c "${@:2}" -l:libvulkan.so.1 -l:libX11.so.6 -pthread
    for shader in tests/vulkan/shaders/*; do
        glslangValidator --quiet --target-env vulkan1.2 -o "$1/${shader##*/}.spv" "$shader"
    done
}

# From the top of the checkout.
need_pygfx() {
    export PYTHONPATH=$PWD/target/pygfx WGPU_BACKEND_TYPE=Vulkan
    need_python "$PYTHONPATH" pygfx==0.17.0 wgpu==0.33.0 rendercanvas==3.1.2
}

# on_mesa_25 DRIVER COMMAND...: FIPS_MESA is what scripts/unpack-mesa prints.
on_mesa_25() {
    LD_LIBRARY_PATH=$FIPS_MESA/usr/lib/$(uname -m)-linux-gnu VK_ICD_FILENAMES=$FIPS_MESA/usr/share/vulkan/icd.d/$1_icd.json "${@:2}"
}

# On 22.3, one of SuperTuxKart's draws can take minutes, with or without fips.
on_lavapipe_25() {
    on_mesa_25 lvp "$@"
}
