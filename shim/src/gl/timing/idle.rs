//! Keeps time in which the GPU waits for the game out of spans.
//!
//! A span includes such time if its start is submitted before its end. A driver does that when a batch fills, so fips
//! flushes between spans before one can. If a span is still seen to have begun early, each call becomes a span.

/// The first alarm lasts for this many timed frames. A busy GPU can raise one too, so it ends; each lasts longer.
const FIRST_ALARM: u32 = 16;

pub struct IdleGuard {
    calls_in_a_batch: Option<u32>,
    /// The context's count of calls at the last flush.
    flushed_at: u64,
    alarm: u32,
    next_alarm: u32,
}

impl IdleGuard {
    pub fn new(calls_in_a_batch: Option<u32>) -> Self {
        Self { calls_in_a_batch, flushed_at: 0, alarm: 0, next_alarm: FIRST_ALARM }
    }

    /// Whether the call after `earlier_calls` might not fit in the driver's batch.
    pub fn is_batch_full(&self, earlier_calls: u64) -> bool {
        self.calls_in_a_batch.is_some_and(|most| earlier_calls - self.flushed_at >= most.into())
    }

    pub fn note_flush(&mut self, earlier_calls: u64) {
        self.flushed_at = earlier_calls;
    }

    pub fn raise_alarm(&mut self) {
        if self.alarm == 0 {
            (self.alarm, self.next_alarm) = (self.next_alarm, self.next_alarm.saturating_mul(8));
        }
    }

    pub fn is_alarmed(&self) -> bool {
        self.alarm > 0
    }

    pub fn begin_timed_frame(&mut self) {
        self.alarm = self.alarm.saturating_sub(1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_alarm_ends_and_the_next_lasts_longer() {
        let mut guard = IdleGuard::new(None);
        let mut length = || {
            guard.raise_alarm();
            guard.raise_alarm();
            (1..).find(|_| (guard.begin_timed_frame(), !guard.is_alarmed()).1)
        };
        assert_eq!([length(), length(), length()], [16, 128, 1_024].map(Some));
    }
}
