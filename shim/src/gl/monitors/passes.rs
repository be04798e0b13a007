//! One context's plan, and a pool of monitors for each of its passes.

use std::collections::HashMap;
use std::sync::Mutex;

use crate::counters::gl::Extension;
use crate::counters::{
    self as rules, Catalogue, Counter, CounterId, CounterPass, CounterPlan, MAX_EXTRAS, counter_matches,
};
use crate::gl::api::Gl;
use crate::sink::{PerProcess, Sink, lock};
use crate::wire::settings::StageMethod;
use crate::wire::{CounterInfo, CounterKey, Record};

/// Each one holds memory on the GPU.
const MAX_MONITORS: usize = 8_192;
/// The length of a sample, in each of Intel's sets.
const ELAPSED: &str = "GPU Time Elapsed";

pub struct Passes {
    sink: &'static Sink,
    pub plan: CounterPlan,
    pub gives_stages: bool,
    /// Whether a monitor that has worked can yet fail.
    pub may_fail_late: bool,
    pools: Vec<Pool>,
    monitors: usize,
    group_names: HashMap<u32, String>,
    /// By group.
    elapsed: HashMap<u32, Counter>,
    keys: HashMap<CounterId, CounterKey>,
}

#[derive(Default)]
struct Pool {
    counters: Vec<Counter>,
    /// The counter by which its ratios are weighted.
    weight: Option<CounterId>,
    idle: Vec<u32>,
    has_worked: bool,
    is_refused: bool,
}

pub fn wants_stages(sink: &Sink) -> bool {
    matches!(sink.settings.stages, StageMethod::Auto | StageMethod::Counters)
}

impl Passes {
    pub fn new(sink: &'static Sink, extension: &dyn Extension, renderer: &str) -> Self {
        let catalogue = Catalogue::new(extension);
        let mut plan =
            if wants_stages(sink) { plan_stages(sink, &catalogue, renderer) } else { CounterPlan::default() };
        let extras = choose_extras(sink, &plan, &catalogue, renderer);
        let group_names: HashMap<_, _> = catalogue.groups().map(|group| (group.id, group.name.clone())).collect();
        let keys = extras.iter().map(|counter| (counter.id, define(sink, &group_names[&counter.id.0], counter)));
        let keys = keys.collect();
        let with_ratios = catalogue
            .groups()
            .filter(|group| extras.iter().any(|counter| counter.is_ratio && counter.id.0 == group.id));
        let elapsed = with_ratios.flat_map(|group| catalogue.counters(group)).filter(|counter| counter.name == ELAPSED);
        let elapsed = elapsed.map(|counter| (counter.id.0, counter.clone())).collect();
        plan.add_extras(&catalogue, extras);
        let (gives_stages, may_fail_late) = (plan.family.is_some(), extension.quirks().has_one_stream);
        let mut passes = Self {
            sink,
            plan,
            gives_stages,
            may_fail_late,
            pools: Vec::new(),
            monitors: 0,
            group_names,
            elapsed,
            keys,
        };
        passes.pools = passes.plan.passes.iter().map(|pass| passes.pool_for(pass)).collect();
        passes
    }

    fn pool_for(&self, pass: &CounterPass) -> Pool {
        let weight = pass.extras.iter().find_map(|counter| self.elapsed.get(&counter.id.0));
        let mut pass = pass.clone();
        pass.extras.extend(weight.cloned());
        let counters = pass.counters().into_iter().cloned().collect();
        Pool { counters, weight: weight.map(|counter| counter.id), ..Pool::default() }
    }

    pub fn counters(&self, pass: usize) -> &[Counter] {
        &self.pools[pass].counters
    }

    pub fn extras(&self, pass: usize) -> impl Iterator<Item = (CounterKey, &Counter)> {
        self.plan.passes[pass].extras.iter().map(|counter| (self.keys[&counter.id], counter))
    }

    pub fn has_extras(&self, pass: usize) -> bool {
        !self.plan.passes[pass].extras.is_empty()
    }

    pub fn with_extras(&self) -> impl Iterator<Item = usize> {
        (0..self.pools.len()).filter(|&pass| self.has_extras(pass) && self.is_usable(pass))
    }

    pub fn weight(&self, pass: usize) -> Option<CounterId> {
        self.pools[pass].weight
    }

    /// Whether it has ratios that only the span's own time can weight.
    pub fn needs_time(&self, pass: usize) -> bool {
        self.weight(pass).is_none() && self.plan.passes[pass].extras.iter().any(|counter| counter.is_ratio)
    }

    pub fn is_usable(&self, pass: usize) -> bool {
        !self.pools[pass].is_refused
    }

    pub fn has_monitors(&self) -> bool {
        self.monitors > 0
    }

