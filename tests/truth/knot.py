"""A lit knot on a floor, drawn by pygfx on wgpu with no window, for ever or for the frames that its argument gives.

With FRAME_TIMES, each frame's milliseconds go to that file.
"""
import os
import sys
import time

import pygfx as gfx
from rendercanvas.offscreen import RenderCanvas

canvas = RenderCanvas(size=(240, 160))
renderer, scene, camera = gfx.WgpuRenderer(canvas), gfx.Scene(), gfx.PerspectiveCamera(60, 1.5)
knot = gfx.Mesh(gfx.torus_knot_geometry(1, 0.3, 64, 8), gfx.MeshStandardMaterial(color="orange", roughness=0.3))
floor, sun = gfx.Mesh(gfx.plane_geometry(20, 20), gfx.MeshStandardMaterial()), gfx.DirectionalLight(cast_shadow=True)
floor.local.z, floor.receive_shadow, knot.cast_shadow, sun.local.position, camera.local.z = -2, True, True, (2, 3, 9), 4
scene.add(knot, floor, sun, gfx.AmbientLight())
canvas.request_draw(lambda: renderer.render(scene, camera))
with open(os.environ.get("FRAME_TIMES", os.devnull), "w", buffering=1) as times:
    for _ in range(int(sys.argv[1]) if sys.argv[1:] else sys.maxsize):
        began = time.perf_counter()
        knot.local.euler_z += 0.01
        canvas.draw()
        print(1e3 * (time.perf_counter() - began), file=times)
