//! Finds a file's lines in a shader that an engine pasted them into. All must be there, in order, with nothing between
//! them that the file does not leave room for.

use std::collections::{HashMap, HashSet};

use super::code::CodeLine;
use crate::shader::text::is_identifier;

/// Engines replace these to suit the version of GLSL.
const LEGACY_WORDS: [&str; 7] =
    ["attribute", "varying", "texture2D", "texture2DLod", "texture3D", "textureCube", "gl_FragColor"];
/// A text of many equal lines would otherwise take time in proportion to their square.
const STEPS_PER_LINE: usize = 32;

pub struct Haystack<'a> {
    pub lines: &'a [CodeLine],
    pub hashes: HashSet<u64>,
    pub shapes: HashSet<u64>,
    pub words: HashSet<&'a str>,
}

pub struct Placement {
    /// For each of the section's lines that the shader has, its index in the shader's, and its number in the file.
    pub indices: Vec<usize>,
    pub numbers: Vec<usize>,
    /// Whether the shader has them all.
    pub is_whole: bool,
    /// The bytes of code that it explains.
    pub weight: usize,
    pub is_renamed: bool,
    /// How many lines have the same layout and comments too.
    pub likeness: usize,
}

impl<'a> Haystack<'a> {
    pub fn new(lines: &'a [CodeLine]) -> Self {
        Self {
            lines,
            hashes: lines.iter().map(|line| line.hash).collect(),
            shapes: lines.iter().map(|line| line.shape).collect(),
            words: lines.iter().flat_map(CodeLine::tokens).collect(),
        }
    }

    pub fn place(&self, section: &[CodeLine]) -> Option<Placement> {
        if !section.iter().all(|line| self.shapes.contains(&line.shape)) {
            return None;
        }
        let (mut indices, mut renames) = (Vec::with_capacity(section.len()), HashMap::new());
        let mut steps = STEPS_PER_LINE * self.lines.len();
        for run in section.chunk_by(|_, next| !next.follows_gap) {
            let from = indices.last().map_or(0, |last| last + 1);
            let mut starts = (from..self.lines.len()).filter(|&start| self.lines[start].shape == run[0].shape);
            indices.extend(starts.find_map(|start| self.follow(run, start, &mut renames, &mut steps))?);
        }
        let pairs = || section.iter().zip(indices.iter().map(|&index| &self.lines[index]));
        Some(Placement {
            weight: pairs().map(|(_, ours)| ours.text.len()).sum(),
            is_renamed: pairs().any(|(theirs, ours)| theirs.hash != ours.hash),
            likeness: pairs().filter(|(theirs, ours)| theirs.look == ours.look).count(),
            numbers: section.iter().map(|line| line.number).collect(),
            is_whole: true,
            indices,
        })
    }

    fn follow<'b>(
        &self,
        run: &'b [CodeLine],
        mut at: usize,
        renames: &mut HashMap<&'b str, &'a str>,
        steps: &mut usize,
    ) -> Option<Vec<usize>> {
        let (mut indices, mut added) = (Vec::new(), HashMap::new());
        for line in run {
            loop {
                *steps = steps.checked_sub(1)?;
                let ours = self.lines.get(at)?;
                at += 1;
                if ours.hash == line.hash
                    || ours.shape == line.shape && self.is_renamed(line, ours, renames, &mut added)
                {
                    break;
                }
                // Engines put their settings wherever the language lets them.
                if indices.is_empty() || !["# define ", "const "].iter().any(|start| ours.text.starts_with(start)) {
                    return None;
                }
            }
            indices.push(at - 1);
        }
        renames.extend(added);
        Some(indices)
    }

    /// A name may gain a prefix or a suffix, if it does so everywhere. Any other change may be another shader.
    fn is_renamed<'b>(
        &self,
        theirs: &'b CodeLine,
        ours: &'a CodeLine,
        known: &HashMap<&'b str, &'a str>,
        added: &mut HashMap<&'b str, &'a str>,
    ) -> bool {
        let changes: Vec<_> = theirs.tokens().zip(ours.tokens()).filter(|(old, new)| old != new).collect();
        let is_sound = changes.iter().all(|&(old, new)| {
            let affix = new.strip_prefix(old).or_else(|| new.strip_suffix(old));
            let is_consistent = known.get(old).or(added.get(old)).is_none_or(|&before| before == new);
            LEGACY_WORDS.contains(&old)
                || is_identifier(old)
                    && !self.words.contains(old)
                    && is_consistent
                    && affix.is_some_and(|affix| affix.contains('_'))
        });
        if is_sound {
            added.extend(changes);
        }
        is_sound
    }
}
