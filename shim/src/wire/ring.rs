//! A queue of messages in a shared file, from one process to the launcher.
//!
//! The writer never waits: a message that does not fit is dropped and counted. What was written outlives the writer.
//! The reader trusts nothing in the file, because a game can write anywhere in its own memory.

use std::fs::{self, File, TryLockError};
use std::io;
use std::os::unix::fs::{FileExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use memmap2::MmapRaw;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{InFlight, Nanos, ProgramKey};

const HEADER_BYTES: usize = 4096;
/// A message starts with its length and its checksum.
const PREFIX_BYTES: usize = 8;

/// Positions count every byte ever written, and wrap only when used as offsets.
#[repr(C)]
struct Header {
    written: AtomicU64,
    dropped: AtomicU64,
    /// An [`InFlight`]: 0, 1, or 2 more than a program's key.
    in_flight: AtomicU64,
    /// The id of the process that has claimed a [`Spare`].
    claimant: AtomicU64,
    /// A [`LastFrame`].
    last_frame: [AtomicU64; 4],
    /// Keeps the reader's word off the writer's cache line.
    _padding: [AtomicU64; 8],
    read: AtomicU64,
}

struct Mapping(MmapRaw);

impl Mapping {
    fn new(file: &File) -> io::Result<Self> {
        let map = MmapRaw::map_raw(file)?;
        if map.len() <= HEADER_BYTES + PREFIX_BYTES { Err(io::ErrorKind::InvalidData.into()) } else { Ok(Self(map)) }
    }

    fn header(&self) -> &Header {
        // SAFETY: the mapping is page-aligned and longer than a header, and atomics are valid with any contents.
        unsafe { &*self.0.as_ptr().cast() }
    }

    fn capacity(&self) -> u64 {
        (self.0.len() - HEADER_BYTES) as u64
    }

    /// The two runs of memory that hold `length` bytes from `position` on. The second is empty unless they wrap.
    fn runs(&self, position: u64, length: usize) -> [(*mut u8, usize); 2] {
        assert!(length as u64 <= self.capacity());
        let data = self.0.as_mut_ptr().wrapping_add(HEADER_BYTES);
        let offset = (position % self.capacity()) as usize;
        let first = length.min(self.capacity() as usize - offset);
        [(data.wrapping_add(offset), first), (data, length - first)]
    }

    fn store(&self, position: u64, mut bytes: &[u8]) {
        for (run, length) in self.runs(position, bytes.len()) {
            // SAFETY: `runs` stays inside the mapping, and its lengths add up to that of `bytes`.
            unsafe { run.copy_from_nonoverlapping(bytes.as_ptr(), length) };
            bytes = &bytes[length..];
        }
    }

    fn load(&self, position: u64, mut bytes: &mut [u8]) {
        for (run, length) in self.runs(position, bytes.len()) {
            // SAFETY: as in `store`. Only this private copy is then examined, so later writes cannot change it.
            unsafe { run.copy_to_nonoverlapping(bytes.as_mut_ptr(), length) };
            bytes = &mut bytes[length..];
        }
    }
}

/// Seeding with the position makes a message from an earlier lap fail.
fn checksum(message: &[u8], position: u64) -> u32 {
    xxh3_64_with_seed(message, position) as u32
}

/// Says what the writer's process is waiting for, from any thread.
pub struct Beacon(Arc<Mapping>);

impl Beacon {
    #[inline]
    pub fn set(&self, in_flight: InFlight) {
        let word = match in_flight {
            InFlight::Nothing => 0,
            InFlight::Unknown => 1,
            InFlight::Program(key) => u64::from(key.0) + 2,
        };
        self.0.header().in_flight.store(word, Ordering::Relaxed);
    }

    pub fn set_last_frame(&self, LastFrame { thread, end, length, resume }: LastFrame) {
        let words = self.0.header().last_frame.iter().zip([thread.into(), end.0, length.0, resume]);
        words.for_each(|(word, value)| word.store(value, Ordering::Relaxed));
    }
}

/// What the launcher's sampler needs to know at once. It may see parts of two.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct LastFrame {
    /// The thread that ended it, by the id that it has in its own container.
    pub thread: u32,
    pub end: Nanos,
    pub length: Nanos,
    /// The address of the shim's code for a transfer that a sample has cut short, or 0.
    pub resume: u64,
}

/// Reads a ring's [`LastFrame`], from any thread.
pub struct Watch(File);

impl Watch {
    pub fn last_frame(&self) -> Option<LastFrame> {
        let mut words = [[0; 8]; 4];
        self.0.read_exact_at(words.as_flattened_mut(), std::mem::offset_of!(Header, last_frame) as u64).ok()?;
        let [thread, end, length, resume] = words.map(u64::from_ne_bytes);
        Some(LastFrame { thread: thread as u32, end: Nanos(end), length: Nanos(length), resume })
    }
}

