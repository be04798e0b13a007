//! The macros that a driver defines before a shader's first line.

use std::collections::BTreeMap;

use super::text::{Line, tokens};

/// What is known of the driver that compiled a shader.
#[derive(Clone, Copy)]
pub struct Driver<'a> {
    pub is_es: bool,
    /// Whether it has each extension. One that is not listed may be there or not.
    pub extensions: &'a BTreeMap<String, bool>,
}

/// A driver's macros for one shader, whose `#version` decides several.
pub(super) struct Macros<'a> {
    version: u32,
    is_es: bool,
    is_compatibility: bool,
    extensions: &'a BTreeMap<String, bool>,
}

impl<'a> Macros<'a> {
    pub fn new(lines: &[Line], driver: Driver<'a>) -> Self {
        let stated = lines.iter().filter_map(Line::directive).find(|(name, _)| *name == "version");
        let mut words = stated.into_iter().flat_map(|(_, rest)| tokens(rest));
        let version = words.next().and_then(|number| number.parse().ok());
        let (version, profile) = (version.unwrap_or(if driver.is_es { 100 } else { 110 }), words.next());
        Self {
            version,
            is_es: version == 100 || profile == Some("es"),
            is_compatibility: profile == Some("compatibility"),
            extensions: driver.extensions,
        }
    }

    /// It gives the preprocessor `__VERSION__`.
    pub fn version_line(&self) -> String {
        format!("#version {}{}\n", self.version, if self.is_es && self.version > 100 { " es" } else { "" })
    }

    /// `None` where drivers differ, and this one's answer is not known.
    pub fn defines(&self, name: &str) -> Option<bool> {
        let has_profiles = !self.is_es && self.version >= 150;
        match name {
            "GL_ES" => Some(self.is_es),
            "GL_FRAGMENT_PRECISION_HIGH" => (self.version != 100).then_some(self.version >= 130),
            "GL_core_profile" => (!self.is_compatibility).then_some(has_profiles),
            "GL_compatibility_profile" => Some(self.is_compatibility),
            "GL_es_profile" => (!self.is_es).then_some(false),
            _ if is_extension(name) => self.extensions.get(name).copied(),
            _ => Some(false),
        }
    }
}

/// Such as `GL_ARB_gpu_shader5`, and not `GL_ES` or `GL_core_profile`.
fn is_extension(name: &str) -> bool {
    let parts = name.strip_prefix("GL_").and_then(|rest| rest.split_once('_'));
    parts.is_some_and(|(vendor, _)| vendor != "FRAGMENT" && !vendor.contains(char::is_lowercase))
}

/// The extensions that a text may test for.
pub fn extensions_named(text: &str) -> impl Iterator<Item = &str> {
    let lines = text.split(['\n', '\r']).filter(|line| line.contains("GL_"));
    lines.flat_map(tokens).filter(|token| token.len() < 100 && is_extension(token))
}
