//! An open encoder: cuts its calls into segments, and samples between them where the GPU can.

use std::cell::Cell;
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use objc2::msg_send;
use objc2::runtime::ProtocolObject;
use objc2_metal::MTLCommandEncoder;

use super::device::Points;
use super::objects::{Id, Table, own, text, typed};
use super::pipeline;
use super::recording::{Buffer, Sampling, group_name};
use super::swizzle::Hooks;
use crate::core::program::Program;
use crate::core::scopes::{PassTarget, ScopeStack};
use crate::core::submit::pass::Segment;
use crate::sink::{Sink, contain, lock};
use crate::wire::{Builtin, ScopeKey};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Render,
    ParallelRender,
    Compute,
    Blit,
    ResourceState,
    AccelerationStructure,
}

impl Kind {
    pub fn is_sampled_inside(self, points: Points) -> bool {
        match self {
            Self::Render | Self::ParallelRender => points.draw,
            Self::Compute => points.dispatch,
            Self::Blit => points.blit,
            Self::ResourceState | Self::AccelerationStructure => false,
        }
    }
}

/// What a render pass draws into.
#[derive(Clone, Copy, Default)]
pub struct RenderTarget {
    pub shape: Option<PassTarget>,
    pub clears: bool,
    /// Where a drawable's texture would be.
    pub textures: [Option<usize>; 2],
}

struct Encoder {
    raw: Id,
    kind: Kind,
    buffer: Arc<Buffer>,
    sampling: Sampling,
    /// It is the child of a parallel encoder, whose samples time it.
    is_shared: bool,
    target: RenderTarget,
    pipeline: Program,
    segments: Vec<Segment>,
    /// Whether the next call may join the last segment, if it has the same program.
    can_extend: bool,
    /// The scope that was open around it, and that scope with its label, which games set after making it.
    outer: ScopeKey,
    labelled: Option<ScopeKey>,
    groups: ScopeStack,
}

/// Owns an [`Encoder`], which is changed through copies of the pointer.
#[derive(Clone, Copy)]
struct Open(NonNull<Encoder>);

// SAFETY: Metal lets only one thread at a time use an encoder, so only that thread follows the pointer.
unsafe impl Send for Open {}

static ENCODERS: Table<Open> = Table::new();
/// How many encoders have been closed. A thread's memory of one holds only while this stays the same.
static CLOSED: AtomicU64 = AtomicU64::new(0);

thread_local! {
    static LAST_USED: Cell<(Id, u64, Option<Open>)> = const { Cell::new((std::ptr::null_mut(), 0, None)) };
}

#[inline]
fn with<T>(raw: Id, change: impl FnOnce(&mut Encoder) -> T) -> Option<T> {
    let (closed, last) = (CLOSED.load(Relaxed), LAST_USED.get());
    let open = if (last.0, last.1) == (raw, closed) { last.2 } else { look_up(raw, closed) };
    // SAFETY: it is still in the table, and the game is using it on this thread alone.
    open.map(|mut open| change(unsafe { open.0.as_mut() }))
}

#[cold]
fn look_up(raw: Id, closed: u64) -> Option<Open> {
    ENCODERS.get(raw).inspect(|&open| LAST_USED.set((raw, closed, Some(open))))
}

fn close(open: Open) -> Box<Encoder> {
    CLOSED.fetch_add(1, Relaxed);
    // SAFETY: `Encoder::open` leaked this box into the table, from which the caller has taken it.
    unsafe { Box::from_raw(open.0.as_ptr()) }
}

pub fn begin(raw: Id, kind: Kind, hooks: &Hooks, buffer: Arc<Buffer>, sampling: Sampling, target: RenderTarget) {
    let mut recording = lock(&buffer.recording);
    recording.targets.extend(target.textures.into_iter().flatten());
    let outer = recording.groups.innermost().unwrap_or(ScopeKey::ROOT);
    drop(recording);
    Encoder { target, ..Encoder::new(raw, kind, buffer, sampling, outer) }.open(hooks);
}

pub fn begin_child(parent: Id, raw: Id, hooks: &Hooks) {
    /// Threads may ask one parallel encoder for children at the same time.
    static PARENTS: std::sync::Mutex<()> = std::sync::Mutex::new(());
    let child_of = |parent: &mut Encoder| {
        let device = parent.buffer.queue.device;
        let (sampling, is_shared) = match (&parent.sampling, &device.timestamps) {
            (Sampling::Edges(_), Some(pool)) => (Sampling::edges(pool, &device.counters), false),
            _ => (Sampling::Unsupported, true),
        };
        let outer = parent.marked_scope();
        let target = RenderTarget { clears: false, ..parent.target };
        Encoder { is_shared, target, ..Encoder::new(raw, Kind::Render, parent.buffer.clone(), sampling, outer) }
    };
    own(|| {
        let _parents = lock(&PARENTS);
        with(parent, child_of).map(|child| child.open(hooks))
    });
}

