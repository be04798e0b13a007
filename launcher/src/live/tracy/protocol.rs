//! As much of Tracy's protocol as fips needs. Numbers are little-endian, and times are nanoseconds into the run.
//!
//! Tracy names things by addresses in its client, and asks for the text at them. Here such a number is only an index
//! into a list of names, and nothing that a viewer sends is kept.

use fips_shim::wire::Nanos;
use fips_shim::wire::limits::clip;

use super::connection::Connection;

/// That of Tracy 0.14.
pub const VERSION: u32 = 82;
/// The name of Tracy's own set of frames.
pub const MAIN_FRAMES: Name = Name(0);

const THREAD: [u8; 4] = 1u32.to_le_bytes();
/// Each time is sent straight after the edge of its zone, so one GPU query serves them all.
const GPU_QUERY: [u8; 2] = [0; 2];
const TEXT_BYTES: usize = 16 << 10;
/// So that a viewer that never stops asking cannot keep fips from the run.
const QUERIES_AT_ONCE: usize = 1_024;

/// Kinds of item.
mod item {
    pub const MESSAGE: u8 = 2;
    pub const ZONE_BEGIN: u8 = 52;
    pub const ZONE_END: u8 = 54;
    pub const PLOT_POINT: u8 = 57;
    pub const GPU_TIME: u8 = 60;
    pub const TRACK_NAME: u8 = 61;
    pub const TERMINATE: u8 = 73;
    pub const THREAD: u8 = 75;
    pub const FRAME_MARK: u8 = 83;
    pub const FRAME_START: u8 = 84;
    pub const FRAME_END: u8 = 85;
    pub const NEW_TRACK: u8 = 95;
    pub const PLOT_STYLE: u8 = 106;
    pub const ACKNOWLEDGED: u8 = 108;
    pub const NO_SOURCE: u8 = 109;
    pub const NO_CODE: u8 = 110;
    pub const LONG_TEXT: u8 = 112;
    pub const SHORT_TEXT: u8 = 114;
    pub const STRING: u8 = 119;
    pub const THREAD_NAME: u8 = 120;
    pub const PLOT_NAME: u8 = 121;
    pub const LOCATION: u8 = 122;
    pub const FRAME_NAME: u8 = 125;
}

/// Kinds of query.
mod query {
    pub const GOODBYE: u8 = 0;
    pub const STRING: u8 = 1;
    pub const THREAD_NAME: u8 = 2;
    pub const PLOT_NAME: u8 = 4;
    pub const FRAME_NAME: u8 = 5;
    pub const DISCONNECT: u8 = 9;
    pub const CODE: u8 = 12;
    pub const SOURCE: u8 = 13;
    pub const LAST: u8 = 15;
}

/// To a greeting.
pub enum Answer {
    Welcome = 1,
    OtherVersion = 2,
    Busy = 3,
}

pub fn refuse(peer: &mut Connection, answer: Answer) {
    peer.send_plain(&[&[answer as u8]]);
    peer.close();
}

#[derive(Clone, Copy)]
pub struct Name(u64);

#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    /// It waits to hear when its capture begins.
    Welcomed,
    Watching,
    /// It has been told that nothing more will come, and may still ask for names.
    Ending,
}

pub struct Viewer {
    pub connection: Connection,
    pub stage: Stage,
    names: Vec<String>,
    /// These times are sent as the difference from the one before.
    plot_time: Nanos,
    zone_time: Nanos,
}