/// Another process's ring, mapped in case this one will need it.
pub struct Spare(Arc<Mapping>);

impl Spare {
    pub fn open(path: &Path) -> io::Result<Self> {
        Ok(Self(Arc::new(Mapping::new(&File::options().read(true).write(true).open(path)?)?)))
    }

    /// Only the first to ask gets it. Its maker holds the lock.
    pub fn claim(&self) -> Option<Writer> {
        let pid = std::process::id().into();
        self.0.header().claimant.compare_exchange(0, pid, Ordering::AcqRel, Ordering::Acquire).ok()?;
        Some(Writer { mapping: self.0.clone(), _file: None, written: 0, dropped: 0 })
    }
}

pub struct Writer {
    mapping: Arc<Mapping>,
    /// Holds the lock, where the mapping does not.
    _file: Option<File>,
    written: u64,
    dropped: u64,
}

impl Writer {
    /// On Linux it keeps no descriptor, since games close those they do not know.
    pub fn create(path: &Path, capacity: usize) -> io::Result<Self> {
        Self::create_with(path, capacity, cfg!(target_os = "macos"))
    }

    fn create_with(path: &Path, capacity: usize, keeps_file: bool) -> io::Result<Self> {
        let draft = path.with_extension("new");
        let file = File::options().read(true).write(true).create_new(true).mode(0o600).open(&draft)?;
        // The game's umask must not shut the launcher out.
        let _ = file.set_permissions(fs::Permissions::from_mode(0o600));
        let mapping = reserve(&file, HEADER_BYTES + capacity)
            // The lock lasts until this process ends, which is how the reader learns of that.
            .and_then(|()| file.lock())
            .and_then(|()| Mapping::new(&file))
            .and_then(|mapping| fs::rename(&draft, path).map(|()| mapping))
            .inspect_err(|_| drop(fs::remove_file(&draft)))?;
        // A forked child would otherwise keep the lock alive.
        #[cfg(target_os = "linux")]
        let _ = mapping.0.advise(memmap2::Advice::DontFork);
        Ok(Self { mapping: Arc::new(mapping), _file: keeps_file.then_some(file), written: 0, dropped: 0 })
    }

    /// The process that has claimed it as a [`Spare`].
    pub fn claimant(&self) -> Option<u32> {
        Some(self.mapping.header().claimant.load(Ordering::Acquire) as u32).filter(|&pid| pid != 0)
    }

    pub fn beacon(&self) -> Beacon {
        Beacon(self.mapping.clone())
    }

    /// How many times it has been filled, in all.
    pub fn laps(&self) -> f64 {
        self.written as f64 / self.mapping.capacity() as f64
    }

    /// The part of the ring that is free, from 0 to 1.
    pub fn free_share(&self) -> f64 {
        let unread = self.written.wrapping_sub(self.mapping.header().read.load(Ordering::Acquire));
        self.mapping.capacity().saturating_sub(unread) as f64 / self.mapping.capacity() as f64
    }

    /// The part that would be free after a message of this length.
    pub fn would_leave(&self, bytes: usize) -> f64 {
        self.free_share() - (PREFIX_BYTES + bytes) as f64 / self.mapping.capacity() as f64
    }

    pub fn has_room(&self, bytes: usize) -> bool {
        self.free_share() * self.mapping.capacity() as f64 > (PREFIX_BYTES + bytes) as f64
    }

    /// Appends `message` if that leaves `keep_free` of the ring for messages that matter more.
    pub fn push(&mut self, message: &[u8], keep_free: f64) -> bool {
        let size = (PREFIX_BYTES + message.len()) as u64;
        if self.would_leave(message.len()) < keep_free {
            self.dropped += 1;
            self.mapping.header().dropped.store(self.dropped, Ordering::Relaxed);
            // Repairs the word if the game overwrote it, so that the reader can find its way back.
            self.mapping.header().written.store(self.written, Ordering::Release);
            return false;
        }
        let prefix = u64::from(checksum(message, self.written)) << 32 | message.len() as u64;
        self.mapping.store(self.written, &prefix.to_le_bytes());
        self.mapping.store(self.written + PREFIX_BYTES as u64, message);
        self.written += size;
        self.mapping.header().written.store(self.written, Ordering::Release);
        true
    }
}

/// Writing past the process's limit would raise SIGXFSZ.
pub(super) fn check_file_size(bytes: usize) -> io::Result<()> {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: `limit` is a valid place for the result.
    unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit) };
    if limit.rlim_cur < bytes as libc::rlim_t { Err(io::Error::from_raw_os_error(libc::EFBIG)) } else { Ok(()) }
}

