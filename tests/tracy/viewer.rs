//! A reader of as much of Tracy's protocol as fips uses. Any other item fails the test.

use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::{Duration, Instant};

const PROTOCOL: u32 = 82;
const WELCOME_BYTES: usize = 1_170;
/// In the welcome's flags: data is only kept for a viewer, and neither code nor source files are served.
const ON_DEMAND: u8 = 1;
const CODE_TRANSFER: u8 = 4;
/// Items come in LZ4 blocks of at most this size, which may refer back this far into earlier ones.
const BLOCK_BYTES: usize = 256 << 10;
const WINDOW_BYTES: usize = 64 << 10;
const ASK_PLOT_NAME: u8 = 4;
const ASK_FRAME_NAME: u8 = 5;
const DISCONNECT: u8 = 9;
pub const PATIENCE: Duration = Duration::from_secs(120);

const MESSAGE: u8 = 2;
const ZONE_BEGIN: u8 = 52;
const ZONE_END: u8 = 54;
const PLOT_POINT: u8 = 57;
const GPU_TIME: u8 = 60;
const TRACK_NAME: u8 = 61;
const TERMINATE: u8 = 73;
const THREAD: u8 = 75;
const FRAME_MARK: u8 = 83;
const FRAME_START: u8 = 84;
const FRAME_END: u8 = 85;
const NEW_TRACK: u8 = 95;
const PLOT_STYLE: u8 = 106;
const LONG_STRING: u8 = 112;
const SHORT_STRING: u8 = 114;
const PLOT_NAME: u8 = 121;
const LOCATION: u8 = 122;
const FRAME_NAME: u8 = 125;

#[derive(Clone, Debug, Default)]
pub struct Zone {
    /// Its name, after those of the zones around it.
    pub path: Vec<String>,
    pub function: String,
    /// In nanoseconds.
    pub start: i64,
    pub end: i64,
}

impl Zone {
    pub fn ms(&self) -> f64 {
        (self.end - self.start) as f64 / 1e6
    }
}

#[derive(Default)]
struct Track {
    name: String,
    open: Vec<Zone>,
    /// In the order of their ends.
    zones: Vec<Zone>,
    is_ending: bool,
    latest: i64,
}

#[derive(Default)]
struct Plot {
    name: String,
    /// The time and the value of each.
    points: Vec<(i64, f64)>,
}

#[derive(Default)]
pub struct FrameSet {
    pub name: String,
    /// The start and the end of each.
    pub frames: Vec<(i64, i64)>,
    start: i64,
}

#[derive(Default)]
pub struct Capture {
    /// The main one has the key 0.
    pub sets: BTreeMap<i64, FrameSet>,
    has_ended: bool,
    tracks: BTreeMap<u8, Track>,
    plots: BTreeMap<i64, Plot>,
    pub messages: Vec<(i64, String)>,
    /// A string comes before the item that it belongs to.
    text: String,
    /// Times are sent as differences, in two series.
    thread_time: i64,
    gpu_time: i64,
}

struct Items<'a>(&'a [u8]);

impl<'a> Items<'a> {
    fn take(&mut self, bytes: usize) -> &'a [u8] {
        self.0.split_off(..bytes).expect("an item is whole")
    }

    fn number(&mut self, bytes: usize) -> i64 {
        self.take(bytes).iter().rev().fold(0, |number, &byte| number << 8 | i64::from(byte))
    }

    fn text(&mut self, bytes: usize) -> String {
        String::from_utf8(self.take(bytes).to_vec()).expect("text is UTF-8")
    }
}

impl Capture {
    /// Those of the tracks whose names begin so.
    pub fn zones(&self, track: &str) -> Vec<&Zone> {
        self.tracks.values().filter(|other| other.name.starts_with(track)).flat_map(|track| &track.zones).collect()
    }

    pub fn plot(&self, name: &str) -> &[(i64, f64)] {
        self.plots.values().find(|plot| plot.name == name).map_or(&[], |plot| &plot.points)
    }

    fn track(&mut self, items: &mut Items) -> &mut Track {
        self.tracks.get_mut(&items.take(1)[0]).expect("a track is made before it is used")
    }

