//! Says which processes crashed, and why a run measured nothing: the one cause that the evidence shows, or else each that it
//! leaves open.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use fips_shim::wire::control::{GAMESCOPE, Host, Library};

use super::options::{FrameEnd, Options};
use super::profile::Profile;
use crate::analysis::collect::Process;
use crate::record::inject::{Executable, Injector, Session, excluding_settings, unreached_game, without_loader};
use crate::ui::error::Error;

const IS_MACOS: bool = cfg!(any(target_os = "macos", metal_double));
const PRELOAD_VARIABLE: &str = if IS_MACOS { "DYLD_INSERT_LIBRARIES" } else { "LD_PRELOAD" };
const LOOK_EVERY: Duration = Duration::from_millis(100);
const MAX_NAMES: usize = 5;

pub struct Diagnosis {
    program: Executable,
    injector: Injector,
    /// A game that was seen running without the shim.
    unreached: Option<Error>,
    next_look: Instant,
}

/// How the run went.
pub struct Facts<'a> {
    pub session: &'a Session,
    pub options: &'a Options,
    /// The program's exit status, if it failed by itself.
    pub failure: Option<i32>,
    /// Whether the user or a limit cut it short.
    pub was_ended: bool,
    pub is_paused: bool,
    /// A process that was left running.
    pub abandoned: Option<&'a str>,
}

impl Diagnosis {
    pub fn new(program: Executable, injector: Injector) -> Self {
        Self { program, injector, unreached: None, next_look: Instant::now() + LOOK_EVERY }
    }

    /// To be called while nothing has rendered, since a process that has ended leaves nothing to look at.
    pub fn look(&mut self, session: &Session, is_last_chance: bool) {
        let started = Instant::now();
        if self.unreached.is_none() && (is_last_chance || started >= self.next_look) {
            self.unreached = unreached_game(&self.injector, &session.folders());
            self.next_look = started + LOOK_EVERY.max(100 * started.elapsed());
        }
    }

    pub fn warnings(&mut self, facts: &Facts, profile: &Profile) -> Vec<String> {
        let ring_error = facts.session.ring_error().map(|error| {
            let hint = match error.raw_os_error() {
                Some(libc::ENOSPC | libc::EDQUOT) => "free some space in /dev/shm",
                _ => "profile it alone, or let it keep its user, limits and files until it has made a context",
            };
            Error::new(format!("a process was not measured, as it could not make a file to record into: {error}"), hint)
        });
        let obstacle = self.program.obstacle.take().filter(|_| profile.frames() == 0);
        let obstacles = obstacle.or(self.injector.late_obstacle()).into_iter().chain(ring_error);
        let known = Vec::from_iter(facts.session.crashes().into_iter().map(crash).chain(obstacles));
        if !known.is_empty() {
            return known.iter().map(sentence).collect();
        }
        if let Some(main) = profile.main() {
            return why_no_figures(facts, profile, main).iter().map(sentence).collect();
        }
        let hosts = facts.session.hosts();
        match &self.why_no_context(facts, &hosts)[..] {
            [cause] => vec![format!("no frames: {}", sentence(cause))],
            causes => {
                let lines = causes.iter().map(|cause| format!("possible cause: {}", sentence(cause)));
                [heading(&hosts)].into_iter().chain(lines).collect()
            }
        }
    }

    fn why_no_context(&mut self, facts: &Facts, hosts: &[Host]) -> Vec<Error> {
        let is_foreign = || without_loader(&self.program.path).filter(|_| hosts.is_empty());
        if let Some(cause) = self.unreached.take().or_else(is_foreign) {
            return vec![cause];
        }
        let user_of = |library| hosts.iter().rfind(|host| host.libraries.contains(&library) && host.name != GAMESCOPE);
        if let Some(Host { name, .. }) = user_of(Library::OsMesa) {
            let cause = format!("{name} renders with OSMesa, and OSMesa is not measured");
            return vec![Error::new(cause, "have it use GLX, or EGL, which needs no display either")];
        }
        let vulkan = user_of(Library::Vulkan).map(|Host { name, .. }| {
            let cause = format!("{name} loaded Vulkan, and made no device through fips's layer");
            let hint = "check that it finds a driver, that it keeps XDG_DATA_DIRS, and that neither FIPS_NO_VULKAN, \
                VK_LOADER_LAYERS_DISABLE nor VK_IMPLICIT_LAYER_PATH is set";
            let of_settings = |path: PathBuf| {
                let entry = r#"{"control": "unordered_layer_location"}"#;
                format!("{} keeps out layers that it does not list, so add {entry} to its layers", path.display())
            };
            Error::new(cause, excluding_settings().map_or(hint.to_owned(), of_settings))
        });
        let opengl = user_of(Library::OpenGl).map(|host| &host.name);
        let failure = facts.failure.map(|status| {
            let has_display = ["DISPLAY", "WAYLAND_DISPLAY"].iter().any(|name| std::env::var_os(name).is_some());
            let hint = if opengl.is_some() && !has_display {
                "there is no display, so if it needs one, put xvfb-run before fips"
            } else {
                "check its own output, and that it runs without fips"
            };
            Error::new(format!("the program ended with status {status} before it made a context"), hint)
        });
        // With no graphics library in sight, the status may be that of a game that fips did not reach.
        if vulkan.is_some() || opengl.is_some() && failure.is_some() {
            return vulkan.into_iter().chain(failure).collect();
        }
        match opengl.filter(|_| facts.was_ended) {
            Some(name) => {
                let cause = format!("{name} loaded OpenGL, and was ended before it made a context");
                vec![Error::new(cause, "let it run for longer")]
            }
            None => failure.into_iter().chain(guesses(facts, opengl)).collect(),
        }
    }
}

