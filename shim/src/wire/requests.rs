//! The one way back, from the launcher to the game's processes.
//!
//! The launcher posts all that it wants as one value, and each process looks at it between frames. It lies in mapped
//! memory, so looking costs one load and opens no file. Anything large goes in a file of its own in the run's folder,
//! which a request names.

use std::sync::atomic::{AtomicU8, AtomicU64, Ordering};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::ProgramId;
use super::overlay::Overlay;
use super::parcel::Parcel;

const CAPACITY: usize = 1_024;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Requests {
    /// Frames are to be counted, and not timed.
    pub paused: bool,
    /// The times that matter are known well enough, so fewer frames need be timed.
    pub is_precise: bool,
    /// A few programs to take a picture of, each with a number that changes when another is wanted.
    pub pictures: Vec<(ProgramId, u32)>,
    /// The [`Plan`](super::experiments::Plan) in force.
    pub plan: Option<Parcel>,
    /// `None` while the panel is hidden.
    pub overlay: Option<Overlay>,
}

#[repr(C)]
pub struct Mailbox {
    /// A checksum above a length. A reader that meets a half-written or overwritten message finds that they do not fit.
    seal: AtomicU64,
    bytes: [AtomicU8; CAPACITY],
}

/// What one process has last read.
#[derive(Default)]
pub struct Inbox {
    seal: u64,
    requests: Requests,
}

fn seal_of(message: &[u8]) -> u64 {
    xxh3_64(message) << 16 | message.len() as u64
}

impl Mailbox {
    pub fn post(&self, requests: &Requests) {
        let mut buffer = [0; CAPACITY];
        let message = postcard::to_slice(requests, &mut buffer).expect("requests are small");
        self.bytes.iter().zip(&*message).for_each(|(slot, &byte)| slot.store(byte, Ordering::Relaxed));
        self.seal.store(seal_of(message), Ordering::Release);
    }

    fn read(&self, seal: u64) -> Option<Requests> {
        let bytes = self.bytes.get(..usize::from(seal as u16))?;
        let message: Vec<u8> = bytes.iter().map(|byte| byte.load(Ordering::Relaxed)).collect();
        postcard::from_bytes(&message).ok().filter(|_| seal_of(&message) == seal)
    }
}

impl Inbox {
    /// The latest requests that arrived whole.
    pub fn check(&mut self, mailbox: &Mailbox) -> &Requests {
        let seal = mailbox.seal.load(Ordering::Acquire);
        if seal != self.seal
            && let Some(requests) = mailbox.read(seal)
        {
            *self = Self { seal, requests };
        }
        &self.requests
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn each_post_arrives_and_damage_leaves_the_last_one_in_force(posts: Vec<(bool, u64, u8)>) {
            let mailbox = Mailbox { seal: AtomicU64::new(0), bytes: [const { AtomicU8::new(0) }; _] };
            let mut inbox = Inbox::default();
            for (paused, stray_seal, stray_byte) in posts {
                mailbox.post(&Requests { paused, is_precise: true, ..Requests::default() });
                prop_assert_eq!(inbox.check(&mailbox).paused, paused);
                mailbox.seal.store(stray_seal, Ordering::Relaxed);
                mailbox.bytes[0].store(stray_byte, Ordering::Relaxed);
                prop_assert_eq!(inbox.check(&mailbox).paused, paused);
            }
        }
    }
}
