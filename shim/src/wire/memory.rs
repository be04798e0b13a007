//! What a game does to its GPU memory, in its API's own numbers. The launcher works out sizes and lifetimes.

use serde::{Deserialize, Serialize};

/// This much of a module's start tells one build of it from another.
pub const HEAD_BYTES: usize = 1_024;

/// Where a name means something: a group of contexts that share, one context, or a device.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Space(pub u32);

/// A call in the game's code. 0 is an unknown one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Site(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Class {
    Texture,
    Buffer,
    Renderbuffer,
    /// Vulkan's, which hold only what they are bound to.
    Image,
    BoundBuffer,
    Allocation,
    /// All that a device holds, where no more is known.
    Device,
    /// These two only keep others alive.
    Framebuffer,
    VertexArray,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Object {
    pub space: Space,
    pub class: Class,
    /// 0 for none, or one that is not known.
    pub name: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Shape {
    pub format: u32,
    /// Width, height, and depth or layers.
    pub size: [u32; 3],
    pub samples: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Amount {
    Bytes(u64),
    /// With an OpenGL format and type.
    Pixels {
        count: u64,
        format: u32,
        kind: u32,
    },
    /// In the image's own format.
    Region([u32; 3]),
    Whole,
}

/// Bytes that go to `to`. A copy on the GPU is an upload only if the game has mapped the buffer that it is `from`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Upload {
    pub to: Object,
    pub from: Option<u64>,
    pub amount: Amount,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Event<'a> {
    /// A buffer has new storage, or a device a new total.
    Sized {
        object: Object,
        site: Site,
        bytes: u64,
        is_filled: bool,
    },
    /// One level of one face of a texture. `kind` is the type that picks an unsized format's size, on ES alone.
    /// `bytes` is 0 unless the game has compressed it.
    Level {
        object: Object,
        site: Site,
        target: u32,
        level: u32,
        shape: Shape,
        kind: u32,
        bytes: u64,
    },
    /// All levels of a texture, or a renderbuffer. `target` is 0 where the call has none.
    Storage {
        object: Object,
        site: Site,
        target: u32,
        levels: u32,
        shape: Shape,
    },
    Target(Object, u32),
    Parameter {
        object: Object,
        name: u32,
        value: u32,
    },
    Mipmap(Object),
    /// Its storage is now another's, such as an EGL image's.
    Borrowed(Object),
    /// `bytes` is what the driver asks for.
    Image {
        object: Object,
        site: Site,
        shape: Shape,
        bytes: u64,
    },
    Allocation {
        object: Object,
        site: Site,
        bytes: u64,
        is_local: bool,
    },
    Bound {
        object: Object,
        allocation: u64,
        offset: u64,
    },
    /// An allocation holds things whose place in it is not followed, such as sparse images.
    Opaque(Object),
    Mapped(Object),
    /// `holder` keeps `object` alive, in place of what that slot had.
    Attached {
        holder: Object,
        slot: u32,
        object: Object,
    },
    Detached {
        holder: Object,
        object: Object,
    },
    Upload(Upload),
    Label(Object, &'a str),
    Deleted(Object),
    /// With all that is in it.
    Ended(Space),
    /// The driver's own figures, in bytes.
    Driver {
        used: u64,
        budget: u64,
    },
    /// Keys count from 0. `head` is the hash of its first [`HEAD_BYTES`].
    Module {
        path: &'a [u8],
        head: u64,
    },
    /// Keys count from 1. `offset` lies inside the call, in the addresses that the module's file uses.
    Site {
        module: u32,
        offset: u32,
        /// The call that has led to it, where that is known.
        outer: Site,
    },
}

impl<'a> Event<'a> {
    pub fn append_to(&self, events: &mut Vec<u8>) {
        // Only sequences of unknown length fail to encode, and events hold none.
        let _ = postcard::serialize_with_flavor(self, ByteByByte(events));
    }

    /// Takes the first of `events`.
    pub fn take(events: &mut &'a [u8]) -> Option<Self> {
        let event;
        (event, *events) = postcard::take_from_bytes(events).ok()?;
        Some(event)
    }
}

/// Nearly every field is one byte long, and a call to `memcpy` for each would double an event's cost.
struct ByteByByte<'a>(&'a mut Vec<u8>);

impl postcard::ser_flavors::Flavor for ByteByByte<'_> {
    type Output = ();

    #[inline(always)]
    fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
        self.0.push(byte);
        Ok(())
    }

    fn finalize(self) -> postcard::Result<()> {
        Ok(())
    }
}