pub fn bind(raw: Id, state: Id, kind: crate::wire::Kind) {
    contain(|| with(raw, |encoder| encoder.pipeline = pipeline::program(state, kind, encoder.sink())));
}

/// Counts a call of `operation`, or else of the bound pipeline.
#[inline]
pub fn call(raw: Id, name: &'static str, operation: Option<Builtin>) {
    contain(|| {
        with(raw, |encoder| {
            let program = operation.map_or(encoder.pipeline, Program::from);
            match encoder.segments.last_mut() {
                Some(segment) if encoder.can_extend && segment.program.key == program.key => segment.calls += 1,
                _ => objc2::rc::autoreleasepool(|_| encoder.begin_segment(program, name)),
            }
        })
    });
}

pub fn push_group(raw: Id, name: Id) {
    own(|| {
        with(raw, |encoder| {
            let outer = encoder.labelled_scope();
            encoder.groups.push(encoder.sink(), outer, &group_name(name));
            encoder.can_extend = false;
        })
    });
}

pub fn pop_group(raw: Id) {
    contain(|| {
        with(raw, |encoder| {
            encoder.groups.pop();
            encoder.can_extend = false;
        })
    });
}

pub fn end(raw: Id) {
    own(|| ENCODERS.remove(raw).map(|open| close(open).end()));
}

/// The game has dropped an encoder, perhaps without ending it.
pub fn forget(raw: Id) {
    contain(|| ENCODERS.remove(raw).map(close));
}

impl Encoder {
    fn new(raw: Id, kind: Kind, buffer: Arc<Buffer>, sampling: Sampling, outer: ScopeKey) -> Self {
        Self {
            raw,
            kind,
            buffer,
            sampling,
            is_shared: false,
            target: RenderTarget::default(),
            pipeline: Builtin::Unattributed.into(),
            segments: Vec::new(),
            can_extend: false,
            outer,
            labelled: None,
            groups: ScopeStack::default(),
        }
    }

    fn open(self, hooks: &Hooks) {
        if hooks.cover(self.raw) {
            ENCODERS.insert(self.raw, Open(NonNull::from(Box::leak(Box::new(self))))).map(close);
        }
    }

    fn sink(&self) -> &'static Sink {
        self.buffer.timeline.sink
    }

    fn labelled_scope(&mut self) -> ScopeKey {
        let (raw, outer, sink) = (self.raw, self.outer, self.sink());
        *self.labelled.get_or_insert_with(|| {
            // SAFETY: `raw` is an encoder, and the receiver of the call in progress.
            let label = unsafe { typed::<ProtocolObject<dyn MTLCommandEncoder>>(raw) }.and_then(|raw| raw.label());
            let label = label.as_deref().map(text).filter(|label| !label.is_empty());
            label.map_or(outer, |label| sink.scope(outer, &label, false))
        })
    }

    fn marked_scope(&mut self) -> ScopeKey {
        self.groups.innermost().unwrap_or_else(|| self.labelled_scope())
    }

    /// Work that the game has not named is named after its render target.
    fn scope(&mut self) -> ScopeKey {
        match (self.marked_scope(), self.target.shape, self.segments.last()) {
            (ScopeKey::ROOT, Some(_), Some(segment)) if self.can_extend => segment.scope,
            (ScopeKey::ROOT, Some(target), _) => target.scope(self.sink()),
            (scope, ..) => scope,
        }
    }

    #[inline(never)]
    fn begin_segment(&mut self, program: Program, name: &'static str) {
        let segment = Segment { program, scope: self.scope(), calls: 1, call: self.sink().call(name) };
        self.sample_edge();
        self.segments.push(segment);
        self.can_extend = !self.buffer.queue.device.wanted.per_draw;
    }

    fn sample_edge(&mut self) {
        let Sampling::Edges(leases) = &mut self.sampling else { return };
        for (samples, index) in leases.iter_mut().filter_map(|lease| lease.take(1)) {
            // SAFETY: the device samples inside this kind of encoder, and the index is this encoder's to use. Without
            // the barrier, the sample could be taken before earlier work has finished.
            let () = unsafe {
                msg_send![self.raw, sampleCountersInBuffer: samples, atSampleIndex: index, withBarrier: true]
            };
        }
    }

    fn end(mut self: Box<Self>) {
        if !self.segments.is_empty() {
            self.sample_edge();
        }
        let buffer = self.buffer.clone();
        if self.kind == Kind::ParallelRender {
            self.segments = std::mem::take(&mut lock(&buffer.recording).shared_segments);
        }
        // Samples inside an encoder leave out its loads and stores, so there a clear cannot be timed.
        if self.segments.is_empty() && self.target.clears && !self.kind.is_sampled_inside(buffer.queue.device.points) {
            self.begin_segment(Builtin::Clear.into(), "renderCommandEncoderWithDescriptor:");
        }
        let mut recording = lock(&buffer.recording);
        if self.is_shared {
            recording.shared_segments.append(&mut self.segments);
        } else {
            recording.passes.push((self.segments, self.sampling));
        }
    }
}
