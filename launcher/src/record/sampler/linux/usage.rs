//! How much of the game's time the launcher's threads take.

use fips_shim::wire::Nanos;

/// The clock, and the CPU time that the launcher and its ended children have used.
#[derive(Clone, Copy)]
pub struct Usage {
    pub wall: Nanos,
    launcher: Nanos,
    game: Nanos,
}

impl Usage {
    pub fn now() -> Self {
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

    pub fn since(self, start: Self) -> Self {
        Self { wall: self.wall - start.wall, launcher: self.launcher - start.launcher, game: self.game - start.game }
    }

    /// The launcher's time counts as often as the core that it gets is one that the game wants.
    pub fn taken(self, cores: usize) -> Nanos {
        let left = (self.wall.0 as f64 * cores as f64 - self.launcher.0 as f64).max(1.0);
        Nanos((self.launcher.0 as f64 * (self.game.0 as f64 / left).min(1.0)) as u64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_launcher_takes_all_its_time_from_a_full_core_and_little_where_cores_are_free() {
        let taken = |game, cores| {
            let [wall, launcher, game] = [1_000, 40, game].map(Nanos::from_millis);
            Usage { wall, launcher, game }.taken(cores).as_millis().round()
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
