//! Calls that cost GPU time outside any program. Those that also bring storage or data are in `storage`.

use super::prelude::*;
use crate::wire::Builtin::*;

hooks! {
    glClear (mask: Uint) => Clears(mask);
    glClearBufferfi (buffer: Enum, drawbuffer: Int, depth: f32, stencil: Int) => operation(Clear);
    glClearBufferfv glClearBufferiv glClearBufferuiv (buffer: Enum, drawbuffer: Int, value: Ptr) => operation(Clear);
    glClearNamedFramebufferfi (framebuffer: Uint, buffer: Enum, drawbuffer: Int, depth: f32, stencil: Int) => operation(Clear);
    glClearNamedFramebufferfv glClearNamedFramebufferiv glClearNamedFramebufferuiv (framebuffer: Uint, buffer: Enum, drawbuffer: Int, value: Ptr) => operation(Clear);
    glClearPixelLocalStorageuiEXT (offset: Int, n: Int, values: Ptr) => operation(Clear);

    glBlitFramebuffer glBlitFramebufferANGLE glBlitFramebufferEXT glBlitFramebufferNV (src_x0: Int, src_y0: Int, src_x1: Int, src_y1: Int, dst_x0: Int, dst_y0: Int, dst_x1: Int, dst_y1: Int, mask: Uint, filter: Enum) => operation(Blit);
    glBlitNamedFramebuffer glMulticastBlitFramebufferNV (read_framebuffer: Uint, draw_framebuffer: Uint, src_x0: Int, src_y0: Int, src_x1: Int, src_y1: Int, dst_x0: Int, dst_y0: Int, dst_x1: Int, dst_y1: Int, mask: Uint, filter: Enum) => operation(Blit);
    glBlitFramebufferLayersEXT (src_x0: Int, src_y0: Int, src_x1: Int, src_y1: Int, dst_x0: Int, dst_y0: Int, dst_x1: Int, dst_y1: Int, mask: Uint, filter: Enum) => operation(Blit);
    glBlitFramebufferLayerEXT (src_x0: Int, src_y0: Int, src_x1: Int, src_y1: Int, src_layer: Int, dst_x0: Int, dst_y0: Int, dst_x1: Int, dst_y1: Int, dst_layer: Int, mask: Uint, filter: Enum) => operation(Blit);
    glResolveMultisampleFramebufferAPPLE () => operation(Blit);

    // A driver may have mapped a staging buffer, which these copy.
    glUnmapBuffer glUnmapBufferARB glUnmapBufferOES glUnmapNamedBuffer glUnmapNamedBufferEXT (buffer: Uint) -> u8 => Answers(BufferUpload);
    glCopyBufferSubData glCopyBufferSubDataNV (read_target: Enum, write_target: Enum, read_offset: isize, write_offset: isize, size: isize) => operation(BufferCopy);
    glCopyNamedBufferSubData glNamedCopyBufferSubDataEXT (read_buffer: Uint, write_buffer: Uint, read_offset: isize, write_offset: isize, size: isize) => operation(BufferCopy);
    glMulticastCopyBufferSubDataNV (read_gpu: Uint, write_gpu_mask: Uint, read_buffer: Uint, write_buffer: Uint, read_offset: isize, write_offset: isize, size: isize) => operation(BufferCopy);
    glClearBufferData (target: Enum, internal: Enum, format: Enum, kind: Enum, data: Ptr) => operation(BufferClear);
    glClearBufferSubData (target: Enum, internal: Enum, offset: isize, size: isize, format: Enum, kind: Enum, data: Ptr) => operation(BufferClear);
    glClearNamedBufferData glClearNamedBufferDataEXT (buffer: Uint, internal: Enum, format: Enum, kind: Enum, data: Ptr) => operation(BufferClear);
    glClearNamedBufferSubData glClearNamedBufferSubDataEXT (buffer: Uint, internal: Enum, offset: isize, size: isize, format: Enum, kind: Enum, data: Ptr) => operation(BufferClear);

    glTexImage4DSGIS (target: Enum, level: Int, internal: Enum, width: Int, height: Int, depth: Int, size4d: Int, border: Int, format: Enum, kind: Enum, pixels: Ptr) => operation(TextureUpload);
    glTexSubImage4DSGIS (target: Enum, level: Int, x_at: Int, y_at: Int, z_at: Int, woffset: Int, width: Int, height: Int, depth: Int, size4d: Int, format: Enum, kind: Enum, pixels: Ptr) => operation(TextureUpload);

    glCopyImageSubData glCopyImageSubDataEXT glCopyImageSubDataNV glCopyImageSubDataOES (src_name: Uint, src_target: Enum, src_level: Int, src_x: Int, src_y: Int, src_z: Int, dst_name: Uint, dst_target: Enum, dst_level: Int, dst_x: Int, dst_y: Int, dst_z: Int, src_width: Int, src_height: Int, src_depth: Int) => operation(TextureCopy);
    glCopyMultiTexSubImage1DEXT (texunit: Enum, target: Enum, level: Int, x_at: Int, x: Int, y: Int, width: Int) => operation(TextureCopy);
    glCopyMultiTexSubImage2DEXT (texunit: Enum, target: Enum, level: Int, x_at: Int, y_at: Int, x: Int, y: Int, width: Int, height: Int) => operation(TextureCopy);
    glCopyMultiTexSubImage3DEXT (texunit: Enum, target: Enum, level: Int, x_at: Int, y_at: Int, z_at: Int, x: Int, y: Int, width: Int, height: Int) => operation(TextureCopy);
    glCopyTexSubImage1D glCopyTexSubImage1DEXT (target: Enum, level: Int, x_at: Int, x: Int, y: Int, width: Int) => operation(TextureCopy);
    glCopyTexSubImage2D glCopyTexSubImage2DEXT (target: Enum, level: Int, x_at: Int, y_at: Int, x: Int, y: Int, width: Int, height: Int) => operation(TextureCopy);
    glCopyTexSubImage3D glCopyTexSubImage3DEXT glCopyTexSubImage3DOES (target: Enum, level: Int, x_at: Int, y_at: Int, z_at: Int, x: Int, y: Int, width: Int, height: Int) => operation(TextureCopy);
    glCopyTextureLevelsAPPLE (destination_texture: Uint, source_texture: Uint, source_base_level: Int, source_level_count: Int) => operation(TextureCopy);
    glCopyTextureSubImage1D (texture: Uint, level: Int, x_at: Int, x: Int, y: Int, width: Int) => operation(TextureCopy);
    glCopyTextureSubImage1DEXT (texture: Uint, target: Enum, level: Int, x_at: Int, x: Int, y: Int, width: Int) => operation(TextureCopy);
    glCopyTextureSubImage2D (texture: Uint, level: Int, x_at: Int, y_at: Int, x: Int, y: Int, width: Int, height: Int) => operation(TextureCopy);
    glCopyTextureSubImage2DEXT (texture: Uint, target: Enum, level: Int, x_at: Int, y_at: Int, x: Int, y: Int, width: Int, height: Int) => operation(TextureCopy);
    glCopyTextureSubImage3D (texture: Uint, level: Int, x_at: Int, y_at: Int, z_at: Int, x: Int, y: Int, width: Int, height: Int) => operation(TextureCopy);
    glCopyTextureSubImage3DEXT (texture: Uint, target: Enum, level: Int, x_at: Int, y_at: Int, z_at: Int, x: Int, y: Int, width: Int, height: Int) => operation(TextureCopy);
    glLGPUCopyImageSubDataNVX glMulticastCopyImageSubDataNV (source_gpu: Uint, destination_gpu_mask: Uint, src_name: Uint, src_target: Enum, src_level: Int, src_x: Int, srx_y: Int, src_z: Int, dst_name: Uint, dst_target: Enum, dst_level: Int, dst_x: Int, dst_y: Int, dst_z: Int, width: Int, height: Int, depth: Int) => operation(TextureCopy);
    glClearTexImage glClearTexImageEXT (texture: Uint, level: Int, format: Enum, kind: Enum, data: Ptr) => operation(TextureClear);
    glClearTexSubImage glClearTexSubImageEXT (texture: Uint, level: Int, x_at: Int, y_at: Int, z_at: Int, width: Int, height: Int, depth: Int, format: Enum, kind: Enum, data: Ptr) => operation(TextureClear);

    glGetCompressedMultiTexImageEXT (texunit: Enum, target: Enum, lod: Int, img: Ptr) => ReadsBack(TextureReadback);
    glGetCompressedTexImage glGetCompressedTexImageARB (target: Enum, level: Int, img: Ptr) => ReadsBack(TextureReadback);
    glGetCompressedTextureImage (texture: Uint, level: Int, buf_size: Int, pixels: Ptr) => ReadsBack(TextureReadback);
    glGetCompressedTextureImageEXT (texture: Uint, target: Enum, lod: Int, img: Ptr) => ReadsBack(TextureReadback);
    glGetCompressedTextureSubImage (texture: Uint, level: Int, x_at: Int, y_at: Int, z_at: Int, width: Int, height: Int, depth: Int, buf_size: Int, pixels: Ptr) => ReadsBack(TextureReadback);
    glGetMultiTexImageEXT (texunit: Enum, target: Enum, level: Int, format: Enum, kind: Enum, pixels: Ptr) => ReadsBack(TextureReadback);
    glGetTexImage (target: Enum, level: Int, format: Enum, kind: Enum, pixels: Ptr) => ReadsBack(TextureReadback);
    glGetTextureImage (texture: Uint, level: Int, format: Enum, kind: Enum, buf_size: Int, pixels: Ptr) => ReadsBack(TextureReadback);
    glGetTextureImageEXT (texture: Uint, target: Enum, level: Int, format: Enum, kind: Enum, pixels: Ptr) => ReadsBack(TextureReadback);
    glGetTextureSubImage (texture: Uint, level: Int, x_at: Int, y_at: Int, z_at: Int, width: Int, height: Int, depth: Int, format: Enum, kind: Enum, buf_size: Int, pixels: Ptr) => ReadsBack(TextureReadback);
    glGetnCompressedTexImage glGetnCompressedTexImageARB (target: Enum, lod: Int, buf_size: Int, pixels: Ptr) => ReadsBack(TextureReadback);
    glGetnTexImage glGetnTexImageARB (target: Enum, level: Int, format: Enum, kind: Enum, buf_size: Int, pixels: Ptr) => ReadsBack(TextureReadback);

    glReadPixels (x: Int, y: Int, width: Int, height: Int, format: Enum, kind: Enum, pixels: Ptr) => ReadsBack(ReadPixels);
    glReadnPixels glReadnPixelsARB glReadnPixelsEXT glReadnPixelsKHR (x: Int, y: Int, width: Int, height: Int, format: Enum, kind: Enum, buf_size: Int, data: Ptr) => ReadsBack(ReadPixels);
    glDrawPixels (width: Int, height: Int, format: Enum, kind: Enum, pixels: Ptr) => operation(DrawPixels);
    glCopyPixels (x: Int, y: Int, width: Int, height: Int, kind: Enum) => operation(CopyPixels);
    glBitmap (width: Int, height: Int, xorig: f32, yorig: f32, xmove: f32, ymove: f32, bitmap: Ptr) => operation(Bitmap);
    glBitmapxOES (width: Int, height: Int, xorig: Int, yorig: Int, xmove: Int, ymove: Int, bitmap: Ptr) => operation(Bitmap);
    glAccum (op: Enum, value: f32) => operation(Accumulation);
    glAccumxOES (op: Enum, value: Int) => operation(Accumulation);
}
