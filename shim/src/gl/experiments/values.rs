//! Tallies the values that a program's uniforms and uniform blocks have in each call.

use std::ffi::CString;

use glow::*;

use super::samplers::Samplers;
use crate::gl::api::{Gl, read};
use crate::wire::observations::{Values, Watched};

/// Where one of the game's programs keeps what is watched.
pub struct Watcher {
    program: u32,
    /// The index among the watched, and the location.
    plain: Vec<(usize, i32)>,
    /// A block's index, and its members, each by its index among the watched and its offset in words.
    blocks: Vec<(u32, Vec<(usize, usize)>)>,
    samplers: Samplers,
}

impl Watcher {
    pub fn new(gl: &Gl, program: u32, watched: &[Watched]) -> Self {
        let mut found = Self { program, plain: Vec::new(), blocks: Vec::new(), samplers: Samplers::of(gl, program) };
        for (index, name) in watched.iter().enumerate().filter_map(|(at, it)| Some((at, CString::new(&*it.name).ok()?)))
        {
            // SAFETY: the name is a C string.
            let location = unsafe { gl.uniform_location(program, name.as_ptr().cast()) };
            if location >= 0 {
                found.plain.push((index, location));
            } else if let Some((block, offset)) = member(gl, program, &name) {
                let at = found.blocks.iter().position(|known| known.0 == block).unwrap_or_else(|| {
                    found.blocks.push((block, Vec::new()));
                    found.blocks.len() - 1
                });
                found.blocks[at].1.push((index, offset));
            }
        }
        found
    }

    pub fn add_call(&self, gl: &Gl, watched: &[Watched], values: &mut Values) {
        values.calls += 1;
        values.anisotropy = values.anisotropy.max(self.samplers.most_anisotropy(gl));
        values.tallies.resize(watched.len(), Default::default());
        let mut tally = |index: usize, words: Option<&[u32]>| {
            let tallies = values.tallies[index].iter_mut().take(watched[index].words.into());
            tallies.enumerate().for_each(|(at, tally)| tally.add(words.and_then(|words| words.get(at).copied())));
        };
        for &(index, location) in &self.plain {
            // SAFETY: there is room for a matrix, whatever type the uniform turns out to have.
            let words = read(|words: *mut [u32; 16]| unsafe {
                match watched[index].is_float {
                    true => gl.get_uniform_floats(self.program, location, words.cast()),
                    false => gl.get_uniform_integers(self.program, location, words.cast()),
                }
            });
            tally(index, (gl.take_error() == 0).then_some(&words));
        }
        for (block, members) in &self.blocks {
            let end = members.iter().map(|&(index, offset)| offset + usize::from(watched[index].words)).max();
            let words = self.read_block(gl, *block, end.unwrap_or(0));
            members.iter().for_each(|&(index, offset)| tally(index, words.as_ref().map(|words| &words[offset..])));
        }
    }

    /// Its first words. They are read from a copy, as the game may have its buffer mapped.
    fn read_block(&self, gl: &Gl, block: u32, words: usize) -> Option<Vec<u32>> {
        // SAFETY: a binding is one value.
        let binding = read(|value| unsafe { gl.get_block(self.program, block, UNIFORM_BLOCK_BINDING, value) }) as u32;
        let buffer = Some(gl.integer_at(UNIFORM_BUFFER_BINDING, binding)).filter(|&name| gl.is_buffer(name) != 0)?;
        let (start, bytes) = (gl.integer_at(UNIFORM_BUFFER_START, binding) as isize, 4 * words as isize);
        let bound = [COPY_READ_BUFFER, COPY_WRITE_BUFFER].map(|target| (target, gl.integer(target)));
        // SAFETY: each call is given one name, null asks for room with nothing in it, and the mapping is that long.
        let found = unsafe {
            let copy = read(|name| gl.gen_buffers(1, name));
            gl.bind_buffer(COPY_READ_BUFFER, buffer);
            gl.bind_buffer(COPY_WRITE_BUFFER, copy);
            // Or the game's buffer would be emptied.
            let found = (copy != 0 && gl.integer(COPY_WRITE_BUFFER_BINDING) == copy).then(|| {
                gl.buffer_data(COPY_WRITE_BUFFER, bytes, std::ptr::null(), STREAM_READ);
                gl.copy_buffer(COPY_READ_BUFFER, COPY_WRITE_BUFFER, start, 0, bytes);
                let mapped = gl.map_buffer(COPY_WRITE_BUFFER, 0, bytes, MAP_READ_BIT) as *const u32;
                (!mapped.is_null()).then(|| std::slice::from_raw_parts(mapped, words).to_vec())
            });
            // That unmaps it.
            gl.delete_buffers(1, &copy);
            found
        };
        bound.into_iter().for_each(|(target, buffer)| gl.bind_buffer(target, buffer));
        let has_failed = gl.take_error() != 0;
        found.flatten().filter(|_| !has_failed)
    }
}

/// Its block, and its offset there in words.
fn member(gl: &Gl, program: u32, name: &CString) -> Option<(u32, usize)> {
    let mut index = INVALID_INDEX;
    // SAFETY: each call is given one name or index, and room for one value.
    unsafe {
        gl.support.uniform_blocks.then(|| gl.uniform_indices(program, 1, &name.as_ptr().cast(), &mut index));
        let ask = |what| read(|value| gl.get_uniforms(program, 1, &index, what, value));
        (index != INVALID_INDEX).then_some(())?;
        Some((ask(UNIFORM_BLOCK_INDEX).try_into().ok()?, usize::try_from(ask(UNIFORM_OFFSET)).ok()? / 4))
    }
}
