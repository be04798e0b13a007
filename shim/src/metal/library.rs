//! Libraries and their functions, from which a pipeline gets its id and its source.
//!
//! Engines that translate their shaders call every function `main0`, so a name alone is not enough.

use std::sync::Arc;

use objc2::runtime::{AnyObject, NSObject, ProtocolObject};
use objc2::{msg_send, sel};
use objc2_foundation::{NSData, NSObjectProtocol, NSString};
use objc2_metal::{MTLCompileOptions, MTLFunction, MTLFunctionDescriptor, MTLPatchType};
use xxhash_rust::xxh3::xxh3_64;

use super::constants;
use super::objects::{Id, Table, address, own, text, typed};
use super::swizzle::{Handler, Hooks, watch};
use crate::core::submit::timeline::compiling;
use crate::wire::{ShaderHash, Stage, limits};

/// What sets a library or function apart from others of the same name.
#[derive(Clone, Default)]
struct Origin {
    hash: ShaderHash,
    source: Option<Arc<str>>,
}

/// A function in its place in a pipeline.
#[derive(Clone)]
pub struct Shader {
    pub stage: Stage,
    pub name: String,
    pub hash: ShaderHash,
    /// That of its whole library.
    pub source: Option<Arc<str>>,
}

static LIBRARIES: Table<Origin> = Table::new();
static FUNCTIONS: Table<Origin> = Table::new();

// A library in a file is known by its functions' names alone, so editing one shader leaves the others' ids as they are.
pub static DEVICE_HOOKS: Hooks = hooks![
    hook!("newLibraryWithSource:options:error:", |this, real, source: Id, options: Id, error: *mut Id| -> Id {
        new_library(compiling(|| real(source, options, error)).0, || of_source(source, options))
    }),
    hook!(
        "newLibraryWithSource:options:completionHandler:",
        |this, real, source: Id, options: Id, handler: Handler| {
            let origin = own(|| of_source(source, options)).unwrap_or_default();
            let see = move |library| _ = new_library(library, || origin.clone());
            watch(handler, see, |handler| real(source, options, handler))
        }
    ),
    hook!("newLibraryWithData:error:", |this, real, data: Id, error: *mut Id| -> Id {
        new_library(real(data, error), || of_data(data))
    }),
    hook!("newDefaultLibrary", |this, real| -> Id { new_library(real(), Origin::default) }),
    hook!("newDefaultLibraryWithBundle:error:", |this, real, bundle: Id, error: *mut Id| -> Id {
        new_library(real(bundle, error), Origin::default)
    }),
    hook!("newLibraryWithFile:error:", |this, real, path: Id, error: *mut Id| -> Id {
        new_library(real(path, error), || of_file(path))
    }),
    hook!("newLibraryWithURL:error:", |this, real, url: Id, error: *mut Id| -> Id {
        new_library(real(url, error), || of_file(url))
    }),
];

static LIBRARY_HOOKS: Hooks = hooks![
    hook!("newFunctionWithName:", |this, real, name: Id| -> Id {
        new_function(real(name), || specialised(this, None))
    }),
    hook!("newFunctionWithName:constantValues:error:", |this, real, name: Id, values: Id, error: *mut Id| -> Id {
        new_function(compiling(|| real(name, values, error)).0, || specialised(this, Some(values)))
    }),
    hook!(
        "newFunctionWithName:constantValues:completionHandler:",
        |this, real, name: Id, values: Id, handler: Handler| {
            watch(handler, later(|| specialised(this, Some(values))), |handler| real(name, values, handler))
        }
    ),
    hook!("newFunctionWithDescriptor:error:", |this, real, descriptor: Id, error: *mut Id| -> Id {
        new_function(compiling(|| real(descriptor, error)).0, || described(this, descriptor))
    }),
    hook!("newFunctionWithDescriptor:completionHandler:", |this, real, descriptor: Id, handler: Handler| {
        watch(handler, later(|| described(this, descriptor)), |handler| real(descriptor, handler))
    }),
    forget_in!(LIBRARIES),
];

