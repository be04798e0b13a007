//! A command buffer's commands, with its secondaries' in their places, in a form that can be recorded again.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use ash::vk::{self, Handle};

use super::Objects;
use super::arena::{Arena, Deep};
use super::owned::Owned;
use super::rules::{Kind, Rule};
use crate::sink::lock;

/// Past this, a command buffer is not replayed.
const MAX_COMMANDS: usize = 1 << 20;

/// Calls a function of the next layer's with arguments that [`word`] has made.
pub type Call = unsafe fn(unsafe extern "system" fn(), vk::CommandBuffer, &[u64]);

pub fn word<T: Copy>(value: T) -> u64 {
    const { assert!(size_of::<T>() <= 8) };
    let mut word = 0u64;
    // SAFETY: it fits, and an argument has no padding.
    unsafe { (&raw mut word).cast::<T>().write_unaligned(value) };
    word
}

/// # Safety
/// The word was made of a value of this size.
pub unsafe fn from_word<T: Copy>(word: &u64) -> T {
    // SAFETY: as the caller promises.
    unsafe { std::mem::transmute_copy(word) }
}

#[derive(Clone, Copy)]
pub struct Command {
    pub kind: Kind,
    function: unsafe extern "system" fn(),
    call: Call,
    /// They last as long as its log.
    pub words: &'static [u64],
}

impl Command {
    /// # Safety
    /// Its log is alive, and the command is valid at this point of the command buffer with these arguments.
    pub unsafe fn record_with(&self, buffer: vk::CommandBuffer, words: &[u64]) {
        // SAFETY: as the caller promises.
        unsafe { (self.call)(self.function, buffer, words) }
    }

    /// # Safety
    /// The argument has this type.
    pub unsafe fn get<T: Copy>(&self, index: usize) -> T {
        // SAFETY: as the caller promises.
        unsafe { from_word(&self.words[index]) }
    }
}

#[derive(Default)]
pub struct Log {
    pub commands: Vec<Command>,
    /// The name of a command that could not be kept.
    pub lacks: Option<&'static str>,
    arena: Arena,
    /// The game may destroy these once it has recorded the commands that name them.
    held: HashMap<(vk::ObjectType, u64), Arc<Owned>>,
    secondaries: Vec<Arc<Self>>,
}

impl Log {
    /// # Safety
    /// The game is making this call.
    pub unsafe fn add(
        &mut self,
        objects: &Mutex<Objects>,
        (rule, has_pointers): (Rule, bool),
        (function, call): (unsafe extern "system" fn(), Call),
        words: &[u64],
    ) {
        if self.lacks.is_some() {
            return;
        }
        // SAFETY: as the caller promises.
        unsafe {
            let words = self.arena.shallow(&mut words.as_ptr(), words.len());
            let is_kept = match rule.keep {
                _ if rule.kind == Kind::Unknown || self.commands.len() >= MAX_COMMANDS => false,
                Some(keep) => keep(&mut Arguments { words, log: self, objects }).is_some(),
                None => !has_pointers,
            };
            self.commands.push(Command { kind: rule.kind, function, call, words });
            self.lacks = (!is_kept).then_some(rule.name);
        }
    }

    pub fn execute(&mut self, secondary: &Arc<Self>) {
        self.lacks = self.lacks.or(secondary.lacks);
        if self.commands.len() + secondary.commands.len() > MAX_COMMANDS {
            self.lacks = Some("vkCmdExecuteCommands");
        } else {
            self.commands.extend_from_slice(&secondary.commands);
            self.secondaries.push(secondary.clone());
        }
    }
}

/// Those of a command that is being kept. Each method turns some pointers to copies, and takes the indices of arguments.
pub struct Arguments<'a> {
    words: &'a mut [u64],
    log: &'a mut Log,
    objects: &'a Mutex<Objects>,
}