fn crash(((name, signal), count): ((String, &str), usize)) -> Error {
    let who = if count > 1 { format!("{count} processes") } else { "a process".to_owned() };
    Error::new(
        format!("{who} that rendered ({name}) crashed with {signal}"),
        "if that does not happen without fips, please report it, with -v output",
    )
}

fn sentence(error: &Error) -> String {
    format!("{}; {}", error.cause, error.hint)
}

/// What is known, above a list of guesses.
fn heading(hosts: &[Host]) -> String {
    let mut names: Vec<&str> = hosts.iter().map(|host| host.name.as_str()).take(MAX_NAMES).collect();
    names.extend((hosts.len() > MAX_NAMES).then_some("others"));
    let evidence = match (names.join(", "), IS_MACOS) {
        (names, _) if names.is_empty() => "Its library was loaded into no process".to_owned(),
        (names, true) => format!("It was loaded into {names}, which made no OpenGL context or Metal device"),
        (names, false) if hosts.iter().all(|host| host.libraries.is_empty()) => {
            format!("It was loaded into {names}, which opened no graphics library")
        }
        (names, false) => format!("It was loaded into {names}, which made no OpenGL context or Vulkan device"),
    };
    format!("no frames: the program drew nothing that fips could see. {evidence}")
}

/// What leaves no trace, if the game is over before fips has looked at it or is no descendant.
fn guesses(facts: &Facts, opengl: Option<&String>) -> Vec<Error> {
    let guesses = [
        opengl.map(|name| (format!("{name} loaded OpenGL but had no use for it"), "check its options and its output")),
        facts.was_ended.then(|| ("it was ended before the game had started".to_owned(), "let it run for longer")),
        facts.abandoned.map(|name| {
            (format!("{name} had not rendered when fips stopped waiting"), "have the wrapper wait for the game")
        }),
        Some((
            "it hands over to a process that was already running, such as Steam".to_owned(),
            "put `fips -o FOLDER --force %command%` in the game's launch options",
        )),
        Some((format!("a wrapper replaces {PRELOAD_VARIABLE}"), "have it add to that variable, or run fips inside it")),
        (!IS_MACOS).then(|| {
            ("the game runs in a container that hides fips's cache".to_owned(), "share that, or run fips inside")
        }),
        Some((
            "a wrapper starts a game that the loader injects nothing into".to_owned(),
            "give fips the game itself, and it will say why",
        )),
    ];
    guesses.into_iter().flatten().map(|(cause, hint)| Error::new(cause, hint)).collect()
}

/// For a run in which a process did make a context.
fn why_no_figures(facts: &Facts, profile: &Profile, main: &Process) -> Option<Error> {
    let (options, presents) = (facts.options, main.window.frames_seen());
    let has_ended_frames = main.window.ended_by.is_some();
    if profile.frames() == 0 && presents > 0 && options.skip >= presents {
        Some(Error::new(
            format!("no frames are left: the program drew {presents}, and --skip is {}", options.skip),
            "skip fewer",
        ))
    } else if profile.contexts.iter().all(|context| context.calls == 0) {
        Some(Error::new(
            "the program made a context but drew nothing",
            "let it run for longer, and check its own output for errors",
        ))
    } else if options.frame_end != FrameEnd::Auto && !has_ended_frames {
        Some(Error::new(
            "no call of the kind that --frame-end names followed a draw, so the run is one frame",
            "choose another, or leave the option out",
        ))
    } else if profile.frames() > 0 && !main.has_times {
        let hint = if facts.is_paused {
            "send SIGUSR1 to fips to start timing"
        } else {
            "`fips doctor` says which clock works on this driver"
        };
        Some(Error::new("no frame was timed, so there are only call counts", hint))
    } else {
        None
    }
}
