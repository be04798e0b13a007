use std::io::{self, Cursor, Seek, Write};

use proptest::collection::vec;
use proptest::prelude::*;

use super::chunk::{FILE_MAGIC, pack};
use super::*;
use crate::analysis::rows::{Note, Report};
use crate::analysis::tests::simulator::{Event, Game};
use crate::analysis::tests::{analyse, capture_of, drawing};

const FILE_HEADER: usize = 16;

/// The capture with each entry changed or left out.
pub fn edited(capture: &mut Capture, edit: impl Fn(Entry) -> Option<Entry>) -> Vec<u8> {
    let mut file = Cursor::default();
    let (mut appender, mut writer) = (Appender::new(&mut file).unwrap(), Writer::default());
    capture
        .replay(&mut |entry| edit(entry).and_then(|it| writer.add(&it)).into_iter().for_each(|it| appender.append(&it)))
        .unwrap();
    writer.flush().into_iter().for_each(|chunk| appender.append(&chunk));
    file.into_inner()
}

/// A game's shaders are its authors', so a fixture has none.
#[test]
#[ignore = "it makes a fixture of the file that CAPTURE names"]
fn strip_shaders() {
    let path = std::env::var("CAPTURE").unwrap();
    let mut capture = Capture::of_bytes(std::fs::read(&path).unwrap()).unwrap();
    let stripped =
        edited(&mut capture, |entry| Some(entry).filter(|it| !matches!(it, Entry::Record(_, Record::Shader { .. }))));
    std::fs::write(path, stripped).unwrap();
}

/// Ten seconds, in chunks of a quarter of one.
fn steady() -> Vec<u8> {
    capture_of((0..1_000).map(|number| drawing(10.0, 1, 5.0 + f64::from(number % 7) / 10.0)))
}

fn report(bytes: Vec<u8>) -> Report {
    analyse(bytes, &Default::default())
}

fn raw_entries(bytes: Vec<u8>) -> Vec<u8> {
    let mut encoder = encode::Encoder::default();
    Capture::of_bytes(bytes).unwrap().replay(&mut |entry| encoder.add(&entry)).unwrap();
    encoder.bytes
}

fn with_chunk(raw: &[u8]) -> Vec<u8> {
    [&FILE_MAGIC[..], &VERSION.to_le_bytes(), &pack(raw)].concat()
}

#[test]
fn what_is_no_capture_or_a_newer_one_is_refused_with_the_next_step() {
    let refusal = |bytes: &[u8]| Capture::of_bytes(bytes.to_vec()).err().unwrap();
    assert!(
        [&b""[..], b"fips cap", b"program,label\n1,2\n3,4\n"]
            .iter()
            .all(|it| refusal(it).cause.ends_with("is not a capture"))
    );
    assert_eq!(refusal(&[&FILE_MAGIC[..], &(VERSION + 1).to_le_bytes()].concat()).hint, "use a newer fips");
}

#[test]
fn an_entry_of_an_unknown_kind_is_skipped_and_counted() {
    let report = report(with_chunk(&[&[120, 2, 9, 9][..], &raw_entries(steady())].concat()));
    assert_eq!((report.run.frames, report.notes), (1_000, vec![Note::UnknownEntries(1)]));
}

#[test]
fn a_cut_capture_gives_all_but_its_last_chunk() {
    let whole = steady();
    for length in (FILE_HEADER..whole.len()).step_by(97) {
        let (report, share) = (report(whole[..length].to_vec()), length as f64 / whole.len() as f64);
        assert!(
            (report.run.frames as f64 - 1e3 * share).abs() < 60.0 && report.notes.is_empty(),
            "{} at {share}",
            report.run.frames
        );
    }
}

#[test]
fn damage_costs_one_chunk_and_is_told() {
    let whole = steady();
    for place in (whole.len() / 10..whole.len() * 9 / 10).step_by(89) {
        let mut bytes = whole.clone();
        bytes[place] ^= 0x10;
        let report = report(bytes);
        assert!(
            report.run.frames == 975 && matches!(report.notes[..], [Note::Damaged(_)]),
            "{} {:?}",
            report.run.frames,
            report.notes
        );
        assert_eq!(report.run.frame_ms.unwrap().max, 10.0);
    }
}

#[test]
fn no_chunk_expands_more_than_64_times() {
    assert!(pack(&vec![0; 1 << 20]).len() >= (1 << 20) / 64);
}