static FUNCTION_HOOKS: Hooks = hooks![forget_in!(FUNCTIONS)];

impl Shader {
    pub fn of(stage: Stage, function: &ProtocolObject<dyn MTLFunction>) -> Self {
        let is_tessellated = stage == Stage::Vertex && function.patchType() != MTLPatchType::None;
        let stage = if is_tessellated { Stage::TessEval } else { stage };
        let name = text(&function.name());
        let Origin { hash, source } = FUNCTIONS.get(address(function)).unwrap_or_default();
        Self { stage, hash: ShaderHash::of(stage, name.as_bytes()).mixed_with(&hash.0.to_le_bytes()), name, source }
    }
}

fn new_library(library: Id, origin: impl FnOnce() -> Origin) -> Id {
    own(|| LIBRARY_HOOKS.cover(library).then(|| LIBRARIES.insert(library, origin())));
    library
}

fn new_function(function: Id, origin: impl FnOnce() -> Origin) -> Id {
    own(|| FUNCTION_HOOKS.cover(function).then(|| FUNCTIONS.insert(function, origin())));
    function
}

/// The game may change its arguments as soon as an asynchronous call returns, so they are read first.
fn later(origin: impl FnOnce() -> Origin) -> impl Fn(Id) + 'static {
    let origin = own(origin).unwrap_or_default();
    move |function| _ = new_function(function, || origin.clone())
}

fn of_source(source: Id, options: Id) -> Origin {
    // SAFETY: the game passed them as a library's source and options.
    let (source, options) = unsafe { (typed::<NSString>(source), typed::<MTLCompileOptions>(options)) };
    let source = source.map(text).unwrap_or_default();
    let mut hash = ShaderHash(xxh3_64(source.as_bytes()));
    if let Some(macros) = options.and_then(MTLCompileOptions::preprocessorMacros).filter(|macros| macros.count() > 0) {
        // A dictionary describes itself in the order of its keys.
        // SAFETY: every object has this method, which returns a string.
        let description: Id = unsafe { msg_send![&*macros, description] };
        // SAFETY: as above.
        hash = hash.mixed_with(unsafe { typed(description) }.map(text).unwrap_or_default().as_bytes());
    }
    // A few bytes past the limit remain, so that the sink sees the cut and warns of it.
    Origin { hash, source: Some(limits::clip(&source, limits::SOURCE_BYTES + 4).into()) }
}

fn of_data(data: Id) -> Origin {
    // SAFETY: dispatch data is an object, and with Foundation loaded it has the methods of `NSData`.
    let bytes = unsafe {
        let is_data = typed::<NSObject>(data).is_some_and(|data| data.respondsToSelector(sel!(bytes)));
        typed::<NSData>(data).filter(|_| is_data).map(|data| data.as_bytes_unchecked())
    };
    Origin { hash: bytes.map(|bytes| ShaderHash(xxh3_64(bytes))).unwrap_or_default(), source: None }
}

/// Only the file's name counts, since a game may be installed anywhere.
fn of_file(location: Id) -> Origin {
    // SAFETY: it is nil, a path or a URL. Both have this method, which returns a string or nil.
    let name = unsafe {
        typed::<AnyObject>(location).and_then(|location| typed::<NSString>(msg_send![location, lastPathComponent]))
    };
    Origin { hash: ShaderHash(xxh3_64(name.map(text).unwrap_or_default().as_bytes())), source: None }
}

fn specialised(library: Id, values: Option<Id>) -> Origin {
    let origin = LIBRARIES.get(library).unwrap_or_default();
    Origin { hash: origin.hash.mixed_with(&values.map(constants::fingerprint).unwrap_or_default()), ..origin }
}

fn described(library: Id, descriptor: Id) -> Origin {
    // SAFETY: the game passed it as a function's descriptor.
    let values = unsafe { typed::<MTLFunctionDescriptor>(descriptor) }.and_then(MTLFunctionDescriptor::constantValues);
    specialised(library, values.as_deref().map(address))
}
