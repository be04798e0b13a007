//! Reads a capture, as often as the analysis needs. It may be damaged, cut short, or still being written.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use fips_shim::wire::Record;

use super::chunk::{FILE_MAGIC, HEADER_BYTES, Header, MARK, MAX_RAW_BYTES};
use super::stacks::Definitions;
use super::{Appender, Entry, MAX_BYTES, MAX_FRAMES, VERSION, decode};
use crate::ui::error::{Error, Result};

/// The writer stops at its limit, and then adds how the run ended.
const MAX_READ_BYTES: u64 = MAX_BYTES + 4 * MAX_RAW_BYTES as u64;

trait Input: Read + Seek + Send {}

impl<T: Read + Seek + Send> Input for T {}

pub struct Capture {
    input: BufReader<Box<dyn Input>>,
    /// For messages.
    path: PathBuf,
    /// As it was when it was opened, so that every pass sees the same.
    length: u64,
    /// These follow the file's own entries.
    pub added: Vec<Definitions>,
}

/// What a pass had to leave out.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Damage {
    /// Those of a torn last chunk are not counted: fips was killed, or is still writing.
    pub bytes: u64,
    /// From a newer fips.
    pub unknown_entries: u64,
}

/// How far a pass has come.
#[derive(Default)]
pub struct Bookmark {
    /// The end of the last whole chunk.
    position: u64,
    frames: u64,
    pub damage: Damage,
}

impl Capture {
    pub fn open(file: File, path: &Path) -> Result<Self> {
        Self::new(Box::new(file), path)
    }

    #[cfg(test)]
    pub fn of_bytes(bytes: Vec<u8>) -> Result<Self> {
        Self::new(Box::new(io::Cursor::new(bytes)), Path::new(super::FILE))
    }

    fn new(mut input: Box<dyn Input>, path: &Path) -> Result<Self> {
        let unreadable = |error: io::Error| Error::io("read", path, &error);
        let (length, mut header) = (input.seek(SeekFrom::End(0)).map_err(unreadable)?, Vec::new());
        input.rewind().and_then(|()| input.by_ref().take(16).read_to_end(&mut header)).map_err(unreadable)?;
        let version = header.strip_prefix(FILE_MAGIC).and_then(|rest| Some(u32::from_le_bytes(rest.try_into().ok()?)));
        let (cause, hint) = match version {
            None => ("is not a capture".to_owned(), "give a report's folder, or the capture.fips in it"),
            Some(version) if version > VERSION => {
                (format!("has version {version}, and this fips reads up to version {VERSION}"), "use a newer fips")
            }
            _ if length > MAX_READ_BYTES => {
                ("is larger than any that fips writes, which is 1 GiB".to_owned(), "check that it is the right file")
            }
            _ => return Ok(Self { input: BufReader::new(input), path: path.to_owned(), length, added: Vec::new() }),
        };
        Err(Error::new(format!("{} {cause}", path.display()), hint))
    }

    /// Hands over every entry that can be read, from the first.
    pub fn replay(&mut self, take: &mut dyn FnMut(Entry)) -> Result<Damage> {
        let mut bookmark = Bookmark::default();
        self.replay_from(&mut bookmark, take).map(|()| bookmark.damage)
    }

    /// The bookmark may be from when the file was shorter.
    pub fn replay_from(&mut self, bookmark: &mut Bookmark, take: &mut dyn FnMut(Entry)) -> Result<()> {
        self.read_chunks(bookmark, take).map_err(|error| Error::io("read", &self.path, &error))?;
        self.added.iter().cloned().map(Entry::Definitions).for_each(take);
        Ok(())
    }

    pub fn bytes_after(&self, bookmark: &Bookmark) -> u64 {
        self.length.saturating_sub(bookmark.position)
    }

    /// Copies all but a torn last chunk, so that more can follow.
    pub fn copy_to(&mut self, mut out: File) -> io::Result<Appender<File>> {
        let mut end = Bookmark::default();
        self.read_chunks(&mut end, &mut |_| {})?;
        self.input.rewind()?;
        let bytes = io::copy(&mut self.input.by_ref().take(end.position), &mut out)?;
        Ok(Appender::after(out, bytes))
    }

    fn read_chunks(&mut self, bookmark: &mut Bookmark, take: &mut dyn FnMut(Entry)) -> io::Result<()> {
        let (Bookmark { position, frames, damage }, mut stored) = (bookmark, Vec::new());
        *position = self.input.seek(SeekFrom::Start((*position).max(FILE_MAGIC.len() as u64 + 4)))?;
        while *position + HEADER_BYTES as u64 <= self.length {
            let mut bytes = [0; HEADER_BYTES];
            self.input.read_exact(&mut bytes)?;
            let Some(header) = Header::parse(&bytes) else {
                let skipped = self.skip_to_mark()?;
                (*position, damage.bytes) = (*position + skipped, damage.bytes + skipped);
                continue;
            };
            if *position + (HEADER_BYTES + header.stored) as u64 > self.length {
                break;
            }
            *position += (HEADER_BYTES + header.stored) as u64;
            stored.resize(header.stored, 0);
            self.input.read_exact(&mut stored)?;
            let Some(raw) = header.unpack(&stored) else {
                damage.bytes += (HEADER_BYTES + header.stored) as u64;
                continue;
            };
            for entry in decode::entries(&raw) {
                *frames += u64::from(matches!(entry, Some(Entry::Record(_, Record::Frame(_)))));
                match entry {
                    Some(Entry::Record(..)) if *frames > MAX_FRAMES => {}
                    Some(entry) => take(entry),
                    None => damage.unknown_entries += 1,
                }
            }
        }
        *position = (*position).min(self.length);
        Ok(())
    }

    /// From the end of what turned out to be no header, goes to the next byte that may begin one. Returns how far that is
    /// from the false one's start.
    fn skip_to_mark(&mut self) -> io::Result<u64> {
        self.input.seek_relative(1 - HEADER_BYTES as i64)?;
        let buffered = self.input.fill_buf()?;
        let skipped = buffered.iter().position(|&byte| byte == MARK[0]).unwrap_or(buffered.len());
        self.input.consume(skipped);
        Ok(1 + skipped as u64)
    }
}