/// A disk with room for this many bytes.
struct Disk<'a>(&'a mut Cursor<Vec<u8>>, u64);

impl Write for Disk<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let room = self.1.saturating_sub(self.0.position()) as usize;
        if room == 0 { Err(io::ErrorKind::StorageFull.into()) } else { self.0.write(&bytes[..bytes.len().min(room)]) }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Seek for Disk<'_> {
    fn seek(&mut self, to: io::SeekFrom) -> io::Result<u64> {
        self.0.seek(to)
    }
}

#[test]
fn past_the_limit_or_a_full_disk_the_report_has_what_came_before() {
    for (limit, room) in [(5_000, u64::MAX), (u64::MAX, 5_000)] {
        let (mut file, mut writer) = (Cursor::default(), Writer::default());
        let mut appender = Appender::new(Disk(&mut file, room)).unwrap().with_limit(limit);
        let add = &mut |entry: Entry| {
            writer.add(&entry);
            matches!(entry, Entry::Tick(_))
                .then(|| writer.flush())
                .flatten()
                .into_iter()
                .for_each(|it| appender.append(&it));
        };
        Capture::of_bytes(steady()).unwrap().replay(add).unwrap();
        assert!(appender.is_cut());
        let has_ended = appender.append_all(&[Entry::End(End::default())]).is_ok();
        let report = report(file.into_inner());
        assert!((100..900).contains(&report.run.frames) && report.run.fps == Some(100.0));
        assert_eq!(has_ended, report.notes.iter().any(|note| matches!(note, Note::Cut(_))));
        assert!(has_ended || room < limit);
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn any_record_that_is_kept_comes_back_as_it_was(
        messages in vec((0..19u8, vec(prop_oneof![3 => 0..4u8, 1 => any::<u8>()], 0..60)), 1..30),
    ) {
        let messages = Vec::from_iter(messages.into_iter().map(|(variant, body)| [vec![variant], body].concat()));
        let (mut encoder, mut entries) = (encode::Encoder::default(), Vec::new());
        for mut record in messages.iter().filter_map(|message| Record::decode(message)) {
            // Counts are sorted, and amounts kept to single precision.
            let round = |amount: &mut f64| *amount = f64::from(*amount as f32) + 0.0;
            match &mut record {
                Record::Calls { programs, scopes, .. } => (programs.to_mut().sort_unstable(), scopes.to_mut().sort_unstable()).0,
                Record::Stages { samples, .. } => samples.to_mut().iter_mut().for_each(|it| round(&mut it.value)),
                Record::Counters { samples, .. } => {
                    samples.to_mut().iter_mut().flat_map(|it| [&mut it.value, &mut it.weight]).for_each(round)
                }
                _ => {}
            }
            let (before, entry) = (encoder.bytes.len(), Entry::Record(Source(3), record));
            encoder.add(&entry);
            entries.extend((encoder.bytes.len() > before).then_some(entry));
        }
        // As text, since a counter may hold NaN.
        let found = Vec::from_iter(decode::entries(&encoder.bytes).map(|entry| entry.map(|entry| format!("{entry:?}"))));
        prop_assert_eq!(found, Vec::from_iter(entries.iter().map(|entry| Some(format!("{entry:?}")))));
    }

    /// The checksums are right, so the damage reaches the decoder and the analysis.
    #[test]
    fn any_entries_give_a_report_and_its_files(
        seed in 0..4u64,
        edits in vec((any::<prop::sample::Index>(), prop_oneof![0..30u8, any::<u8>()], 1..10usize), 1..12),
    ) {
        let mut game = Game::random(seed);
        (game.scenes[0].frames, game.every, game.events) = (40, 3, [(20, Event::Gpu(400.0))].into());
        let mut raw = raw_entries(game.capture());
        for (index, byte, count) in edits {
            let place = index.index(raw.len());
            raw[place..].iter_mut().take(if byte > 127 { count } else { 1 }).for_each(|old| *old = byte);
        }
        let (folder, mut capture) = (tempfile::tempdir().unwrap(), Capture::of_bytes(with_chunk(&raw)).unwrap());
        let folder = crate::report::folder::Folder::new(folder.path());
        let (report, saved) = crate::report::make::Maker::new(&folder, Default::default()).make(&mut capture, None).unwrap();
        prop_assert!(saved.is_ok() && report.run.measured_frames <= report.run.frames);
        prop_assert_eq!(crate::report::load::load(&folder).unwrap().run.frames, report.run.frames);
    }
}