/// Takes the file's blocks now: on a full disk, a write to a hole in a mapping would kill the game with SIGBUS.
fn reserve(mut file: &File, bytes: usize) -> io::Result<()> {
    check_file_size(bytes)?;
    #[cfg(target_os = "linux")]
    // SAFETY: the descriptor is open.
    if unsafe { libc::fallocate(std::os::fd::AsRawFd::as_raw_fd(file), 0, 0, bytes as libc::off_t) } == 0 {
        return Ok(());
    }
    io::copy(&mut io::Read::take(io::repeat(0), bytes as u64), &mut file).map(drop)
}

pub struct Reader {
    file: File,
    mapping: Mapping,
    read: u64,
    /// The end of the last sound message. Damage can move `read` back before it.
    delivered: u64,
    message: Vec<u8>,
}

/// The ring's contents were overwritten. Reading goes on from the writer's next message.
#[derive(Debug, PartialEq)]
pub struct Damaged;

impl Reader {
    pub fn open(path: &Path) -> io::Result<Self> {
        let file = File::options().read(true).write(true).open(path)?;
        Ok(Self { mapping: Mapping::new(&file)?, file, read: 0, delivered: 0, message: Vec::new() })
    }

    /// Hands over each message that was written before this call.
    pub fn drain(&mut self, mut take: impl FnMut(&[u8])) -> Result<(), Damaged> {
        if !self.is_whole() {
            return Err(Damaged);
        }
        let written = self.mapping.header().written.load(Ordering::Acquire);
        // The writer repairs its own words, so this may be all that still shows a stray write.
        let was_overwritten = self.mapping.header().read.load(Ordering::Relaxed) != self.read;
        let mut result = Ok(());
        while self.read != written && result.is_ok() {
            result = self.next_message(written);
            let size = (PREFIX_BYTES + self.message.len()) as u64;
            self.read = if result.is_ok() { self.read.wrapping_add(size) } else { written };
            if result.is_ok() && self.read > self.delivered {
                self.delivered = self.read;
                take(&self.message);
            }
            self.mapping.header().read.store(self.read, Ordering::Release);
        }
        // Repairs the word if the game overwrote it, which would leave the ring looking full for good.
        self.mapping.header().read.store(self.read, Ordering::Release);
        if was_overwritten { Err(Damaged) } else { result }
    }

    fn next_message(&mut self, written: u64) -> Result<(), Damaged> {
        let unread = written.wrapping_sub(self.read);
        let mut prefix = [0; PREFIX_BYTES];
        self.mapping.load(self.read, &mut prefix);
        let prefix = u64::from_le_bytes(prefix);
        let length = prefix & 0xffff_ffff;
        if unread > self.mapping.capacity() || PREFIX_BYTES as u64 + length > unread {
            return Err(Damaged);
        }
        self.message.resize(length as usize, 0);
        self.mapping.load(self.read.wrapping_add(PREFIX_BYTES as u64), &mut self.message);
        if checksum(&self.message, self.read) == (prefix >> 32) as u32 { Ok(()) } else { Err(Damaged) }
    }

    /// Touching the mapping of a file that has been cut short raises SIGBUS.
    fn is_whole(&self) -> bool {
        self.file.metadata().is_ok_and(|metadata| metadata.len() >= self.mapping.0.len() as u64)
    }

    /// How many messages did not fit.
    pub fn dropped(&self) -> u64 {
        if self.is_whole() { self.mapping.header().dropped.load(Ordering::Relaxed) } else { 0 }
    }

    pub fn in_flight(&self) -> InFlight {
        match if self.is_whole() { self.mapping.header().in_flight.load(Ordering::Relaxed) } else { 0 } {
            0 => InFlight::Nothing,
            1 => InFlight::Unknown,
            word => InFlight::Program(ProgramKey((word - 2) as u32)),
        }
    }

    pub fn watch(&self) -> io::Result<Watch> {
        self.file.try_clone().map(Watch)
    }

    /// Unlike a process id, this holds across `exec` and inside containers.
    pub fn writer_is_alive(&self) -> bool {
        matches!(self.file.try_lock(), Err(TryLockError::WouldBlock))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::VecDeque;

    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    const CAPACITY: usize = 512;

    fn ring() -> (tempfile::TempDir, Writer, Reader) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.ring");
        let writer = Writer::create(&path, CAPACITY).unwrap();
        (folder, writer, Reader::open(&path).unwrap())
    }

