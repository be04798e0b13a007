//! Lists a program's uniforms, and copies their values to another program.

use std::ffi::CString;

use crate::gl::api::Gl;
use crate::gl::extras::read_text;
use crate::loader::Address;

pub const NAME_BYTES: usize = 1_024;

/// Enough for a matrix of doubles.
type Value = [u64; 16];
type Get = unsafe extern "C" fn(u32, i32, *mut Value);
type SetVector = unsafe extern "C" fn(i32, i32, *const Value);
type SetMatrix = unsafe extern "C" fn(i32, i32, u8, *const Value);

/// One element of a uniform that is in no block.
pub struct Uniform {
    name: CString,
    pub kind: u32,
    pub location: i32,
}

pub fn uniforms(gl: &Gl, program: u32) -> Vec<Uniform> {
    let mut found = Vec::new();
    for index in 0..gl.program(program, glow::ACTIVE_UNIFORMS) {
        let (mut count, mut kind) = (0, 0);
        // SAFETY: the buffer is as long as the call is told.
        let name = read_text(NAME_BYTES, |size, length, name| unsafe {
            gl.get_active_uniform(program, index, size, length, &mut count, &mut kind, name);
        });
        let stem = name.strip_suffix(b"[0]").unwrap_or(&name);
        let element = |index: i32| {
            let name = if count == 1 { name.clone() } else { [stem, format!("[{index}]").as_bytes()].concat() };
            let name = CString::new(name).ok()?;
            let location = location(gl, program, &name)?;
            Some(Uniform { name, kind, location })
        };
        found.extend((0..count).map_while(element));
    }
    found
}

fn location(gl: &Gl, program: u32, name: &CString) -> Option<i32> {
    // SAFETY: the name is a C string.
    Some(unsafe { gl.uniform_location(program, name.as_ptr().cast()) }).filter(|&location| location >= 0)
}

/// The part of its setter's name that gives a type's shape, and the letters of its elements.
fn spelling(kind: u32) -> Option<(&'static str, &'static str)> {
    const VECTORS: [&str; 4] = ["1", "2", "3", "4"];
    const MATRICES: [&str; 9] =
        ["Matrix2", "Matrix3", "Matrix4", "Matrix2x3", "Matrix2x4", "Matrix3x2", "Matrix3x4", "Matrix4x2", "Matrix4x3"];
    let after = |first: u32| (kind - first) as usize;
    Some(match kind {
        glow::FLOAT => ("1", "f"),
        glow::UNSIGNED_INT => ("1", "ui"),
        glow::DOUBLE => ("1", "d"),
        0x8B50..=0x8B52 => (VECTORS[1 + after(0x8B50)], "f"),
        0x8B53..=0x8B55 => (VECTORS[1 + after(0x8B53)], "i"),
        0x8B56..=0x8B59 => (VECTORS[after(0x8B56)], "i"),
        0x8DC6..=0x8DC8 => (VECTORS[1 + after(0x8DC6)], "ui"),
        0x8FFC..=0x8FFE => (VECTORS[1 + after(0x8FFC)], "d"),
        0x8B5A..=0x8B5C => (MATRICES[after(0x8B5A)], "f"),
        0x8B65..=0x8B6A => (MATRICES[3 + after(0x8B65)], "f"),
        0x8F46..=0x8F4E => (MATRICES[after(0x8F46)], "d"),
        // Integers of 8, 16 and 64 bits, and half floats.
        0x140E | 0x140F | 0x8FE0..=0x8FFB => return None,
        // Samplers and images are set as integers.
        _ => ("1", "i"),
    })
}

pub struct Copier {
    from: i32,
    to: i32,
    get: Get,
    set: Address,
    is_matrix: bool,
    /// What the copy holds.
    value: Value,
}

impl Copier {
    /// One for each uniform that both programs have. The error is the name of one that cannot be copied.
    pub fn all(gl: &Gl, original: u32, copy: u32) -> Result<Vec<Self>, String> {
        let copier = |uniform: &Uniform, from: i32| {
            let (shape, letters) = spelling(uniform.kind)?;
            let find = |name: String| Some((gl.loader)(&CString::new(name).ok()?)).filter(|found| !found.is_null());
            // SAFETY: all of GL's getters of uniforms have this signature.
            let get = unsafe { std::mem::transmute::<Address, Get>(find(format!("glGetUniform{letters}v"))?) };
            let (set, mut value) = (find(format!("glUniform{shape}{letters}v"))?, Value::default());
            // SAFETY: there is room for a value of any type.
            unsafe { get(copy, uniform.location, &mut value) };
            Some(Self { from, to: uniform.location, get, set, is_matrix: shape.len() > 1, value })
        };
        let shared = uniforms(gl, copy).into_iter().filter_map(|it| Some((location(gl, original, &it.name)?, it)));
        shared.map(|(from, uniform)| copier(&uniform, from).ok_or(uniform.name.to_string_lossy().into())).collect()
    }

    /// The copy must be in use. A value that is the same is not set, as OpenGL ES lets nobody set an image's.
    pub fn copy(&mut self, original: u32) {
        let mut value = Value::default();
        // SAFETY: the getter and the setter are those of this uniform's type, and there is room for it.
        unsafe {
            (self.get)(original, self.from, &mut value);
            match std::mem::replace(&mut self.value, value) == value {
                true => {}
                false if self.is_matrix => std::mem::transmute::<Address, SetMatrix>(self.set)(self.to, 1, 0, &value),
                false => std::mem::transmute::<Address, SetVector>(self.set)(self.to, 1, &value),
            }
        }
    }
}

// SAFETY: `set` is the address of a function.
unsafe impl Send for Copier {}
