//! Calls that end a span, meet fips's own queries, or say which scope work is in.

use super::contexts::Presents;
use super::prelude::*;
use crate::wire::FrameEnd;
use crate::wire::limits::LABEL_BYTES;

hooks! {
    // The GPU may go idle in these, or the caller may wait for it.
    glClientWaitSync glClientWaitSyncAPPLE (sync: Ptr, flags: Uint, timeout: u64) -> Enum => Waits(if timeout == 0 { FrameEnd::Flush } else { FrameEnd::Finish });
    glFenceSync glFenceSyncAPPLE (condition: Enum, flags: Uint) -> Ptr => before(|c| c.close_span());
    glFinish () => FINISHES;
    glFlush () => FLUSHES;
    glTextureBarrier glTextureBarrierNV () => before(|c| c.close_span());
    glMemoryBarrier glMemoryBarrierByRegion glMemoryBarrierEXT (barriers: Uint) => before(|c| c.close_span());
    glFinishFenceAPPLE glFinishFenceNV glSetFenceAPPLE (fence: Uint) => before(|c| c.close_span());
    glFinishObjectAPPLE (object: Enum, name: Int) => before(|c| c.close_span());
    glGetBufferSubData glGetBufferSubDataARB (target: Enum, offset: isize, size: isize, data: Ptr) => READS_BUFFER;
    glGetNamedBufferSubData glGetNamedBufferSubDataEXT (buffer: Uint, offset: isize, size: isize, data: Ptr) => READS_BUFFER;
    glMapBuffer glMapBufferARB glMapBufferOES (target: Enum, access: Enum) -> Ptr => Maps { reads: access == glow::READ_ONLY }.noting(|m| if access != glow::READ_ONLY { m.write_buffer(Bound(target), None) });
    glMapNamedBuffer glMapNamedBufferEXT (buffer: Uint, access: Enum) -> Ptr => Maps { reads: access == glow::READ_ONLY }.noting(|m| if access != glow::READ_ONLY { m.write_buffer(Named(buffer), None) });
    glSetFenceNV (fence: Uint, condition: Enum) => before(|c| c.close_span());
    glWaitSync glWaitSyncAPPLE (sync: Ptr, flags: Uint, timeout: u64) => before(|c| c.close_span());
    glSignalSemaphoreEXT glWaitSemaphoreEXT (semaphore: Uint, buffer_count: Uint, buffers: Ptr, texture_count: Uint, textures: Ptr, layouts: Ptr) => before(|c| c.close_span());
    glSignalSemaphoreui64NVX glWaitSemaphoreui64NVX (gpu: Uint, count: Int, semaphores: Ptr, values: Ptr) => before(|c| c.close_span());
    glClientWaitSemaphoreui64NVX (count: Int, semaphores: Ptr, values: Ptr) => before(|c| c.close_span());
    glSignalVkSemaphoreNV glWaitVkSemaphoreNV glSignalVkFenceNV (object: u64) => before(|c| c.close_span());
    glFrameTerminatorGREMEDY () => Presents(0, |()| true);
    glMapBufferRange glMapBufferRangeEXT (target: Enum, offset: isize, length: isize, access: Uint) -> Ptr => when(map_may_wait(access), Maps { reads: access & glow::MAP_READ_BIT != 0 }).noting(|m| if map_is_written(access) { m.write_buffer(Bound(target), Some(length)) });
    glMapNamedBufferRange glMapNamedBufferRangeEXT (buffer: Uint, offset: isize, length: isize, access: Uint) -> Ptr => when(map_may_wait(access), Maps { reads: access & glow::MAP_READ_BIT != 0 }).noting(|m| if map_is_written(access) { m.write_buffer(Named(buffer), Some(length)) });

    glBeginQuery glBeginQueryARB glBeginQueryEXT (target: Enum, id: Uint) => before(|c| c.begin_query(target, 0, id));
    glBeginQueryIndexed (target: Enum, index: Uint, id: Uint) => before(|c| c.begin_query(target, index, id));
    glEndQuery glEndQueryARB glEndQueryEXT (target: Enum) => before(|c| c.end_query(target, 0));
    glEndQueryIndexed (target: Enum, index: Uint) => before(|c| c.end_query(target, index));
    glBeginOcclusionQueryNV (id: Uint) => before(|c| c.begin_query(glow::SAMPLES_PASSED, 0, id));
    glEndOcclusionQueryNV () => before(|c| c.end_query(glow::SAMPLES_PASSED, 0));
    glGetQueryIndexediv (target: Enum, index: Uint, pname: Enum, params: Ptr) => before(|c| c.yield_target(target));
    glGetQueryiv glGetQueryivARB glGetQueryivEXT (target: Enum, pname: Enum, params: Ptr) => before(|c| c.yield_target(target));
    glBeginConditionalRender glBeginConditionalRenderNV glQueryCounter glQueryCounterEXT (id: Uint, mode: Enum) => before(|c| c.yield_query(id));
    glBeginConditionalRenderNVX (id: Uint) => before(|c| c.yield_query(id));
    glIsQuery glIsQueryARB glIsQueryEXT (id: Uint) -> u8 => before(|c| c.yield_query(id));
    glGetQueryBufferObjecti64v glGetQueryBufferObjectiv glGetQueryBufferObjectui64v glGetQueryBufferObjectuiv (id: Uint, buffer: Uint, pname: Enum, offset: isize) => before(|c| c.read_query(id));
    glGetQueryObjecti64v glGetQueryObjecti64vEXT glGetQueryObjectiv glGetQueryObjectivARB glGetQueryObjectivEXT (id: Uint, pname: Enum, params: Ptr) => before(|c| c.read_query(id));
    glGetQueryObjectui64v glGetQueryObjectui64vEXT glGetQueryObjectuiv glGetQueryObjectuivARB glGetQueryObjectuivEXT (id: Uint, pname: Enum, params: Ptr) => before(|c| c.read_query(id));
    glDeleteQueries glDeleteQueriesARB glDeleteQueriesEXT (n: Int, ids: Ptr) => before(|c| c.delete_queries(Array(ids, n).names()));
    glGetBooleanv (pname: Enum, data: Ptr) => ReadsDisjoint(pname, data, 1u8);
    glGetIntegerv (pname: Enum, data: Ptr) => ReadsDisjoint(pname, data, 1i32);
    glGetInteger64v glGetInteger64vAPPLE glGetInteger64vEXT (pname: Enum, data: Ptr) => ReadsDisjoint(pname, data, 1i64);
    glGetFloatv (pname: Enum, data: Ptr) => ReadsDisjoint(pname, data, 1f32);

    glPushDebugGroup glPushDebugGroupKHR (source: Enum, id: Uint, length: Int, message: Ptr) => after(|c| c.push_scope(Text::khr(message, length)));
    glPushGroupMarkerEXT (length: Int, marker: Ptr) => after(|c| c.push_scope(Text::ext(marker, length)));
    glDebugMessageInsert glDebugMessageInsertKHR glDebugMessageInsertARB (source: Enum, kind: Enum, id: Uint, severity: Enum, length: Int, message: Ptr) => after(|c| c.mark(Text::khr(message, length).bytes(LABEL_BYTES)));
    glInsertEventMarkerEXT (length: Int, marker: Ptr) => after(|c| c.mark(Text::ext(marker, length).bytes(LABEL_BYTES)));
    glPopDebugGroup glPopDebugGroupKHR glPopGroupMarkerEXT () => after(|c| c.pop_scope());
    glBindFramebuffer glBindFramebufferEXT glBindFramebufferOES (target: Enum, framebuffer: Uint) => when(target != glow::READ_FRAMEBUFFER, before(|c| c.bind_framebuffer(framebuffer))).shadowing(move |m| m.bindings.bind_framebuffer(target, framebuffer));
    glFramebufferRenderbuffer glFramebufferRenderbufferEXT glFramebufferRenderbufferOES (target: Enum, attachment: Enum, renderbuffertarget: Enum, renderbuffer: Uint) => before(|c| c.attach(None, [attachment, renderbuffer, Uint::MAX])).noting(|m| m.attach(Bound(target), attachment, Class::Renderbuffer, renderbuffer));
    glFramebufferTexture1D glFramebufferTexture1DEXT glFramebufferTexture2D glFramebufferTexture2DEXT glFramebufferTexture2DOES (target: Enum, attachment: Enum, textarget: Enum, texture: Uint, level: Int) => before(|c| c.attach(None, [attachment, texture, level as Uint])).noting(|m| m.attach(Bound(target), attachment, Class::Texture, texture));
    glFramebufferTexture3D glFramebufferTexture3DEXT glFramebufferTexture3DOES (target: Enum, attachment: Enum, textarget: Enum, texture: Uint, level: Int, z_at: Int) => before(|c| c.attach(None, [attachment, texture, level as Uint])).noting(|m| m.attach(Bound(target), attachment, Class::Texture, texture));
    glFramebufferTexture glFramebufferTextureARB glFramebufferTextureEXT glFramebufferTextureOES (target: Enum, attachment: Enum, texture: Uint, level: Int) => before(|c| c.attach(None, [attachment, texture, level as Uint])).noting(|m| m.attach(Bound(target), attachment, Class::Texture, texture));
    glFramebufferTextureLayer glFramebufferTextureLayerARB glFramebufferTextureLayerEXT (target: Enum, attachment: Enum, texture: Uint, level: Int, layer: Int) => before(|c| c.attach(None, [attachment, texture, level as Uint])).noting(|m| m.attach(Bound(target), attachment, Class::Texture, texture));
    glNamedFramebufferRenderbuffer glNamedFramebufferRenderbufferEXT (framebuffer: Uint, attachment: Enum, renderbuffertarget: Enum, renderbuffer: Uint) => before(|c| c.attach(Some(framebuffer), [attachment, renderbuffer, Uint::MAX])).noting(|m| m.attach(Named(framebuffer), attachment, Class::Renderbuffer, renderbuffer));
    glNamedFramebufferTexture glNamedFramebufferTextureEXT (framebuffer: Uint, attachment: Enum, texture: Uint, level: Int) => before(|c| c.attach(Some(framebuffer), [attachment, texture, level as Uint])).noting(|m| m.attach(Named(framebuffer), attachment, Class::Texture, texture));
    glNamedFramebufferTextureLayer glNamedFramebufferTextureLayerEXT (framebuffer: Uint, attachment: Enum, texture: Uint, level: Int, layer: Int) => before(|c| c.attach(Some(framebuffer), [attachment, texture, level as Uint])).noting(|m| m.attach(Named(framebuffer), attachment, Class::Texture, texture));
    glFramebufferTexture2DMultisampleEXT glFramebufferTexture2DMultisampleIMG (target: Enum, attachment: Enum, textarget: Enum, texture: Uint, level: Int, samples: Int) => before(|c| c.attach(None, [attachment, texture, level as Uint])).noting(|m| m.attach(Bound(target), attachment, Class::Texture, texture));
    glNamedFramebufferTexture1DEXT glNamedFramebufferTexture2DEXT (framebuffer: Uint, attachment: Enum, textarget: Enum, texture: Uint, level: Int) => before(|c| c.attach(Some(framebuffer), [attachment, texture, level as Uint])).noting(|m| m.attach(Named(framebuffer), attachment, Class::Texture, texture));
    glNamedFramebufferTexture3DEXT (framebuffer: Uint, attachment: Enum, textarget: Enum, texture: Uint, level: Int, z_at: Int) => before(|c| c.attach(Some(framebuffer), [attachment, texture, level as Uint])).noting(|m| m.attach(Named(framebuffer), attachment, Class::Texture, texture));
    glNamedFramebufferTextureFaceEXT (framebuffer: Uint, attachment: Enum, texture: Uint, level: Int, face: Enum) => before(|c| c.attach(Some(framebuffer), [attachment, texture, level as Uint])).noting(|m| m.attach(Named(framebuffer), attachment, Class::Texture, texture));
    glFramebufferTextureMultiviewOVR (target: Enum, attachment: Enum, texture: Uint, level: Int, first_view: Int, views: Int) => before(|c| c.attach_views(None, [attachment, texture, level as Uint], views)).noting(|m| m.attach(Bound(target), attachment, Class::Texture, texture));
    glFramebufferTextureMultisampleMultiviewOVR (target: Enum, attachment: Enum, texture: Uint, level: Int, samples: Int, first_view: Int, views: Int) => before(|c| c.attach_views(None, [attachment, texture, level as Uint], views)).noting(|m| m.attach(Bound(target), attachment, Class::Texture, texture));
    glNamedFramebufferTextureMultiviewOVR (framebuffer: Uint, attachment: Enum, texture: Uint, level: Int, first_view: Int, views: Int) => before(|c| c.attach_views(Some(framebuffer), [attachment, texture, level as Uint], views)).noting(|m| m.attach(Named(framebuffer), attachment, Class::Texture, texture));
    glDeleteFramebuffers glDeleteFramebuffersEXT glDeleteFramebuffersOES (n: Int, framebuffers: Ptr) => before(|c| c.delete_framebuffers(Array(framebuffers, n).names())).noting(|m| m.delete(Class::Framebuffer, Array(framebuffers, n).names()));
}

/// Mapping a buffer waits for the draws that use it, unless the game has said that it need not.
fn map_may_wait(access: u32) -> bool {
    access & (glow::MAP_UNSYNCHRONIZED_BIT | glow::MAP_INVALIDATE_BUFFER_BIT) == 0
}

/// Whether the driver takes all of the range as written. A lasting map is written whenever the game likes.
fn map_is_written(access: u32) -> bool {
    access & (glow::MAP_WRITE_BIT | glow::MAP_FLUSH_EXPLICIT_BIT | glow::MAP_PERSISTENT_BIT) == glow::MAP_WRITE_BIT
}
