//! The scenes' renderer on Metal.
//!
//! Each draw has an encoder of its own, and each change of program a new command buffer. So every GPU can time the
//! programs, even one whose counters are missing or read zero.

use std::ptr::NonNull;

use objc2::rc::{Retained, autoreleasepool};
use objc2::runtime::{AnyClass, AnyObject, ProtocolObject};
use objc2::{Encode, Encoding, msg_send};
use objc2_foundation::{NSError, NSString};
use objc2_metal::*;

use super::{Load, Renderer};
use crate::ui::error::{Error, Result};
use crate::ui::text::notice;

// The default device is found through CoreGraphics, which a program with no window must link itself.
#[cfg_attr(target_os = "macos", link(name = "CoreGraphics", kind = "framework"))]
unsafe extern "C" {}
#[cfg_attr(target_os = "macos", link(name = "QuartzCore", kind = "framework"))]
unsafe extern "C" {}

const SIZE: usize = 256;
const FORMAT: MTLPixelFormat = MTLPixelFormat::RGBA8Unorm;

/// `points` makes triangles that cover no pixel, and `strips` makes a strip 8 pixels high of each six vertices.
const SOURCE: &str = "
#include <metal_stdlib>
using namespace metal;

constant uint steps [[function_constant(0)]];

struct Corner {
    float4 position [[position]];
    float4 seed;
};

static float4 churn(float4 value) {
    for (uint done = 0; done < steps; done++)
        value = sin(value * 1.7 + value.yzwx);
    return value;
}

vertex Corner points(uint index [[vertex_id]]) {
    float4 seed = churn(float4(float(index % 97), 0.2, 0.3, 0.4));
    return Corner { float4((seed.xy + seed.zw) * 1e-6, 0.0, 1.0), seed };
}

vertex Corner strips(uint index [[vertex_id]]) {
    uint corner = index % 6, row = index / 6 * 9 % 32;
    float2 point = float2(float(corner % 2), float(row + uint(corner == 2 || corner > 3)) / 32.0);
    return Corner { float4(2.0 * point - 1.0, 0.0, 1.0), float4(point, 0.3, 0.4) };
}

fragment float4 plain(Corner corner [[stage_in]]) {
    return corner.seed;
}

fragment float4 churned(Corner corner [[stage_in]]) {
    return churn(corner.seed);
}
";

type Object<Protocol> = Retained<ProtocolObject<Protocol>>;

#[repr(C)]
struct CGSize(f64, f64);

// SAFETY: this is the layout and the name of CoreGraphics's struct.
unsafe impl Encode for CGSize {
    const ENCODING: Encoding = Encoding::Struct("CGSize", &[f64::ENCODING; 2]);
}

#[derive(Clone, Copy, PartialEq)]
enum Work {
    Clear,
    Program(usize),
}

pub struct Metal {
    device: Object<dyn MTLDevice>,
    queue: Object<dyn MTLCommandQueue>,
    target: Object<dyn MTLTexture>,
    /// It is in no window. Its drawables only mark the ends of frames.
    layer: Retained<AnyObject>,
    buffer: Option<Object<dyn MTLCommandBuffer>>,
    /// What the open buffer holds.
    work: Option<Work>,
    /// Committed, and not yet waited for.
    committed: Vec<Object<dyn MTLCommandBuffer>>,
    scopes: Vec<String>,
    /// Each with the number of vertices in a unit of its work.
    programs: Vec<(Object<dyn MTLRenderPipelineState>, usize)>,
}

pub fn default_device() -> Result<Object<dyn MTLDevice>> {
    let hint = "run fips in a logged-in session, on a Mac or virtual machine that has a GPU";
    MTLCreateSystemDefaultDevice().ok_or_else(|| Error::new("there is no Metal device", hint))
}

pub fn open() -> Result<Metal> {
    autoreleasepool(|_| {
        let device = default_device()?;
        let missing = |what: &str| Error::new(format!("Metal gave the scene no {what}"), "please report this");
        // SAFETY: every GPU can make a texture of this size and format.
        let shape = unsafe {
            MTLTextureDescriptor::texture2DDescriptorWithPixelFormat_width_height_mipmapped(FORMAT, SIZE, SIZE, false)
        };
        shape.setUsage(MTLTextureUsage::RenderTarget);
        shape.setStorageMode(MTLStorageMode::Private);
        let class = AnyClass::get(c"CAMetalLayer").ok_or_else(|| missing("layer"))?;
        // SAFETY: these are CAMetalLayer's methods, with their types.
        let layer = unsafe {
            let layer: Retained<AnyObject> = msg_send![class, new];
            let () = msg_send![&layer, setDevice: &*device];
            let () = msg_send![&layer, setDrawableSize: CGSize(16.0, 16.0)];
            let () = msg_send![&layer, setDisplaySyncEnabled: false];
            layer
        };
        Ok(Metal {
            queue: device.newCommandQueue().ok_or_else(|| missing("queue"))?,
            target: device.newTextureWithDescriptor(&shape).ok_or_else(|| missing("texture"))?,
            device,
            layer,
            buffer: None,
            work: None,
            committed: Vec::new(),
            scopes: Vec::new(),
            programs: Vec::new(),
        })
    })
}

/// The class is found by name, because the build for the double cannot link to it.
fn string(text: &str) -> Retained<NSString> {
    let (class, text) = (AnyClass::get(c"NSString").expect("Foundation is linked"), format!("{text}\0"));
    // SAFETY: the text is UTF-8 and ends with a zero.
    unsafe { msg_send![class, stringWithUTF8String: text.as_ptr().cast::<std::ffi::c_char>()] }
}

