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
const PATIENCE: Duration = Duration::from_secs(120);

const MESSAGE: u8 = 2;
const ZONE_BEGIN: u8 = 52;
const ZONE_END: u8 = 54;
const PLOT_POINT: u8 = 57;
const GPU_TIME: u8 = 60;
const TRACK_NAME: u8 = 61;
const KEEP_ALIVE: u8 = 74;
const THREAD: u8 = 75;
const NEW_TRACK: u8 = 95;
const CPU_LOAD: u8 = 97;
const CPU_POWER: u8 = 98;
const PLOT_STYLE: u8 = 106;
const CPU_TOPOLOGY: u8 = 111;
const LONG_STRING: u8 = 112;
const SHORT_STRING: u8 = 114;
const PLOT_NAME: u8 = 121;
const LOCATION: u8 = 122;

#[derive(Clone, Debug, Default)]
pub struct Zone {
    /// Its name, after those of the zones around it.
    pub path: Vec<String>,
    pub function: String,
    /// In nanoseconds.
    pub start: i64,
    pub end: i64,
    /// When its end was sent, on the client's clock.
    pub sent: i64,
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
    /// When each was sent, and its value.
    points: Vec<(i64, f64)>,
}

#[derive(Default)]
pub struct Capture {
    tracks: BTreeMap<u8, Track>,
    plots: BTreeMap<i64, Plot>,
    pub messages: Vec<String>,
    /// A string comes before the item that it belongs to.
    text: String,
    /// Times are sent as differences, in three series.
    thread_time: i64,
    zone_time: i64,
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

    pub fn has_plot_names(&self) -> bool {
        self.plots.values().all(|plot| !plot.name.is_empty())
    }

    fn track(&mut self, items: &mut Items) -> &mut Track {
        self.tracks.get_mut(&items.take(1)[0]).expect("a track is made before it is used")
    }

    /// Returns the key of a plot that is new.
    fn read_item(&mut self, items: &mut Items) -> Option<i64> {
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
                items.take(9);
                self.messages.push(std::mem::take(&mut self.text));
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
                return (points.len() == 1).then_some(key);
            }
            PLOT_NAME => {
                let (key, bytes) = (items.number(8), items.number(2));
                self.plots.entry(key).or_default().name = items.text(bytes as usize);
            }
            KEEP_ALIVE => {}
            CPU_LOAD => _ = items.take(12),
            PLOT_STYLE => _ = items.take(15),
            CPU_TOPOLOGY => _ = items.take(16),
            CPU_POWER => _ = items.take(24),
            kind => panic!("an item of kind {kind} was not expected"),
        }
        None
    }

    fn read_edge(&mut self, items: &mut Items, is_end: bool) {
        self.zone_time += items.number(8);
        let (_thread_and_query, sent, location) = (items.take(6), self.zone_time, std::mem::take(&mut self.text));
        let track = self.track(items);
        track.is_ending = is_end;
        if is_end {
            track.open.last_mut().expect("a zone is open").sent = sent;
        } else {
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

pub struct Viewer {
    stream: TcpStream,
    window: Vec<u8>,
    pub capture: Capture,
}

impl Viewer {
    /// Once this returns, the client sends what it is given.
    pub fn connect(address: SocketAddr) -> Self {
        let mut stream = TcpStream::connect(address).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream.write_all(&[&b"TracyPrf"[..], &PROTOCOL.to_le_bytes()].concat()).unwrap();
        // The answer, the welcome, and the frame count and time at which this viewer joins.
        let mut greeting = [0; 1 + WELCOME_BYTES + 16];
        stream.read_exact(&mut greeting).expect("the client takes this version of the protocol");
        assert_eq!(greeting[1 + 64] & (ON_DEMAND | CODE_TRANSFER), ON_DEMAND);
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

    fn read_block(&mut self) -> std::io::Result<()> {
        let mut size = [0; 4];
        self.stream.read_exact(&mut size)?;
        let mut packed = vec![0; u32::from_le_bytes(size) as usize];
        self.stream.read_exact(&mut packed)?;
        let block = lz4_flex::block::decompress_with_dict(&packed, BLOCK_BYTES, &self.window).unwrap();
        self.window.extend(&block);
        self.window.drain(..self.window.len().saturating_sub(WINDOW_BYTES));
        let mut items = Items(&block);
        while !items.0.is_empty() {
            if let Some(plot) = self.capture.read_item(&mut items) {
                self.stream.write_all(&[&[ASK_PLOT_NAME][..], &plot.to_le_bytes(), &[0; 4]].concat())?;
            }
        }
        Ok(())
    }
}