    /// Starts a monitor. Looking for an error waits for a threaded driver, so it is done only where one can arise.
    pub fn begin(&mut self, gl: &Gl, extension: &dyn Extension, pass: usize) -> Option<u32> {
        let idle = self.pools[pass].idle.pop();
        match idle {
            Some(monitor) if !self.may_fail_late => {
                extension.begin(monitor);
                return idle;
            }
            None if !self.make_room(extension) => return None,
            _ => self.monitors += usize::from(idle.is_none()),
        }
        let pool = &mut self.pools[pass];
        let (monitor, has_failed) = gl.unseen(|| {
            let monitor = idle.unwrap_or_else(|| extension.create(&pool.counters));
            extension.begin(monitor);
            monitor
        });
        if !has_failed {
            pool.has_worked = true;
            return Some(monitor);
        }
        gl.unseen(|| extension.delete(monitor));
        self.monitors -= 1;
        self.refuse(pass);
        None
    }

    fn make_room(&mut self, extension: &dyn Extension) -> bool {
        if self.monitors >= MAX_MONITORS {
            let Some(monitor) = self.pools.iter_mut().find_map(|pool| pool.idle.pop()) else {
                self.sink.warn("over 8,192 spans were in flight, and the rest got no counters");
                return false;
            };
            extension.delete(monitor);
            self.monitors -= 1;
        }
        true
    }

    pub fn give_back(&mut self, pass: usize, monitor: u32) {
        self.pools[pass].idle.push(monitor);
    }

    pub fn delete_idle(&mut self, extension: &dyn Extension) {
        self.pools.iter_mut().flat_map(|pool| pool.idle.drain(..)).for_each(|monitor| extension.delete(monitor));
        self.monitors = 0;
    }

    pub fn abandon(&mut self) {
        self.pools.iter_mut().for_each(|pool| pool.is_refused = true);
        self.gives_stages = false;
    }

    /// Drops a pass. One that the user's counters may have spoilt is first tried again in two halves.
    pub fn refuse(&mut self, pass: usize) {
        let CounterPass { for_stages, extras } = &mut self.plan.passes[pass];
        if !self.may_fail_late && !self.pools[pass].has_worked && !for_stages.is_empty() && !extras.is_empty() {
            let half = CounterPass { for_stages: Vec::new(), extras: std::mem::take(extras) };
            self.pools[pass] = self.pool_for(&self.plan.passes[pass]);
            self.pools.push(self.pool_for(&half));
            return self.plan.passes.push(half);
        }
        self.pools[pass].is_refused = true;
        let is_lost = |figure: &rules::Figure| figure.parts.iter().any(|part| part.pass == pass);
        self.gives_stages &= !self.plan.plain_figures().iter().any(is_lost);
        let counters = self.plan.passes[pass].counters();
        let name = |counter: &&Counter| format!("{}/{}", self.group_names[&counter.id.0], counter.name);
        let names: Vec<String> = counters.iter().take(3).map(name).collect();
        let more = if counters.len() > names.len() { ", ..." } else { "" };
        let next_step =
            if self.may_fail_late { "close other profilers, and see `fips doctor`" } else { "ask for fewer" };
        self.sink.warn(&format!(
            "the driver refused a set of counters, which was dropped ({}{more}); {next_step}",
            names.join(", ")
        ));
    }
}

fn plan_stages(sink: &Sink, catalogue: &Catalogue, renderer: &str) -> CounterPlan {
    let settings = &sink.settings;
    let plan = CounterPlan::for_stages(catalogue, &rules::families(&settings.counter_rules), renderer);
    if rules::are_unused(&settings.counter_rules, &plan) {
        sink.warn(&format!("no family in the rules file fits {renderer}; check its names with `fips counters`"));
    }
    match &plan.family {
        Some(family) => sink.log(format_args!("stage counters follow the rules for {family}")),
        None if settings.stages == StageMethod::Counters => {
            sink.warn(&format!("no rule maps the counters of {renderer} to stages; see `fips doctor`"));
        }
        None => {}
    }
    plan
}

fn choose_extras(sink: &Sink, plan: &CounterPlan, catalogue: &Catalogue, renderer: &str) -> Vec<Counter> {
    let patterns = &sink.settings.counters;
    for pattern in patterns {
        if !catalogue.all().any(|(group, counter)| counter_matches(pattern, group, counter)) {
            sink.warn(&format!("no counter of {renderer} matches \"{pattern}\"; `fips counters` lists them"));
        }
    }
    let mut extras = plan.choose_extras(catalogue, patterns);
    if extras.len() > MAX_EXTRAS {
        sink.warn("--counters matches more than 4,096 counters; only that many are read");
        extras.truncate(MAX_EXTRAS);
    }
    extras
}

/// A counter has one key in the process, however many contexts read it.
fn define(sink: &Sink, group: &str, counter: &Counter) -> CounterKey {
    static KEYS: PerProcess<Mutex<HashMap<[String; 2], CounterKey>>> = PerProcess::new();
    let mut keys = lock(KEYS.get_or_init(Mutex::default));
    let key = CounterKey(keys.len() as u32);
    *keys.entry([group.to_owned(), counter.name.clone()]).or_insert_with_key(|names| {
        let ([group, name], unit) = (names.clone(), counter.unit.clone());
        sink.send(&Record::Counter(CounterInfo { key, group, name, unit, is_ratio: counter.is_ratio }));
        key
    })
}
