//! What work is charged to: a program's identity, its stages and its label.

use crate::sink::{Definition, Sink};
use crate::wire::{Builtin, ProgramId, ProgramKey, ShaderHash, Stage};

/// A row of the report.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Program {
    pub key: ProgramKey,
    /// Empty for an operation, and for a program whose shaders were not seen.
    pub stages: StageSet,
    /// Whether fips has seen its shaders, and they write nothing but their outputs.
    pub is_pure: bool,
}

/// Bits by index in [`Stage::ALL`].
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct StageSet(u16);

/// What a back end knows of one of the game's objects.
pub struct ProgramObject<'a> {
    /// Objects with the same hashes are one program.
    pub hashes: &'a [ShaderHash],
    pub stages: StageSet,
    pub is_pure: bool,
    /// The name that the game gave it, or nothing.
    pub label: &'a str,
}

impl Program {
    /// `define` is called only for a program that is new.
    ///
    /// Of the objects that make one program, the last to be registered with a label names it. So renaming an object
    /// takes effect, and an unnamed twin takes no name away.
    pub fn register(sink: &Sink, object: ProgramObject, define: impl FnOnce() -> Definition) -> Self {
        let ProgramObject { hashes, stages, is_pure, label } = object;
        let unattributed = Self::from(Builtin::Unattributed);
        let key = if hashes.is_empty() { unattributed.key } else { sink.program(ProgramId::of(hashes), define) };
        if key == unattributed.key {
            return unattributed;
        }
        if !label.is_empty() {
            sink.label(key, label);
        }
        Self { key, stages, is_pure }
    }

    pub fn has(self, stage: Stage) -> bool {
        self.stages.has(stage)
    }
}

impl From<Builtin> for Program {
    fn from(builtin: Builtin) -> Self {
        let draws = builtin == Builtin::FixedFunction;
        let stages = if draws { [Stage::Vertex, Stage::Fragment].into_iter().collect() } else { StageSet::default() };
        Self { key: builtin.key(), stages, is_pure: draws }
    }
}

impl StageSet {
    pub fn with(self, stage: Stage) -> Self {
        Self(self.0 | 1 << stage as u16)
    }

    pub fn has(self, stage: Stage) -> bool {
        self == self.with(stage)
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn is_only(self, stage: Stage) -> bool {
        self == Self::default().with(stage)
    }

    /// What to call all that comes before the rasterizer, if anything does.
    pub fn vertex_side(self) -> Option<Stage> {
        let mut before = Stage::ALL.iter().copied().filter(|&stage| stage < Stage::Fragment && self.has(stage));
        before.next().map(|first| if before.next().is_some() { Stage::PreRaster } else { first })
    }
}

impl FromIterator<Stage> for StageSet {
    fn from_iter<I: IntoIterator<Item = Stage>>(stages: I) -> Self {
        stages.into_iter().fold(Self::default(), Self::with)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sink::testing::TestSink;
    use crate::wire::settings::Every;
    use crate::wire::{Kind, Record};

    #[test]
    fn twins_are_one_program_named_by_the_last_that_has_a_label() {
        let mut test = TestSink::new(Every::Auto);
        let register = |(hashes, label): ([u64; 2], &str)| {
            let object =
                ProgramObject { hashes: &hashes.map(ShaderHash), stages: StageSet::default(), is_pure: true, label };
            let (shaders, inputs, compile, derived_label) = Default::default();
            Program::register(test.sink, object, || Definition {
                kind: Kind::Graphics,
                shaders,
                inputs,
                compile,
                derived_label,
            })
            .key
        };
        let keys = [([1, 2], "old"), ([2, 1], "new"), ([1, 2], ""), ([1, 3], "")].map(register);
        assert!(keys[..3] == [keys[0]; 3] && keys[3] != keys[0]);
        let labels =
            test.records(|record| if let Record::Label { text, .. } = record { Some(text.to_owned()) } else { None });
        assert_eq!(labels, ["old", "new"]);
    }

    #[test]
    fn several_stages_before_the_rasterizer_share_one_name() {
        use Stage::*;
        let side = |stages: &[Stage]| stages.iter().copied().collect::<StageSet>().vertex_side();
        assert_eq!(side(&[Vertex, Fragment]), Some(Vertex));
        assert_eq!(side(&[Task, Mesh, Fragment]), Some(PreRaster));
        assert_eq!([side(&[Fragment]), side(&[Compute])], [None; 2]);
    }
}
