//! The file's header, and the frame around each chunk.

use miniz_oxide::deflate::compress_to_vec;
use miniz_oxide::inflate::decompress_to_vec_with_limit;
use xxhash_rust::xxh3::xxh3_64;

pub const FILE_MAGIC: &[u8; 12] = b"fips capture";
/// A reader finds its way back to one of these after damage.
pub const MARK: [u8; 4] = [0xf1, b'p', 0xc4, b'k'];
/// The mark, the stored and the raw length, a checksum of the stored bytes, and one of the header itself.
pub const HEADER_BYTES: usize = 24;
pub const MAX_RAW_BYTES: usize = 32 << 20;
/// A chunk that compresses better is padded, so that a reader's time and memory are bounded by the file's size.
const MAX_RATIO: usize = 64;
/// Higher levels take twice as long, and save a twentieth.
const LEVEL: u8 = 3;

pub struct Header {
    pub stored: usize,
    raw: usize,
    checksum: u64,
}

pub fn pack(raw: &[u8]) -> Vec<u8> {
    let mut stored = compress_to_vec(raw, LEVEL);
    stored.resize(stored.len().max(raw.len().div_ceil(MAX_RATIO)), 0);
    let mut chunk = MARK.to_vec();
    chunk.extend([stored.len(), raw.len()].into_iter().flat_map(|length| (length as u32).to_le_bytes()));
    chunk.extend(xxh3_64(&stored).to_le_bytes());
    chunk.extend((xxh3_64(&chunk) as u32).to_le_bytes());
    chunk.append(&mut stored);
    chunk
}

impl Header {
    pub fn parse(bytes: &[u8; HEADER_BYTES]) -> Option<Self> {
        let word = |index: usize| u32::from_le_bytes(bytes.as_chunks().0[index]);
        let (stored, raw) = (word(1) as usize, word(2) as usize);
        let is_sound = bytes.starts_with(&MARK)
            && word(5) == xxh3_64(&bytes[..HEADER_BYTES - 4]) as u32
            && raw <= MAX_RAW_BYTES.min(stored.saturating_mul(MAX_RATIO))
            && stored <= 2 * MAX_RAW_BYTES;
        is_sound.then(|| Self { stored, raw, checksum: u64::from(word(3)) | u64::from(word(4)) << 32 })
    }

    pub fn unpack(&self, stored: &[u8]) -> Option<Vec<u8>> {
        (xxh3_64(stored) == self.checksum).then(|| decompress_to_vec_with_limit(stored, self.raw).ok())?
    }
}