impl Metal {
    fn buffer(&mut self) -> &ProtocolObject<dyn MTLCommandBuffer> {
        self.buffer.get_or_insert_with(|| {
            let buffer = self.queue.commandBuffer().expect("a queue waits until it has a buffer");
            self.scopes.iter().for_each(|name| buffer.pushDebugGroup(&string(name)));
            buffer
        })
    }

    fn commit(&mut self) {
        self.work = None;
        if let Some(buffer) = self.buffer.take() {
            self.scopes.iter().for_each(|_| buffer.popDebugGroup());
            autoreleasepool(|_| buffer.commit());
            self.committed.push(buffer);
        }
    }

    fn begin(&mut self, work: Work) {
        if self.work.is_some_and(|held| held != work) {
            self.commit();
        }
        self.work = Some(work);
    }

    fn pass(&mut self, load: MTLLoadAction, draw: impl FnOnce(&ProtocolObject<dyn MTLRenderCommandEncoder>)) {
        autoreleasepool(|_| {
            let pass = MTLRenderPassDescriptor::new();
            // SAFETY: there is always a first colour attachment.
            let color = unsafe { pass.colorAttachments().objectAtIndexedSubscript(0) };
            color.setTexture(Some(&self.target));
            color.setLoadAction(load);
            color.setStoreAction(MTLStoreAction::Store);
            if let Some(encoder) = self.buffer().renderCommandEncoderWithDescriptor(&pass) {
                draw(&encoder);
                encoder.endEncoding();
            }
        });
    }

    fn pipeline(
        &self,
        label: &str,
        steps: u32,
        names: [&str; 2],
    ) -> std::result::Result<Object<dyn MTLRenderPipelineState>, Retained<NSError>> {
        // The label is in the source so that a program and its twin have different ids.
        let library =
            self.device.newLibraryWithSource_options_error(&string(&format!("// {label}\n{SOURCE}")), None)?;
        let constants = MTLFunctionConstantValues::new();
        // SAFETY: the value is of the type given, and is copied.
        unsafe { constants.setConstantValue_type_atIndex(NonNull::from(&steps).cast(), MTLDataType::UInt, 0) };
        let [vertex, fragment] =
            names.map(|name| library.newFunctionWithName_constantValues_error(&string(name), &constants));
        let descriptor = MTLRenderPipelineDescriptor::new();
        descriptor.setLabel(Some(&string(label)));
        descriptor.setVertexFunction(Some(&*vertex?));
        descriptor.setFragmentFunction(Some(&*fragment?));
        // SAFETY: there is always a first colour attachment.
        let color = unsafe { descriptor.colorAttachments().objectAtIndexedSubscript(0) };
        color.setPixelFormat(FORMAT);
        // Blending keeps a GPU from skipping pixels that a later strip covers.
        color.setBlendingEnabled(true);
        color.setDestinationRGBBlendFactor(MTLBlendFactor::OneMinusSourceAlpha);
        self.device.newRenderPipelineStateWithDescriptor_error(&descriptor)
    }
}

impl Renderer for Metal {
    fn name(&self) -> String {
        self.device.name().to_string()
    }

    fn program(&mut self, label: &str, load: Load) -> Result<usize> {
        let (steps, names, vertices) = match load {
            Load::Vertex(steps) => (steps, ["points", "plain"], 384),
            Load::Fragment(steps) => (steps, ["strips", "churned"], 6),
        };
        let refused =
            |error| Error::new(format!("Metal refused the shader \"{label}\": {error}"), "please report this");
        self.programs.push((autoreleasepool(|_| self.pipeline(label, steps, names).map_err(refused))?, vertices));
        Ok(self.programs.len() - 1)
    }

    fn draw(&mut self, program: usize, amount: u32) {
        let (pipeline, vertices) = self.programs[program].clone();
        self.begin(Work::Program(program));
        self.pass(MTLLoadAction::Load, |encoder| {
            encoder.setRenderPipelineState(&pipeline);
            // SAFETY: the shaders read no vertex data.
            unsafe {
                encoder.drawPrimitives_vertexStart_vertexCount(
                    MTLPrimitiveType::Triangle,
                    0,
                    vertices * amount as usize,
                )
            };
        });
    }

    fn clear(&mut self) {
        self.begin(Work::Clear);
        self.pass(MTLLoadAction::Clear, |_| ());
    }

    fn push_scope(&mut self, name: &str) {
        self.commit();
        self.scopes.push(name.to_owned());
    }

    fn pop_scope(&mut self) {
        self.commit();
        self.scopes.pop();
    }

    fn finish(&mut self) {
        self.commit();
        autoreleasepool(|_| self.committed.drain(..).for_each(|buffer| buffer.waitUntilCompleted()));
    }

    fn present(&mut self) {
        autoreleasepool(|_| {
            // SAFETY: this is CAMetalLayer's method, which returns a drawable or nil.
            let drawable: Option<Object<dyn MTLDrawable>> = unsafe { msg_send![&self.layer, nextDrawable] };
            let Some(drawable) = drawable else {
                // Frames would run together, and every figure per frame would be false.
                let hint = "run fips in a logged-in session with a display; if this is one, please report it";
                let error = Error::new("Metal gave the scene no drawable to present", hint);
                notice(&error);
                std::process::exit(error.status.into());
            };
            // The frame ends as its present is committed, and should hold its own work.
            self.finish();
            self.buffer().presentDrawable(&drawable);
            self.finish();
        });
    }
}
