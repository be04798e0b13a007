use fips_shim::wire::Nanos;
use proptest::collection::vec;
use proptest::prelude::*;

use crate::analysis::rows::{HitchCause, Report};
use crate::analysis::{Catalog, Frame, Latest};
use crate::capture::stacks::{Address, Definitions, Module, Name, Owner, Sample, Stack, State};

const MILLI: u64 = 1_000_000;
const FUNCTIONS: [&str; 4] = ["main", "physics", "collect", "limit_rate"];

fn module(id: u32, owner: Owner) -> (u32, Module) {
    (id, Module { name: format!("module{id}"), build_id: Vec::new(), owner })
}

/// Each frame has its length, its CPU time and its samples, whose moments count from its start.
fn analyse(definitions: Definitions, frames: impl Iterator<Item = (u64, u64, Vec<Sample>)>) -> Report {
    let (mut catalog, mut latest, mut start) = (Catalog::default(), Latest::default(), Nanos::ZERO);
    catalog.code.define(definitions);
    for (number, (length, ran, mut stacks)) in (0..).zip(frames) {
        stacks.iter_mut().for_each(|sample| sample.at += start);
        latest.add(Frame {
            number,
            start,
            duration: Some(Nanos(length)),
            ran: Some(Nanos(ran)),
            stacks,
            ..Frame::default()
        });
        start += Nanos(length);
    }
    latest.analyse(&catalog).report
}

/// `main` calls the others. Frame 50 has these milliseconds of each, and the rest run `physics` for 12 and sleep for 8.
fn game_with(late: [u64; 3]) -> Report {
    let names = (1..).zip(FUNCTIONS).map(|(id, name)| (id, vec![Name { function: name.into(), ..Name::default() }]));
    let definitions = Definitions {
        modules: vec![module(1, Owner::Game)],
        addresses: (1, vec![Address { module: 1, ..Address::default() }; 4]),
        calls: (1, vec![Stack { caller: 0, address: 1 }]),
        names: names.collect(),
        ..Definitions::default()
    };
    let frame = |number| {
        let times = if number == 50 { late } else { [12, 0, 8] };
        let addresses = (2..).zip(times).flat_map(|(address, ms)| std::iter::repeat_n(address, ms as usize));
        let sample = |(ms, address)| Sample {
            at: Nanos(ms * MILLI + MILLI / 2),
            weight: Nanos(MILLI),
            state: if address == 4 { State::Sleep } else { State::Running },
            stack: Stack { caller: 1, address },
            ..Sample::default()
        };
        (times.iter().sum::<u64>() * MILLI, (times[0] + times[1]) * MILLI, (0..).zip(addresses).map(sample).collect())
    };
    analyse(definitions, (0..100).map(frame))
}

#[test]
fn the_blame_goes_to_what_grew_and_not_to_what_takes_longest() {
    for (late, cause, function) in [
        ([19, 18, 0], HitchCause::Cpu, "collect"),
        ([40, 0, 0], HitchCause::Cpu, "physics"),
        ([26, 14, 0], HitchCause::Cpu, "main"),
        ([12, 0, 30], HitchCause::Sleep, "limit_rate"),
    ] {
        let hitches = game_with(late).hitches;
        assert_eq!(
            Vec::from_iter(hitches.iter().map(|row| (row.frame, row.cause, &*row.function))),
            [(50, cause, function)]
        );
    }
}

#[test]
fn a_callers_total_is_the_whole_frame_and_waiting_is_no_cpu_time() {
    let rows = game_with([12, 0, 8]).functions;
    let times =
        rows.iter().map(|row| (&*row.function, [row.self_ms_per_frame, row.wait_ms_per_frame, row.total_ms_per_frame]));
    assert_eq!(
        Vec::from_iter(times),
        [("physics", [12.0, 0.0, 12.0]), ("limit_rate", [0.0, 8.0, 8.0]), ("main", [0.0, 0.0, 20.0])]
    );
}

fn stack() -> impl Strategy<Value = Stack> {
    (0..8u32, 0..8u32).prop_map(|(caller, address)| Stack { caller, address })
}

fn sample() -> impl Strategy<Value = Sample> {
    let states = proptest::sample::select(&[State::Running, State::Lock, State::Io, State::Stopped, State::Queued][..]);
    let weight = prop_oneof![0..20 * MILLI, Just(0), Just(u64::MAX)];
    (0..60 * MILLI, weight, 0..3u32, states, any::<bool>(), stack()).prop_map(
        |(at, weight, thread, state, holds_lock, stack)| Sample {
            at: Nanos(at),
            weight: Nanos(weight),
            thread,
            state,
            holds_lock,
            stack,
        },
    )
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, ..crate::seeded() })]

    /// The calls may lead in circles, and to what was never defined.
    #[test]
    fn any_stacks_give_finite_times(
        calls in vec(stack(), 0..7),
        modules in vec(0..4u32, 0..7),
        frames in vec((prop_oneof![9 => Just(5 * MILLI), 1 => 0..60 * MILLI], 0..70 * MILLI, vec(sample(), 0..4)), 0..50),
    ) {
        let addresses = (1..).zip(modules).map(|(function, module)| Address { module, function, offset: function }).collect();
        let modules = vec![module(1, Owner::Game), module(2, Owner::Driver)];
        let report = analyse(Definitions { modules, addresses: (1, addresses), calls: (1, calls), ..Default::default() }, frames.into_iter());
        for row in &report.functions {
            let own = row.self_ms_per_frame + row.driver_ms_per_frame + row.wait_ms_per_frame;
            prop_assert!(own >= 0.0 && own <= row.total_ms_per_frame * 1.000_001 && row.total_ms_per_frame.is_finite(), "{row:?}");
        }
        prop_assert!(report.hitches.iter().all(|row| row.cause_ms.is_none_or(|ms| (0.0..=row.ms * 1.000_001).contains(&ms))));
    }
}
