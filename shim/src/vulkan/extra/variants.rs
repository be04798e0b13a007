//! Pipelines and shader objects of fips's own. A thread builds them, so that no frame waits for the compiler.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread::JoinHandle;

use super::script::Binding;
use super::tasks::{Failure, Task, Version, spirv};
use crate::sink::{PerProcess, at_exit, contain, lock};
use crate::vulkan::kept::owned::{Maker, Owned};
use crate::vulkan::kept::recipes::{Changes, Recipe};
use crate::wire::Stage;
use crate::wire::experiments::Refusal;

/// A driver's compiler may recurse deeply.
const STACK_BYTES: usize = 8 << 20;

pub struct Variant {
    recipes: Vec<Arc<Recipe>>,
    built: OnceLock<Result<Vec<Owned>, &'static str>>,
    is_used: AtomicBool,
}

impl Variant {
    /// Returns whether this is its first use, in which a driver may finish compiling it.
    pub fn note_use(&self) -> bool {
        !self.is_used.swap(true, Relaxed)
    }

    /// A pipeline, or an object for each of the game's.
    pub fn objects(&self) -> &[Owned] {
        self.built.get().and_then(|built| built.as_deref().ok()).unwrap_or_default()
    }
}

struct Order {
    variant: Arc<Variant>,
    shaders: Vec<(Stage, Vec<u32>)>,
    has_empty_scissors: bool,
}

#[derive(Default)]
pub struct Variants {
    /// By the hash of their shaders, if they have other ones, and by the addresses of their recipes.
    all: HashMap<(Option<u64>, Vec<usize>), Arc<Variant>>,
    waiting: Vec<Order>,
    builder: Option<JoinHandle<()>>,
}

/// Held while the driver compiles. It says whether the process is ending, when the driver's own state is torn down.
fn is_ending() -> &'static Mutex<bool> {
    static IS_ENDING: PerProcess<Mutex<bool>> = PerProcess::new();
    IS_ENDING.get_or_init(|| {
        at_exit(|| *lock(is_ending()) = true);
        Mutex::default()
    })
}

impl Variants {
    /// What to bind for an extra call. `None` if that is what the game has bound.
    pub fn get(&mut self, binding: &Binding, task: &Task, version: Version) -> Result<Option<Arc<Variant>>, Failure> {
        let recipes = binding
            .recipes
            .as_ref()
            .ok_or("its pipeline was made from binaries, or with an extension that fips cannot copy")?;
        check(recipes, task, version)?;
        let hash = match version {
            Version::Shaders(_, hash) => Some(hash),
            Version::NoPixels if recipes.iter().any(|recipe| recipe.has_fixed_scissors()) => None,
            Version::NoPixels | Version::Own => return Ok(None),
        };
        let key = (hash, recipes.iter().map(|recipe| Arc::as_ptr(recipe).addr()).collect());
        let variant = self.all.entry(key).or_insert_with(|| {
            let variant = Arc::new(Variant { recipes: recipes.clone(), built: OnceLock::new(), is_used: false.into() });
            let shaders =
                if let Version::Shaders(shaders, _) = version { Vec::from_iter(spirv(shaders)) } else { Vec::new() };
            let shaders = shaders.into_iter().map(|(stage, words)| (stage, words.to_vec())).collect();
            self.waiting.push(Order { variant: variant.clone(), shaders, has_empty_scissors: hash.is_none() });
            variant
        });
        match variant.built.get() {
            Some(Ok(_)) => Ok(Some(variant.clone())),
            Some(Err(cause)) => Err(Failure::Refused(Refusal::Unbuilt((*cause).to_owned()))),
            None => Err(Failure::Building),
        }
    }

    /// Starts on those that have been asked for, unless others are still being built.
    pub fn build(&mut self, maker: &Arc<Maker>) {
        if self.waiting.is_empty() || self.builder.as_ref().is_some_and(|builder| !builder.is_finished()) {
            return;
        }
        self.join();
        let (orders, maker, is_ending) = (std::mem::take(&mut self.waiting), maker.clone(), is_ending());
        let variants = Vec::from_iter(orders.iter().map(|order| order.variant.clone()));
        let build = move |Order { variant, shaders, has_empty_scissors }| {
            let (shaders, is_ending) =
                (Vec::from_iter(shaders.iter().map(|(stage, words)| (*stage, &**words))), lock(is_ending));
            // One that only this order holds is no longer wanted.
            if !*is_ending && !maker.is_gone.load(Relaxed) && Arc::strong_count(&variant) > 1 {
                _ = variant.built.set(Recipe::build(
                    &variant.recipes,
                    &maker,
                    Changes { shaders: &shaders, has_empty_scissors },
                ));
            }
        };
        self.builder = spawn(move || _ = contain(|| orders.into_iter().for_each(build)));
        if self.builder.is_none() {
            variants.iter().for_each(|variant| _ = variant.built.set(Err("the game's process cannot start a thread")));
        }
    }

    /// Drops those with other shaders than these, and those of pipelines that are gone.
    pub fn retain(&mut self, hashes: &HashSet<u64>) {
        self.all.retain(|(hash, _), variant| {
            hash.is_none_or(|hash| hashes.contains(&hash))
                && !variant.recipes.iter().any(|recipe| recipe.is_destroyed.load(Relaxed))
        });
    }

    fn join(&mut self) {
        self.builder.take().map(JoinHandle::join);
    }

    pub fn clear(&mut self) {
        (self.all, self.waiting) = Default::default();
        self.join();
    }
}

/// Whether a call with this version is sure to write only to its attachments, and to read none of them.
fn check(recipes: &[Arc<Recipe>], task: &Task, version: Version) -> Result<(), &'static str> {
    const STORES: &str = "it may store to images or buffers";
    let new = if let Version::Shaders(shaders, _) = version {
        Vec::from_iter(spirv(shaders).map(|each| each.0))
    } else {
        Vec::new()
    };
    let has_pixels = !matches!(version, Version::NoPixels);
    if matches!(version, Version::Shaders(shaders, _) if shaders.len() != new.len()) {
        return Err("a variant for Vulkan must be SPIR-V");
    } else if task.stores == Some(true) && has_pixels {
        return Err(STORES);
    }
    for (stage, code) in recipes.iter().flat_map(|recipe| recipe.shaders()) {
        let effects = code.map(|code| code.effects());
        if effects.is_some_and(|effects| effects.reads_attachments) {
            return Err("it reads input attachments, for which fips cannot give it copies");
        }
        let runs = !new.contains(&stage) && (has_pixels || stage != Stage::Fragment);
        if runs && effects.map(|effects| effects.stores).or(task.stores) != Some(false) {
            return Err(STORES);
        }
    }
    Ok(())
}

/// The thread takes none of the game's signals.
fn spawn(work: impl FnOnce() + Send + 'static) -> Option<JoinHandle<()>> {
    // SAFETY: all zeroes is a valid set, and this thread gets its own mask back.
    unsafe {
        let (mut all, mut own) = (std::mem::zeroed(), std::mem::zeroed());
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut own);
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(work);
        libc::pthread_sigmask(libc::SIG_SETMASK, &own, std::ptr::null_mut());
        thread.ok()
    }
}
