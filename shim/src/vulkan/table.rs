//! What fips keeps for each of the game's handles, where a look-up takes no lock.
//!
//! Nodes are never freed, only emptied and used again. So a reader can walk past one that is being removed.

use std::cell::UnsafeCell;
use std::ptr;
use std::sync::Mutex;
use std::sync::atomic::{AtomicPtr, AtomicU64, Ordering::*};

use crate::sink::lock;

/// The null handle, which a game may pass but which never has a value.
const EMPTY: u64 = 0;

pub struct Table<T, const BUCKETS: usize> {
    buckets: [AtomicPtr<Node<T>>; BUCKETS],
    writing: Mutex<()>,
}

struct Node<T> {
    handle: AtomicU64,
    next: *mut Self,
    value: UnsafeCell<Option<T>>,
}

impl<T: Send + Sync, const BUCKETS: usize> Table<T, BUCKETS> {
    pub const fn new() -> Self {
        Self { buckets: [const { AtomicPtr::new(ptr::null_mut()) }; _], writing: Mutex::new(()) }
    }

    #[inline(always)]
    fn bucket(&self, handle: u64) -> &AtomicPtr<Node<T>> {
        &self.buckets[(handle.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - BUCKETS.ilog2())) as usize]
    }

    /// A null handle must not find an empty node, which another thread may be filling.
    #[inline(always)]
    fn node_of(&self, handle: u64) -> Option<&Node<T>> {
        if handle == EMPTY { None } else { Self::find(self.bucket(handle), handle) }
    }

    #[inline(always)]
    fn find(bucket: &AtomicPtr<Node<T>>, handle: u64) -> Option<&Node<T>> {
        let mut next = bucket.load(Acquire);
        // SAFETY: a node is whole before it is linked in, and is never freed.
        while let Some(node) = unsafe { next.as_ref() } {
            if node.handle.load(Acquire) == handle {
                return Some(node);
            }
            next = node.next;
        }
        None
    }

    /// # Safety
    /// While the result is in use, nothing changes or removes this handle's value.
    #[inline(always)]
    pub unsafe fn get(&self, handle: u64) -> Option<&T> {
        // SAFETY: as the caller promises.
        unsafe { (*self.node_of(handle)?.value.get()).as_ref() }
    }

    /// # Safety
    /// While the result is in use, nothing else uses this handle.
    #[inline(always)]
    #[expect(clippy::mut_from_ref)]
    pub unsafe fn get_mut(&self, handle: u64) -> Option<&mut T> {
        // SAFETY: as the caller promises.
        unsafe { (*self.node_of(handle)?.value.get()).as_mut() }
    }

    /// Does nothing if the handle has a value.
    pub fn insert(&self, handle: u64, value: T) {
        let (_writing, bucket) = (lock(&self.writing), self.bucket(handle));
        if handle == EMPTY || Self::find(bucket, handle).is_some() {
            return;
        }
        if let Some(node) = Self::find(bucket, EMPTY) {
            // SAFETY: no reader looks into an empty node, and there is one writer.
            unsafe { *node.value.get() = Some(value) };
            return node.handle.store(handle, Release);
        }
        let node = Node { handle: handle.into(), next: bucket.load(Relaxed), value: Some(value).into() };
        bucket.store(Box::into_raw(Box::new(node)), Release);
    }

    /// For a handle that has just been made. Its last owner may have gone without a call that fips saw.
    ///
    /// # Safety
    /// Nothing else uses this handle.
    pub unsafe fn replace(&self, handle: u64, value: T) {
        // SAFETY: as the caller promises.
        drop(unsafe { self.remove(handle) });
        self.insert(handle, value);
    }

    /// # Safety
    /// Nothing else uses this handle.
    pub unsafe fn remove(&self, handle: u64) -> Option<T> {
        let _writing = lock(&self.writing);
        let node = self.node_of(handle)?;
        node.handle.store(EMPTY, Release);
        // SAFETY: as the caller promises.
        unsafe { (*node.value.get()).take() }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_null_handle_finds_nothing_while_an_emptied_node_is_being_filled() {
        let table = Table::<u8, 4>::new();
        let neighbour = (1..).find(|&handle| ptr::eq(table.bucket(handle), table.bucket(EMPTY))).unwrap();
        table.insert(neighbour, 1);
        // SAFETY: there is one thread, which stops where `insert` has written the value but not yet the handle.
        unsafe {
            table.remove(neighbour);
            *Table::<u8, 4>::find(table.bucket(EMPTY), EMPTY).unwrap().value.get() = Some(2);
            assert_eq!((table.get(EMPTY).copied(), table.get_mut(EMPTY).copied()), (None, None));
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn it_holds_what_a_map_does(steps in prop::collection::vec((1..40u64, any::<Option<u8>>()), 0..200)) {
            let (table, mut truth) = (Table::<u8, 4>::new(), HashMap::new());
            for (handle, value) in steps {
                match value {
                    Some(value) => _ = (table.insert(handle, value), truth.entry(handle).or_insert(value)),
                    // SAFETY: there is one thread.
                    None => prop_assert_eq!(unsafe { table.remove(handle) }, truth.remove(&handle)),
                }
                // SAFETY: as above.
                let agrees = (1..40).all(|handle| unsafe { table.get(handle) } == truth.get(&handle));
                prop_assert!(agrees);
            }
        }
    }
}