    /// Returns the query for a name that is new.
    fn read_item(&mut self, items: &mut Items) -> Option<(u8, i64)> {
        match items.take(1)[0] {
            kind @ (SHORT_STRING | LONG_STRING) => {
                let bytes = if kind == SHORT_STRING { items.number(1) } else { 256 + items.number(2) };
                self.text = items.text(bytes as usize);
            }
            LOCATION => {
                let (_, bytes, _colour_and_line) = (items.take(8), items.number(2), items.take(8));
                self.text = items.text(bytes as usize - 8);
            }
            MESSAGE => {
                let (time, _severity) = (items.number(8), items.take(1));
                self.messages.push((time, std::mem::take(&mut self.text)));
            }
            NEW_TRACK => {
                items.take(20);
                assert_eq!(items.take(4), 1f32.to_le_bytes(), "a tick is a nanosecond");
                self.tracks.insert(items.take(3)[0], Track::default());
            }
            TRACK_NAME => self.track(items).name = self.text.clone(),
            kind @ (ZONE_BEGIN | ZONE_END) => self.read_edge(items, kind == ZONE_END),
            GPU_TIME => self.read_time(items),
            THREAD => (_, self.thread_time) = (items.take(4), 0),
            PLOT_POINT => {
                let key = items.number(8);
                self.thread_time += items.number(8);
                let points = &mut self.plots.entry(key).or_default().points;
                points.push((self.thread_time, f64::from_bits(items.number(8) as u64)));
                return (points.len() == 1).then_some((ASK_PLOT_NAME, key));
            }
            PLOT_NAME => {
                let (key, bytes) = (items.number(8), items.number(2));
                self.plots.entry(key).or_default().name = items.text(bytes as usize);
            }
            kind @ (FRAME_MARK | FRAME_START | FRAME_END) => {
                let (time, key) = (items.number(8), items.number(8));
                let (is_new, set) = (!self.sets.contains_key(&key), self.sets.entry(key).or_default());
                assert!(time >= set.start && (kind == FRAME_MARK) == (key == 0));
                set.frames.extend((kind != FRAME_START).then_some((set.start, time)));
                set.start = time;
                return is_new.then_some((ASK_FRAME_NAME, key));
            }
            FRAME_NAME => {
                let (key, bytes) = (items.number(8), items.number(2));
                self.sets.get_mut(&key).unwrap().name = items.text(bytes as usize);
            }
            TERMINATE => self.has_ended = true,
            PLOT_STYLE => _ = items.take(15),
            kind => panic!("an item of kind {kind} was not expected"),
        }
        None
    }

    fn read_edge(&mut self, items: &mut Items, is_end: bool) {
        let (_time_thread_and_query, location) = (items.take(14), std::mem::take(&mut self.text));
        let track = self.track(items);
        track.is_ending = is_end;
        if !is_end {
            let [function, _file, name] = location.split('\0').collect::<Vec<_>>()[..] else { panic!("{location:?}") };
            let around = track.open.last().map_or(&[][..], |zone| &zone.path);
            let path = [around, &[name.to_owned()]].concat();
            track.open.push(Zone { path, function: function.to_owned(), ..Zone::default() });
        }
    }

    fn read_time(&mut self, items: &mut Items) {
        self.gpu_time += items.number(8);
        let (_query, time) = (items.take(2), self.gpu_time);
        let track = self.track(items);
        assert!(time >= track.latest, "zones of {} overlap", track.name);
        track.latest = time;
        if track.is_ending {
            track.zones.push(Zone { end: time, ..track.open.pop().unwrap() });
        } else {
            track.open.last_mut().unwrap().start = time;
        }
    }
}

pub fn greeting() -> Vec<u8> {
    [&b"TracyPrf"[..], &PROTOCOL.to_le_bytes()].concat()
}

pub struct Viewer {
    pub stream: TcpStream,
    window: Vec<u8>,
    pub capture: Capture,
}

impl Viewer {
    /// Once this returns, the client sends what it is given.
    pub fn connect(address: SocketAddr) -> Self {
        let mut stream = TcpStream::connect(address).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream.write_all(&greeting()).unwrap();
        let mut welcome = [0; 1 + WELCOME_BYTES];
        stream.read_exact(&mut welcome).expect("the viewer is welcomed");
        assert_eq!(welcome[1 + 64] & (ON_DEMAND | CODE_TRANSFER), ON_DEMAND);
        Self { stream, window: Vec::new(), capture: Capture::default() }
    }

    #[track_caller]
    pub fn read_until(&mut self, what: &str, is_so: impl Fn(&Capture) -> bool) {
        let start = Instant::now();
        while !is_so(&self.capture) {
            assert!(start.elapsed() < PATIENCE, "gave up reading until {what}");
            self.read_block().unwrap_or_else(|error| panic!("while reading until {what}: {error}"));
        }
    }

    /// For a key that the client never gave.
    pub fn ask_plot_name(&mut self, key: i64) -> String {
        self.ask(ASK_PLOT_NAME, key).unwrap();
        self.read_until("it is answered", |capture| capture.plots.contains_key(&key));
        self.capture.plots[&key].name.clone()
    }

    fn ask(&mut self, kind: u8, key: i64) -> std::io::Result<()> {
        self.stream.write_all(&[&[kind][..], &key.to_le_bytes(), &[0; 4]].concat())
    }

    /// Tracy's "Stop" button. Reads up to the end of the capture.
    pub fn stop(&mut self) {
        self.ask(DISCONNECT, 0).unwrap();
        self.read_until("the capture ends", |capture| capture.has_ended);
    }

    fn read_block(&mut self) -> std::io::Result<()> {
        if self.capture.sets.is_empty() {
            // The number of frames before the capture, and the time at which it begins.
            let mut header = [0; 16];
            self.stream.read_exact(&mut header)?;
            self.capture.sets.entry(0).or_default().start = Items(&header[8..]).number(8);
        }
        let mut size = [0; 4];
        self.stream.read_exact(&mut size)?;
        let mut packed = vec![0; u32::from_le_bytes(size) as usize];
        self.stream.read_exact(&mut packed)?;
        let block = lz4_flex::block::decompress_with_dict(&packed, BLOCK_BYTES, &self.window).unwrap();
        self.window.extend(&block);
        self.window.drain(..self.window.len().saturating_sub(WINDOW_BYTES));
        let mut items = Items(&block);
        while !items.0.is_empty() {
            if let Some((kind, key)) = self.capture.read_item(&mut items) {
                self.ask(kind, key)?;
            }
        }
        Ok(())
    }
}