    fn drain(reader: &mut Reader) -> Vec<Vec<u8>> {
        let mut messages = Vec::new();
        let _ = reader.drain(|message| messages.push(message.to_vec()));
        messages
    }

    #[test]
    fn messages_outlive_their_writer() {
        let (_folder, mut writer, mut reader) = ring();
        writer.push(b"last words", 0.0);
        assert!(reader.writer_is_alive());
        drop(writer);
        assert!(!reader.writer_is_alive());
        assert_eq!(drain(&mut reader), [b"last words"]);
    }

    #[test]
    fn a_writer_that_keeps_its_file_as_on_macos_gives_up_the_lock_with_it() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.ring");
        let (writer, reader) = (Writer::create_with(&path, CAPACITY, true).unwrap(), Reader::open(&path).unwrap());
        assert!(reader.writer_is_alive());
        drop(writer);
        assert!(!reader.writer_is_alive());
    }

    #[test]
    fn a_spare_goes_to_one_claimant_and_lives_as_long_as_its_maker_holds_it() {
        let (folder, maker, mut reader) = ring();
        let spare = Spare::open(&folder.path().join("a.ring")).unwrap();
        assert_eq!(maker.claimant(), None);
        spare.claim().unwrap().push(b"borrowed", 0.0);
        assert!(spare.claim().is_none() && reader.writer_is_alive());
        assert_eq!(maker.claimant(), Some(std::process::id()));
        drop(maker);
        assert!(!reader.writer_is_alive());
        assert_eq!(drain(&mut reader), [b"borrowed"]);
    }

    #[test]
    fn room_is_kept_for_messages_that_matter_more() {
        let (_folder, mut writer, _reader) = ring();
        while writer.push(&[0; 24], 0.5) {}
        assert!(writer.push(&[0; 200], 0.0));
    }

    #[test]
    fn a_zeroed_header_delivers_no_message_twice() {
        let (_folder, mut writer, mut reader) = ring();
        writer.push(b"first", 0.0);
        drain(&mut reader);
        reader.file.write_all_at(&[0; HEADER_BYTES], 0).unwrap();
        assert_eq!(reader.drain(|_| ()), Err(Damaged));
        writer.push(b"second", 0.0);
        assert_eq!(drain(&mut reader), [b"second"]);
    }

    #[test]
    fn a_scribble_is_noticed_even_if_the_writer_comes_first() {
        let (_folder, mut writer, mut reader) = ring();
        reader.file.write_all_at(&[0x55; HEADER_BYTES], 0).unwrap();
        assert!(!writer.push(b"lost", 0.0));
        assert_eq!([reader.drain(|_| ()), reader.drain(|_| ())], [Err(Damaged), Ok(())]);
    }

    #[test]
    fn a_ring_cut_short_is_damaged_rather_than_fatal() {
        let (_folder, _writer, mut reader) = ring();
        reader.file.set_len(0).unwrap();
        assert_eq!(reader.drain(|_| ()), Err(Damaged));
        assert_eq!(reader.dropped(), 0);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn each_message_arrives_in_order_or_is_counted(steps in vec((vec(any::<u8>(), 0..600), any::<bool>()), 0..60)) {
            let (_folder, mut writer, mut reader) = ring();
            let (mut expected, mut dropped) = (VecDeque::new(), 0);
            for (message, read_now) in steps {
                let unread: usize = expected.iter().map(|m: &Vec<u8>| m.len() + PREFIX_BYTES).sum();
                let fits = unread + PREFIX_BYTES + message.len() <= CAPACITY;
                prop_assert_eq!(writer.push(&message, 0.0), fits);
                if fits { expected.push_back(message) } else { dropped += 1 }
                if read_now {
                    prop_assert_eq!(drain(&mut reader), Vec::from(std::mem::take(&mut expected)));
                }
            }
            prop_assert_eq!(reader.dropped(), dropped);
        }

        #[test]
        fn scribbles_never_forge_a_message_and_the_ring_recovers(
            scribbles in vec((prop_oneof![0..140u64, 4096..4096 + 500u64], vec(any::<u8>(), 1..12)), 1..6),
        ) {
            let (_folder, mut writer, mut reader) = ring();
            let sent: Vec<Vec<u8>> = (1..9).map(|n| vec![n; 30]).collect();
            sent.iter().for_each(|message| assert!(writer.push(message, 0.0)));
            for (offset, bytes) in scribbles {
                reader.file.write_all_at(&bytes, offset).unwrap();
            }
            let mut received = drain(&mut reader);
            prop_assert!(sent.starts_with(&received));
            for _ in 0..3 {
                writer.push(b"again", 0.0);
                received = drain(&mut reader);
            }
            prop_assert_eq!(received, [b"again"]);
        }
    }
}