/// # Safety
/// Each method's arguments have the types that it is told.
impl Arguments<'_> {
    pub unsafe fn get<T: Copy>(&self, index: usize) -> T {
        // SAFETY: as the caller promises.
        unsafe { from_word(&self.words[index]) }
    }

    pub fn arena(&mut self) -> &mut Arena {
        &mut self.log.arena
    }

    pub unsafe fn bytes(&mut self, pointer: usize, bytes: usize) -> Option<()> {
        // SAFETY: as the caller promises.
        unsafe {
            let mut first = self.get(pointer);
            self.log.arena.bytes(&mut first, bytes);
            self.words[pointer] = word(first);
        }
        Some(())
    }

    pub unsafe fn flat<T>(&mut self, pointer: usize, count: usize) -> Option<&mut Self> {
        // SAFETY: as the caller promises.
        unsafe { self.bytes(pointer, self.words[count] as usize * size_of::<T>()) }.map(|()| self)
    }

    pub unsafe fn strided<T>(&mut self, pointer: usize, count: usize, stride: usize) -> Option<()> {
        let before_last = self.words[count].checked_sub(1).map(|items| (items * self.words[stride]) as usize);
        // SAFETY: as the caller promises.
        unsafe { self.bytes(pointer, before_last.map_or(0, |bytes| bytes + size_of::<T>())) }
    }

    /// All arguments from `first` on are lists of handles, offsets or sizes.
    pub unsafe fn lists_of_words(&mut self, first: usize, count: usize) -> Option<()> {
        // SAFETY: as the caller promises.
        (first..self.words.len()).try_for_each(|pointer| unsafe { self.flat::<u64>(pointer, count) }.map(drop))
    }

    unsafe fn keep<'a, T: Deep>(&mut self, pointer: usize, count: usize) -> Option<&'a mut [T]> {
        // SAFETY: as the caller promises.
        unsafe {
            let mut first = self.get(pointer);
            self.log.arena.keep(&mut first, count).inspect(|_| self.words[pointer] = word(first))
        }
    }

    pub unsafe fn deep<T: Deep>(&mut self, pointer: usize, count: usize) -> Option<&mut Self> {
        // SAFETY: as the caller promises.
        unsafe { self.keep::<T>(pointer, self.words[count] as usize) }.map(|_| self)
    }

    pub unsafe fn one<'a, T: Deep>(&mut self, pointer: usize) -> Option<&'a mut T> {
        // SAFETY: as the caller promises.
        unsafe { self.keep(pointer, 1) }?.first_mut()
    }

    /// The three lists of the first form of barrier, each after its count.
    pub unsafe fn barriers(&mut self, first: usize) -> Option<()> {
        // SAFETY: as the caller promises.
        unsafe {
            self.deep::<vk::MemoryBarrier>(first + 1, first)?.deep::<vk::BufferMemoryBarrier>(first + 3, first + 2)?;
            self.deep::<vk::ImageMemoryBarrier>(first + 5, first + 4).map(drop)
        }
    }

    pub fn inline(&mut self, contents: usize) -> Option<&mut Self> {
        *self.words.get_mut(contents)? = word(vk::SubpassContents::INLINE);
        Some(self)
    }

    pub unsafe fn inline_subpass(&mut self, pointer: usize) -> Option<&mut Self> {
        // SAFETY: as the caller promises.
        unsafe { self.one::<vk::SubpassBeginInfo>(pointer) }?.contents = vk::SubpassContents::INLINE;
        Some(self)
    }

    fn hold<H: Handle + Copy>(&mut self, handle: H) -> Option<()> {
        let key = (H::TYPE, handle.as_raw());
        if !self.log.held.contains_key(&key) {
            self.log.held.insert(key, lock(self.objects).hold(handle)?);
        }
        Some(())
    }

    pub fn layout(&mut self, index: usize) -> Option<&mut Self> {
        self.hold(vk::PipelineLayout::from_raw(self.words[index])).map(|()| self)
    }

    /// For a command whose one argument is a structure with a layout.
    pub unsafe fn with_layout<T: Deep>(&mut self, layout: fn(&T) -> vk::PipelineLayout) -> Option<()> {
        // SAFETY: as the caller promises.
        let info = unsafe { self.one::<T>(0) }?;
        self.hold(layout(info))
    }

    /// Returns how many bytes it reads.
    pub fn template(&mut self, template: vk::DescriptorUpdateTemplate) -> Option<usize> {
        self.hold(template)?;
        lock(self.objects).templates.get(&template).copied()
    }
}
