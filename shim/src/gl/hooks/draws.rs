//! Calls that run a program.

use super::prelude::*;

/// For a draw whose primitives are chosen elsewhere.
const ANY_MODE: Enum = glow::POINTS;

hooks! {
    glDrawArrays glDrawArraysEXT glDrawElementArrayAPPLE (mode: Enum, first: Int, count: Int) => Draw(mode);
    glDrawArraysIndirect (mode: Enum, indirect: Ptr) => Draw(mode);
    glDrawArraysInstanced glDrawArraysInstancedANGLE glDrawArraysInstancedARB glDrawArraysInstancedEXT glDrawArraysInstancedNV (mode: Enum, first: Int, count: Int, instancecount: Int) => Draw(mode);
    glDrawArraysInstancedBaseInstance glDrawArraysInstancedBaseInstanceEXT (mode: Enum, first: Int, count: Int, instancecount: Int, baseinstance: Uint) => Draw(mode);
    glDrawElementArrayATI (mode: Enum, count: Int) => Draw(mode);
    glDrawElements (mode: Enum, count: Int, kind: Enum, indices: Ptr) => Draw(mode);
    glDrawElementsBaseVertex glDrawElementsBaseVertexEXT glDrawElementsBaseVertexOES glDrawElementsInstanced glDrawElementsInstancedANGLE (mode: Enum, count: Int, kind: Enum, indices: Ptr, basevertex: Int) => Draw(mode);
    glDrawElementsInstancedARB glDrawElementsInstancedEXT glDrawElementsInstancedNV (mode: Enum, count: Int, kind: Enum, indices: Ptr, basevertex: Int) => Draw(mode);
    glDrawElementsIndirect (mode: Enum, kind: Enum, indirect: Ptr) => Draw(mode);
    glDrawElementsInstancedBaseInstance glDrawElementsInstancedBaseInstanceEXT (mode: Enum, count: Int, kind: Enum, indices: Ptr, instancecount: Int, baseinstance: Uint) => Draw(mode);
    glDrawElementsInstancedBaseVertex glDrawElementsInstancedBaseVertexEXT glDrawElementsInstancedBaseVertexOES (mode: Enum, count: Int, kind: Enum, indices: Ptr, instancecount: Int, basevertex: Int) => Draw(mode);
    glDrawElementsInstancedBaseVertexBaseInstance glDrawElementsInstancedBaseVertexBaseInstanceEXT (mode: Enum, count: Int, kind: Enum, indices: Ptr, instancecount: Int, basevertex: Int, baseinstance: Uint) => Draw(mode);
    glDrawRangeElementArrayAPPLE (mode: Enum, start: Uint, end: Uint, first: Int, count: Int) => Draw(mode);
    glDrawRangeElementArrayATI (mode: Enum, start: Uint, end: Uint, count: Int) => Draw(mode);
    glDrawRangeElements glDrawRangeElementsEXT (mode: Enum, start: Uint, end: Uint, count: Int, kind: Enum, indices: Ptr) => Draw(mode);
    glDrawRangeElementsBaseVertex glDrawRangeElementsBaseVertexEXT glDrawRangeElementsBaseVertexOES (mode: Enum, start: Uint, end: Uint, count: Int, kind: Enum, indices: Ptr, basevertex: Int) => Draw(mode);
    glMultiDrawArrays glMultiDrawArraysEXT glMultiDrawElementArrayAPPLE (mode: Enum, first: Ptr, count: Ptr, drawcount: Int) => Draw(mode);
    glMultiDrawArraysIndirect glMultiDrawArraysIndirectAMD glMultiDrawArraysIndirectEXT (mode: Enum, indirect: Ptr, drawcount: Int, stride: Int) => Draw(mode);
    glMultiDrawArraysIndirectBindlessCountNV (mode: Enum, indirect: Ptr, draw_count: Int, max_draw_count: Int, stride: Int, vertex_buffer_count: Int) => Draw(mode);
    glMultiDrawArraysIndirectBindlessNV (mode: Enum, indirect: Ptr, draw_count: Int, stride: Int, vertex_buffer_count: Int) => Draw(mode);
    glMultiDrawArraysIndirectCount glMultiDrawArraysIndirectCountARB (mode: Enum, indirect: Ptr, drawcount: isize, maxdrawcount: Int, stride: Int) => Draw(mode);
    glMultiDrawElements glMultiDrawElementsEXT (mode: Enum, count: Ptr, kind: Enum, indices: Ptr, drawcount: Int) => Draw(mode);
    glMultiDrawElementsBaseVertex glMultiDrawElementsBaseVertexEXT (mode: Enum, count: Ptr, kind: Enum, indices: Ptr, drawcount: Int, basevertex: Ptr) => Draw(mode);
    glMultiDrawElementsIndirect glMultiDrawElementsIndirectAMD glMultiDrawElementsIndirectEXT (mode: Enum, kind: Enum, indirect: Ptr, drawcount: Int, stride: Int) => Draw(mode);
    glMultiDrawElementsIndirectBindlessCountNV (mode: Enum, kind: Enum, indirect: Ptr, draw_count: Int, max_draw_count: Int, stride: Int, vertex_buffer_count: Int) => Draw(mode);
    glMultiDrawElementsIndirectBindlessNV (mode: Enum, kind: Enum, indirect: Ptr, draw_count: Int, stride: Int, vertex_buffer_count: Int) => Draw(mode);
    glMultiDrawElementsIndirectCount glMultiDrawElementsIndirectCountARB (mode: Enum, kind: Enum, indirect: Ptr, drawcount: isize, maxdrawcount: Int, stride: Int) => Draw(mode);
    glMultiDrawRangeElementArrayAPPLE (mode: Enum, start: Uint, end: Uint, first: Ptr, count: Ptr, primcount: Int) => Draw(mode);
    glMultiModeDrawArraysIBM (mode: Ptr, first: Ptr, count: Ptr, primcount: Int, modestride: Int) => Draw(ANY_MODE);
    glMultiModeDrawElementsIBM (mode: Ptr, count: Ptr, kind: Enum, indices: Ptr, primcount: Int, modestride: Int) => Draw(ANY_MODE);
    glDrawTransformFeedback glDrawTransformFeedbackEXT glDrawTransformFeedbackNV (mode: Enum, id: Uint) => Draw(mode);
    glDrawTransformFeedbackInstanced glDrawTransformFeedbackInstancedEXT (mode: Enum, id: Uint, instancecount: Int) => Draw(mode);
    glDrawTransformFeedbackStream (mode: Enum, id: Uint, stream: Uint) => Draw(mode);
    glDrawTransformFeedbackStreamInstanced (mode: Enum, id: Uint, stream: Uint, instancecount: Int) => Draw(mode);
    glDrawMeshTasksNV (first: Uint, count: Uint) => Draw(ANY_MODE);
    glDrawMeshTasksIndirectNV (indirect: isize) => Draw(ANY_MODE);
    glMultiDrawMeshTasksIndirectNV (indirect: isize, drawcount: Int, stride: Int) => Draw(ANY_MODE);
    glMultiDrawMeshTasksIndirectCountNV (indirect: isize, drawcount: isize, maxdrawcount: Int, stride: Int) => Draw(ANY_MODE);
    glDrawMeshTasksEXT (x: Uint, y: Uint, z: Uint) => Draw(ANY_MODE);
    glDrawMeshTasksIndirectEXT (indirect: isize) => Draw(ANY_MODE);
    glMultiDrawMeshTasksIndirectEXT (indirect: isize, drawcount: Int, stride: Int) => Draw(ANY_MODE);
    glMultiDrawMeshTasksIndirectCountEXT (indirect: isize, drawcount: isize, maxdrawcount: Int, stride: Int) => Draw(ANY_MODE);

    // These are never repeated for a probe: they change state too, or what they run is not known.
    glCallCommandListNV (list: Uint) => Does(Work::OpaqueDraw);
    glCoverFillPathInstancedNV glCoverStrokePathInstancedNV (num_paths: Int, path_name_type: Enum, paths: Ptr, path_base: Uint, cover_mode: Enum, transform_type: Enum, transform_values: Ptr) => Does(Work::OpaqueDraw);
    glCoverFillPathNV glCoverStrokePathNV (path: Uint, cover_mode: Enum) => Does(Work::OpaqueDraw);
    glDrawCommandsAddressNV (primitive_mode: Enum, indirects: Ptr, sizes: Ptr, count: Uint) => Does(Work::OpaqueDraw);
    glDrawCommandsNV (primitive_mode: Enum, buffer: Uint, indirects: Ptr, sizes: Ptr, count: Uint) => Does(Work::OpaqueDraw);
    glDrawCommandsStatesAddressNV (indirects: Ptr, sizes: Ptr, states: Ptr, fbos: Ptr, count: Uint) => Does(Work::OpaqueDraw);
    glDrawCommandsStatesNV (buffer: Uint, indirects: Ptr, sizes: Ptr, states: Ptr, fbos: Ptr, count: Uint) => Does(Work::OpaqueDraw);
    glDrawMeshArraysSUN (mode: Enum, first: Int, count: Int, width: Int) => Does(Work::OpaqueDraw);
    glDrawTexfOES (x: f32, y: f32, z: f32, width: f32, height: f32) => Does(Work::OpaqueDraw);
    glDrawTexfvOES glDrawTexivOES glDrawTexsvOES glDrawTexxvOES (coords: Ptr) => Does(Work::OpaqueDraw);
    glDrawTexiOES glDrawTexxOES (x: Int, y: Int, z: Int, width: Int, height: Int) => Does(Work::OpaqueDraw);
    glDrawTexsOES (x: i16, y: i16, z: i16, width: i16, height: i16) => Does(Work::OpaqueDraw);
    glDrawTextureNV (texture: Uint, sampler: Uint, x0: f32, y0: f32, x1: f32, y1: f32, z: f32, s0: f32, t0: f32, s1: f32, t1: f32) => Does(Work::OpaqueDraw);
    glEvalMapsNV (target: Enum, mode: Enum) => Does(Work::OpaqueDraw);
    glEvalMesh1 (mode: Enum, i1: Int, i2: Int) => Does(Work::OpaqueDraw);
    glEvalMesh2 (mode: Enum, i1: Int, i2: Int, j1: Int, j2: Int) => Does(Work::OpaqueDraw);
    glRectd (x1: f64, y1: f64, x2: f64, y2: f64) => Does(Work::OpaqueDraw);
    glRectdv glRectfv glRectiv glRectsv glRectxvOES (v1: Ptr, v2: Ptr) => Does(Work::OpaqueDraw);
    glRectf (x1: f32, y1: f32, x2: f32, y2: f32) => Does(Work::OpaqueDraw);
    glRecti glRectxOES (x1: Int, y1: Int, x2: Int, y2: Int) => Does(Work::OpaqueDraw);
    glRects (x1: i16, y1: i16, x2: i16, y2: i16) => Does(Work::OpaqueDraw);
    glStencilFillPathInstancedNV (num_paths: Int, path_name_type: Enum, paths: Ptr, path_base: Uint, fill_mode: Enum, mask: Uint, transform_type: Enum, transform_values: Ptr) => Does(Work::OpaqueDraw);
    glStencilFillPathNV (path: Uint, fill_mode: Enum, mask: Uint) => Does(Work::OpaqueDraw);
    glStencilStrokePathInstancedNV (num_paths: Int, path_name_type: Enum, paths: Ptr, path_base: Uint, reference: Int, mask: Uint, transform_type: Enum, transform_values: Ptr) => Does(Work::OpaqueDraw);
    glStencilStrokePathNV (path: Uint, reference: Int, mask: Uint) => Does(Work::OpaqueDraw);
    glStencilThenCoverFillPathInstancedNV (num_paths: Int, path_name_type: Enum, paths: Ptr, path_base: Uint, fill_mode: Enum, mask: Uint, cover_mode: Enum, transform_type: Enum, transform_values: Ptr) => Does(Work::OpaqueDraw);
    glStencilThenCoverFillPathNV (path: Uint, fill_mode: Enum, mask: Uint, cover_mode: Enum) => Does(Work::OpaqueDraw);
    glStencilThenCoverStrokePathInstancedNV (num_paths: Int, path_name_type: Enum, paths: Ptr, path_base: Uint, reference: Int, mask: Uint, cover_mode: Enum, transform_type: Enum, transform_values: Ptr) => Does(Work::OpaqueDraw);
    glStencilThenCoverStrokePathNV (path: Uint, reference: Int, mask: Uint, cover_mode: Enum) => Does(Work::OpaqueDraw);
    glDrawVkImageNV (vk_image: u64, sampler: Uint, x0: f32, y0: f32, x1: f32, y1: f32, z: f32, s0: f32, t0: f32, s1: f32, t1: f32) => Does(Work::OpaqueDraw);

    glDispatchCompute (num_groups_x: Uint, num_groups_y: Uint, num_groups_z: Uint) => Does(Work::Dispatch);
    glDispatchComputeGroupSizeARB (num_groups_x: Uint, num_groups_y: Uint, num_groups_z: Uint, group_size_x: Uint, group_size_y: Uint, group_size_z: Uint) => Does(Work::Dispatch);
    glDispatchComputeIndirect (indirect: isize) => Does(Work::Dispatch);

    glBegin (mode: Enum) => before(|c| c.begin_vertices());
    glEnd () => EndVertices;
    glCallList (list: Uint) => CallLists(CalledLists::One(list));
    glCallLists (n: Int, kind: Enum, lists: Ptr) => CallLists(CalledLists::Many { count: n, kind, names: lists });
    glNewList (list: Uint, mode: Enum) => around(|c| c.close_span(), |c, _, _| c.begin_list());
    glEndList () => after(|c| c.end_list());
    glDeleteLists (list: Uint, range: Int) => after(|c| c.delete_lists(list, range));
}
