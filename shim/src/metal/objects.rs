//! Metal's objects as the game passes them, and the tables in which fips keeps what it knows of each.

use std::collections::BTreeMap;
use std::ffi::CStr;
use std::sync::Mutex;

use objc2::rc::autoreleasepool;
use objc2::runtime::AnyObject;
use objc2_foundation::NSString;

use crate::sink::{contain, lock};

/// An object as the game passed it, which may be nil whatever the headers say.
pub type Id = *mut AnyObject;

/// Runs the shim's own work. The game's threads may have no autorelease pool.
pub fn own<T>(work: impl FnOnce() -> T) -> Option<T> {
    contain(|| autoreleasepool(|_| work()))
}

/// # Safety
/// `object` must be nil or a live object of type `T`, and stay alive for `'a`.
pub unsafe fn typed<'a, T>(object: Id) -> Option<&'a T> {
    // SAFETY: the caller's promise.
    unsafe { object.cast::<T>().as_ref() }
}

pub fn address<T>(object: &T) -> Id {
    std::ptr::from_ref(object).cast_mut().cast()
}

pub fn text(string: &NSString) -> String {
    // A string with half a surrogate pair has no UTF-8 form.
    let Some(start) = std::ptr::NonNull::new(string.UTF8String().cast_mut()) else { return String::new() };
    // SAFETY: Foundation ends the bytes with a zero, and keeps them until the autorelease pool drains.
    unsafe { CStr::from_ptr(start.as_ptr()) }.to_string_lossy().into_owned()
}

/// What the shim knows of live objects. Addresses are reused, so each user also hooks `dealloc`.
///
/// Values are dropped, and Metal is called, only outside the lock: either can end in a `dealloc` hook.
pub struct Table<T>(Mutex<BTreeMap<usize, T>>);

impl<T> Table<T> {
    pub const fn new() -> Self {
        Self(Mutex::new(BTreeMap::new()))
    }

    pub fn insert(&self, object: Id, value: T) -> Option<T> {
        lock(&self.0).insert(object.addr(), value)
    }

    pub fn remove(&self, object: Id) -> Option<T> {
        lock(&self.0).remove(&object.addr())
    }

    pub fn get(&self, object: Id) -> Option<T>
    where
        T: Clone,
    {
        lock(&self.0).get(&object.addr()).cloned()
    }
}
