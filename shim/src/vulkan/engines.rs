//! What is known of particular translators, compositors and overlays.

use std::borrow::Cow;

use crate::loader::objects;
use crate::wire::control::{GAMESCOPE, Library};

/// The libraries of layers that draw or present, with their names.
const OVERLAYS: [(&str, &str); 5] = [
    ("steamoverlayvulkanlayer.so", "Steam's overlay"),
    ("libMangoHud.so", "MangoHud"),
    ("libVkLayer_MESA_overlay.so", "Mesa's overlay"),
    ("libvkbasalt.so", "vkBasalt"),
    ("liblsfg-vk.so", "lsfg-vk"),
];

/// Those that are loaded, and hold none of these addresses.
pub fn overlays_besides(functions: &[usize]) -> Vec<&'static str> {
    let mut names = Vec::new();
    objects::for_each(|object| {
        let Some(&(_, name)) = OVERLAYS.iter().find(|row| row.0.as_bytes() == object.file()) else { return };
        if !object.segments(libc::PT_LOAD).any(|(range, _)| functions.iter().any(|address| range.contains(address))) {
            names.push(name);
        }
    });
    names
}

/// Whether an instance's work is not the game's to count: it is a compositor's, or OpenGL that was counted above it.
pub fn is_passed_through(application: &str, engine: &str) -> bool {
    let mut has_opengl = false;
    // A game that has ANGLE built in makes no call that fips could see above it.
    objects::for_each(|object| has_opengl |= Library::named(object.file()) == Some(Library::OpenGl));
    application == GAMESCOPE || engine == "mesa zink" || engine == "ANGLE" && has_opengl
}

/// DXVK counts the passes of a frame in their labels, so a number means another pass whenever one comes or goes.
pub fn scope_name<'a>(engine: &str, label: &'a str) -> Cow<'a, str> {
    let without_count = || {
        let (kind, rest) =
            label.split_once(" pass ").filter(|parts| ["Render", "Color", "Depth"].contains(&parts.0))?;
        let targets = rest.trim_start_matches(|c: char| c.is_ascii_digit());
        targets.starts_with(" (").then(|| format!("{kind} pass{targets}"))
    };
    (engine == "DXVK").then(without_count).flatten().map_or(label.into(), Cow::from)
}
