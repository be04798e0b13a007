"""A turning cube in a rendered EEVEE viewport, whose temporal anti-aliasing carries each frame into the next.

Each frame prints a hash of each of the renderer's floating-point targets, among which are its histories.
"""
import ctypes
import os
import zlib

import bpy
import gpu

RGBA, FLOAT, WIDTH, HEIGHT, DEPTH, RED_TYPE = 0x1908, 0x1406, 0x1000, 0x1001, 0x8071, 0x8C10
gl = ctypes.CDLL("libGL.so.1")

bpy.context.preferences.view.show_splash = False
scene, cube = bpy.context.scene, bpy.data.objects["Cube"]
scene.eevee.use_gtao = scene.eevee.use_bloom = scene.eevee.use_ssr = scene.eevee.use_taa_reprojection = True
scene.eevee.shadow_cube_size = scene.eevee.shadow_cascade_size = "256"
bpy.ops.mesh.primitive_plane_add(size=20, location=(0, 0, -1))
tree = cube.data.materials[0].node_tree
noise = tree.nodes.new("ShaderNodeTexNoise")
noise.inputs["Detail"].default_value = 15
tree.links.new(noise.outputs["Color"], tree.nodes["Principled BSDF"].inputs["Base Color"])
area = next(area for area in bpy.context.window_manager.windows[0].screen.areas if area.type == "VIEW_3D")
view = area.spaces[0]
view.overlay.show_overlays = False
frames, targets = 0, []


def step():
    cube.rotation_euler[2] = frames / 50


def ask(texture, question):
    answer = ctypes.c_int()
    gl.glGetTextureLevelParameteriv(texture, 0, question, ctypes.byref(answer))
    return answer.value


def hash_of(texture):
    pixels = ctypes.create_string_buffer(16 * ask(texture, WIDTH) * ask(texture, HEIGHT))
    gl.glGetTextureImage(texture, 0, RGBA, FLOAT, len(pixels), pixels)
    return zlib.crc32(pixels)


def on_draw():
    global frames, targets
    frames += 1
    # They are listed once, as later textures may be those of fips.
    if frames == 3:
        textures = filter(gl.glIsTexture, range(1, 500))
        targets = [it for it in textures if ask(it, RED_TYPE) == FLOAT and ask(it, DEPTH) == 1 and 64 < ask(it, HEIGHT) < 256]
    print("targets", *map(hash_of, targets), flush=True)
    if frames == int(os.environ.get("FRAMES", -1)):
        os._exit(0)
    bpy.app.timers.register(step)


def begin():
    view.shading.type = "RENDERED"
    # The viewport would compile its materials on a thread, so that they came in another frame in each run.
    matrices = view.region_3d.view_matrix, view.region_3d.window_matrix
    gpu.types.GPUOffScreen(16, 16).draw_view3d(scene, bpy.context.view_layer, view, area.regions[-1], *matrices)
    bpy.types.SpaceView3D.draw_handler_add(on_draw, (), "WINDOW", "POST_PIXEL")


bpy.app.timers.register(begin, first_interval=1)
