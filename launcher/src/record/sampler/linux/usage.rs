//! How much of the game's time the launcher's threads take.

use fips_shim::wire::Nanos;

/// Readings are at least this part of the run so far apart, so that a long run has few.
const READINGS_APART: u64 = 100;

/// The launcher's time through the run. It works hardest while the game loads, which is no cost to play.
pub struct Account {
    origin: Nanos,
    started: Usage,
    /// For how long it has stopped a frame's thread.
    stopped: Nanos,
    /// The moment, the launcher's CPU time and `stopped`.
    readings: Vec<[Nanos; 3]>,
}

impl Account {
    pub fn new(origin: Nanos) -> Self {
        let mut account = Self { origin, started: Usage::now(), stopped: Nanos::ZERO, readings: Vec::new() };
        account.read();
        account
    }

    pub fn note(&mut self, stopped: Nanos) {
        self.stopped += stopped;
        let last = self.readings[self.readings.len() - 1][0];
        if Nanos::now() - self.origin - last > Nanos(last.0 / READINGS_APART) {
            self.read();
        }
    }

    fn read(&mut self) {
        self.readings.push([Nanos::now() - self.origin, Nanos::process_time() - self.started.launcher, self.stopped]);
    }

    /// See [`HELD`](crate::capture::stacks::HELD). The game's CPU time is known only once it has ended.
    pub fn close(mut self) -> Vec<[f32; 2]> {
        self.read();
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let wanted = Usage::now().since(self.started).wanted(cores);
        let held = |[at, used, stopped]: [Nanos; 3]| [at.as_millis(), wanted * used.as_millis() + stopped.as_millis()];
        self.readings.into_iter().map(|reading| held(reading).map(|ms| ms as f32)).collect()
    }
}

/// The clock, and the CPU time that the launcher and its ended children have used.
#[derive(Clone, Copy)]
struct Usage {
    wall: Nanos,
    launcher: Nanos,
    game: Nanos,
}

impl Usage {
    fn now() -> Self {
        // SAFETY: all zeroes is a valid `rusage`, and the call only writes to it.
        let children = unsafe {
            let mut children: libc::rusage = std::mem::zeroed();
            libc::getrusage(libc::RUSAGE_CHILDREN, &mut children);
            children
        };
        let nanos = |time: libc::timeval| Nanos::from_micros(time.tv_sec as u64 * 1_000_000 + time.tv_usec as u64);
        let game = nanos(children.ru_utime) + nanos(children.ru_stime);
        Self { wall: Nanos::now(), launcher: Nanos::process_time(), game }
    }

    fn since(self, start: Self) -> Self {
        Self { wall: self.wall - start.wall, launcher: self.launcher - start.launcher, game: self.game - start.game }
    }

    /// How often the core that the launcher gets is one that the game wants.
    fn wanted(self, cores: usize) -> f64 {
        let left = (self.wall.0 as f64 * cores as f64 - self.launcher.0 as f64).max(1.0);
        (self.game.0 as f64 / left).min(1.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_launcher_takes_all_its_time_from_a_full_core_and_little_where_cores_are_free() {
        let taken = |game, cores| {
            let [wall, launcher, game] = [1_000, 40, game].map(Nanos::from_millis);
            (launcher.as_millis() * Usage { wall, launcher, game }.wanted(cores)).round()
        };
        assert_eq!([taken(960, 1), taken(980, 2), taken(1_000, 16), taken(0, 1)], [40.0, 20.0, 3.0, 0.0]);
    }

    #[test]
    fn a_childs_time_is_the_games() {
        let start = Usage::now();
        let work = "i=0; while [ $i -lt 200000 ]; do i=$((i + 1)); done; read ran _ </proc/$$/schedstat; echo $ran";
        let printed = std::process::Command::new("sh").args(["-c", work]).output().unwrap().stdout;
        let ran = Nanos(str::from_utf8(&printed).unwrap().trim().parse().unwrap());
        assert!(ran > Nanos::ZERO && Usage::now().since(start).game >= ran);
    }
}