impl Viewer {
    pub fn welcome(mut connection: Connection) -> Self {
        const ON_DEMAND: u8 = 1;
        let date = std::time::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_secs());
        let padded = |text: &str, bytes: usize| [text.as_bytes(), &vec![0; bytes - text.len()]].concat();
        connection.send_plain(&[
            &[Answer::Welcome as u8],
            &1f64.to_le_bytes(), // nanoseconds in a tick
            &[0; 16],            // when the client's start began and ended
            &1u64.to_le_bytes(), // the clock's resolution
            &date.to_le_bytes(),
            &[0; 8], // with no date for the executable, Tracy asks for no source files
            &u64::from(std::process::id()).to_le_bytes(),
            &[0; 8], // no sampling
            &[ON_DEMAND],
            &[0; 17], // the processor is not named
            &padded("fips", 64),
            &padded(concat!("fips ", env!("CARGO_PKG_VERSION"), "\n"), 1_024),
        ]);
        Self { connection, stage: Stage::Welcomed, names: Vec::new(), plot_time: Nanos::ZERO, zone_time: Nanos::ZERO }
    }

    /// Tracy's first frame starts at `time`, and `skipped` came before it.
    pub fn begin(&mut self, skipped: u64, time: Nanos) {
        // Tracy takes 0 for a client that has recorded from its start.
        self.connection.send_plain(&[&skipped.max(1).to_le_bytes(), &time.0.to_le_bytes()]);
        self.connection.send_item(item::THREAD, &[&THREAD]);
        self.stage = Stage::Watching;
    }

    pub fn end(&mut self) {
        if self.stage == Stage::Welcomed {
            self.begin(0, Nanos::ZERO);
        }
        self.connection.send_item(item::TERMINATE, &[]);
        self.stage = Stage::Ending;
    }

    /// Answers the queries that have come, and sends what the socket has room for.
    pub fn exchange(&mut self) {
        for _ in 0..QUERIES_AT_ONCE {
            // One that takes no answers gets no more.
            let query = (!self.connection.is_behind()).then(|| self.connection.receive::<13>());
            let Some([kind, key @ .., _, _, _, _]) = query.flatten() else { break };
            self.answer(kind, key);
        }
        self.connection.flush();
    }

    fn answer(&mut self, kind: u8, key: [u8; 8]) {
        let index = usize::try_from(u64::from_le_bytes(key)).ok().and_then(|key| key.checked_sub(1));
        let name = index.and_then(|index| self.names.get(index)).cloned().unwrap_or_default();
        match kind {
            // It has been sent nothing to ask about.
            _ if self.stage == Stage::Welcomed => self.connection.close(),
            query::STRING => self.send_keyed(item::STRING, key, b""),
            query::THREAD_NAME => self.send_keyed(item::THREAD_NAME, key, b"fips"),
            query::PLOT_NAME => self.send_keyed(item::PLOT_NAME, key, name.as_bytes()),
            query::FRAME_NAME => self.send_keyed(item::FRAME_NAME, key, name.as_bytes()),
            query::DISCONNECT => self.end(),
            query::CODE => self.connection.send_item(item::NO_CODE, &[]),
            query::SOURCE => self.connection.send_item(item::NO_SOURCE, &[&key[..4]]),
            _ if kind == query::GOODBYE || kind > query::LAST => self.connection.close(),
            _ => self.connection.send_item(item::ACKNOWLEDGED, &[]),
        }
    }

    pub fn name(&mut self, text: String) -> Name {
        self.names.push(text);
        Name(self.names.len() as u64)
    }

    /// A plot of plain numbers, drawn in filled steps.
    pub fn new_plot(&mut self, title: &str) -> Name {
        let name = self.name(title.to_owned());
        self.connection.send_item(item::PLOT_STYLE, &[&name.0.to_le_bytes(), &[0, 1, 1], &[0; 4]]);
        name
    }

    pub fn plot(&mut self, plot: Name, time: Nanos, value: f64) {
        let step = step(&mut self.plot_time, time);
        self.connection.send_item(item::PLOT_POINT, &[&plot.0.to_le_bytes(), &step, &value.to_le_bytes()]);
    }

    pub fn message(&mut self, time: Nanos, text: &str) {
        const INFO: u8 = 2 << 4;
        self.send_text(text);
        self.connection.send_item(item::MESSAGE, &[&time.0.to_le_bytes(), &[INFO]]);
    }

    /// Ends a frame and starts the next.
    pub fn mark_frame(&mut self, set: Name, time: Nanos) {
        self.connection.send_item(item::FRAME_MARK, &[&time.0.to_le_bytes(), &set.0.to_le_bytes()]);
    }

    /// For a set whose frames need not touch.
    pub fn add_frame(&mut self, set: Name, start: Nanos, end: Nanos) {
        for (kind, time) in [(item::FRAME_START, start), (item::FRAME_END, end)] {
            self.connection.send_item(kind, &[&time.0.to_le_bytes(), &set.0.to_le_bytes()]);
        }
    }

    /// A GPU context, whose clock is the run's.
    pub fn new_track(&mut self, track: u8, title: &str) {
        // This only decides how Tracy would title a track that had no name.
        const OPENGL: u8 = 1;
        self.connection.send_item(item::NEW_TRACK, &[&[0; 20], &1f32.to_le_bytes(), &[track, 0, OPENGL]]);
        self.send_text(title);
        self.connection.send_item(item::TRACK_NAME, &[&[track]]);
    }

    pub fn begin_zone(&mut self, track: u8, name: &str, function: &str, time: Nanos) {
        // After a colour and a line come the function, an empty file and the name.
        let [name, function] = [name, function].map(|text| clip(text, TEXT_BYTES).as_bytes());
        self.send_keyed(item::LOCATION, [0; 8], &[&[0; 8], function, &[0; 2], name].concat());
        self.send_edge(item::ZONE_BEGIN, track, time);
    }

    pub fn end_zone(&mut self, track: u8, time: Nanos) {
        self.send_edge(item::ZONE_END, track, time);
    }

    /// The edge has the same time on the CPU as on the GPU.
    fn send_edge(&mut self, kind: u8, track: u8, time: Nanos) {
        let step = step(&mut self.zone_time, time);
        self.connection.send_item(kind, &[&step, &THREAD, &GPU_QUERY, &[track]]);
        self.connection.send_item(item::GPU_TIME, &[&step, &GPU_QUERY, &[track]]);
    }

    /// For the item that follows.
    fn send_text(&mut self, text: &str) {
        let text = clip(text, TEXT_BYTES).as_bytes();
        match u8::try_from(text.len()) {
            Ok(length) => self.connection.send_item(item::SHORT_TEXT, &[&[length], text]),
            Err(_) => self.connection.send_item(item::LONG_TEXT, &[&(text.len() as u16 - 256).to_le_bytes(), text]),
        }
    }

    fn send_keyed(&mut self, kind: u8, key: [u8; 8], bytes: &[u8]) {
        self.connection.send_item(kind, &[&key, &(bytes.len() as u16).to_le_bytes(), bytes]);
    }
}

fn step(last: &mut Nanos, time: Nanos) -> [u8; 8] {
    time.0.wrapping_sub(std::mem::replace(last, time).0).to_le_bytes()
}
