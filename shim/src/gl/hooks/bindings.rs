//! Calls that bind textures, buffers, renderbuffers and vertex arrays. Each is shadowed, and ends in a jump.

use super::prelude::*;
use crate::gl::memory::ELEMENTS;

hooks! {
    glActiveTexture glActiveTextureARB (unit: Enum) => shadows(move |m| m.bindings.activate(unit));
    glBindTexture glBindTextureEXT (target: Enum, texture: Uint) => shadows(move |m| m.bindings.bind_texture(target, texture));
    glBindMultiTextureEXT (unit: Enum, target: Enum, texture: Uint) => shadows(move |m| m.bindings.bind_in_unit(unit, target, texture));
    glBindTextureUnit (unit: Uint, texture: Uint) => shadows(move |m| m.bindings.forget_units(unit, 1));
    glBindTextures (first: Uint, count: Int, textures: Ptr) => shadows(move |m| m.bindings.forget_units(first, count));
    glBindRenderbuffer glBindRenderbufferEXT glBindRenderbufferOES (target: Enum, renderbuffer: Uint) => shadows(move |m| m.bindings.renderbuffer = renderbuffer);

    glBindBuffer glBindBufferARB (target: Enum, buffer: Uint) => shadows(move |m| m.bind_buffer(target, buffer));
    glBindBufferBase glBindBufferBaseEXT glBindBufferBaseNV (target: Enum, index: Uint, buffer: Uint) => shadows(move |m| m.bindings.bind_buffer(target, buffer));
    glBindBufferOffsetEXT glBindBufferOffsetNV (target: Enum, index: Uint, buffer: Uint, offset: isize) => shadows(move |m| m.bindings.bind_buffer(target, buffer));
    glBindBufferRange glBindBufferRangeEXT glBindBufferRangeNV (target: Enum, index: Uint, buffer: Uint, offset: isize, size: isize) => shadows(move |m| m.bindings.bind_buffer(target, buffer));

    glBindVertexArray glBindVertexArrayAPPLE glBindVertexArrayOES (array: Uint) => shadows(move |m| m.arrays.bound = array);
    glVertexAttribPointer glVertexAttribPointerARB (index: Uint, size: Int, kind: Enum, normalized: u8, stride: Int, pointer: Ptr) => shadows(move |m| m.point(index));
    glVertexAttribIPointer glVertexAttribIPointerEXT glVertexAttribLPointer glVertexAttribLPointerEXT (index: Uint, size: Int, kind: Enum, stride: Int, pointer: Ptr) => shadows(move |m| m.point(index));
    glBindVertexBuffer (index: Uint, buffer: Uint, offset: isize, stride: Int) => shadows(move |m| m.arrays.set_vertices(None, index, buffer));
    glBindVertexBuffers (first: Uint, count: Int, buffers: Ptr, offsets: Ptr, strides: Ptr) => shadows(move |m| m.arrays.set_many(None, first, count, Array(buffers, count).names()));
    glVertexArrayVertexBuffer glVertexArrayBindVertexBufferEXT (array: Uint, index: Uint, buffer: Uint, offset: isize, stride: Int) => shadows(move |m| m.arrays.set_vertices(Some(array), index, buffer));
    glVertexArrayVertexBuffers (array: Uint, first: Uint, count: Int, buffers: Ptr, offsets: Ptr, strides: Ptr) => shadows(move |m| m.arrays.set_many(Some(array), first, count, Array(buffers, count).names()));
    glVertexArrayElementBuffer (array: Uint, buffer: Uint) => shadows(move |m| m.arrays.set(Some(array), ELEMENTS, buffer));

    glPushAttrib (mask: Uint) => notes(|m| m.bindings.push_attributes(mask));
    glPushClientAttrib (mask: Uint) => notes(|m| m.push_client_attributes(mask));
    glPopClientAttrib () => notes(|m| m.pop_client_attributes());
}
