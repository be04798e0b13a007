//! Writes a capture. Entries are gathered where they arise, and compressed and written elsewhere.

use std::io::{self, Seek, SeekFrom, Write};

use fips_shim::wire::Record;

use super::chunk::{self, FILE_MAGIC, MAX_RAW_BYTES};
use super::encode::Encoder;
use super::{Cut, Entry, MAX_BYTES, MAX_FRAMES, VERSION};

/// Larger chunks compress no better, and lose more to damage.
const FULL_CHUNK: usize = 256 << 10;

/// Gathers entries into chunks.
#[derive(Default)]
pub struct Writer {
    encoder: Encoder,
    frames: u64,
}

/// Entries that are yet to be compressed.
pub struct Chunk {
    bytes: Vec<u8>,
    frames: u64,
}

impl Writer {
    /// Returns a chunk if that has filled one.
    pub fn add(&mut self, entry: &Entry) -> Option<Chunk> {
        self.encoder.add(entry);
        self.frames += u64::from(matches!(entry, Entry::Record(_, Record::Frame(_))));
        (self.encoder.bytes.len() >= FULL_CHUNK).then(|| self.flush())?
    }

    pub fn flush(&mut self) -> Option<Chunk> {
        let Self { encoder, frames } = std::mem::take(self);
        (!encoder.bytes.is_empty()).then_some(Chunk { bytes: encoder.bytes, frames })
    }
}

/// Adds chunks to a file, until that fails or is full.
pub struct Appender<W> {
    out: W,
    bytes: u64,
    frames: u64,
    max_bytes: u64,
    cut: Option<Cut>,
}

impl<W: Write + Seek> Appender<W> {
    pub fn new(mut out: W) -> io::Result<Self> {
        let header = [&FILE_MAGIC[..], &VERSION.to_le_bytes()].concat();
        out.write_all(&header)?;
        Ok(Self::after(out, header.len() as u64))
    }

    /// For a file that already has this many bytes.
    pub(super) fn after(out: W, bytes: u64) -> Self {
        Self { out, bytes, frames: 0, max_bytes: MAX_BYTES, cut: None }
    }

    #[cfg(test)]
    pub fn with_limit(self, max_bytes: u64) -> Self {
        Self { max_bytes, ..self }
    }

    pub fn append(&mut self, chunk: &Chunk) {
        if self.cut.is_some() {
            return;
        }
        self.frames += chunk.frames;
        self.cut = if self.bytes >= self.max_bytes || self.frames > MAX_FRAMES {
            Some(Cut::Limit)
        } else {
            self.write(chunk).err().map(|error| Cut::WriteError(error.to_string()))
        };
    }

    /// Adds entries at once, even after a cut, and then says where that was.
    pub fn append_all(&mut self, entries: &[Entry]) -> io::Result<()> {
        let (mut writer, cut) = (Writer::default(), self.cut.clone().map(Entry::Cut));
        let mut chunks: Vec<Chunk> = cut.iter().chain(entries).filter_map(|entry| writer.add(entry)).collect();
        chunks.extend(writer.flush());
        chunks.iter().try_for_each(|chunk| self.write(chunk))
    }

    pub fn is_cut(&self) -> bool {
        self.cut.is_some()
    }

    fn write(&mut self, chunk: &Chunk) -> io::Result<()> {
        if chunk.bytes.len() > MAX_RAW_BYTES {
            return Err(io::Error::other("an entry is larger than 32 MiB"));
        }
        let packed = chunk::pack(&chunk.bytes);
        // What a failed write has left is written over.
        self.out.seek(SeekFrom::Start(self.bytes))?;
        self.out.write_all(&packed)?;
        self.bytes += packed.len() as u64;
        Ok(())
    }
}
