//! Finds a program's `SHADER_NAME`, and the words of its alias.

use fips_shim::wire::{Input, InputKind, limits};

use super::labels::{Role, Vocabulary, Word};

const WORDS_PER_SHADER: usize = 192;
/// In a longer source, most of the code is likely to be switched off.
const SMALL_SOURCE_BYTES: usize = 8_192;
const WORD_BYTES: usize = 40;

#[derive(Clone, Default)]
pub struct Traits {
    /// From `#define SHADER_NAME`.
    pub(super) name: Option<String>,
    pub(super) words: Vec<Word>,
}

impl Traits {
    pub fn of_source(source: &str, vocabulary: &mut Vocabulary) -> Self {
        let mut traits = Self::default();
        if source.starts_with("!!") {
            traits.add(vocabulary, Role::Construct, "assembly");
        }
        let (code, mut depth) = (without_comments(source), 0u32);
        for line in code.lines() {
            if traits.words.len() >= WORDS_PER_SHADER {
                break;
            }
            match line.trim_start().strip_prefix('#') {
                Some(directive) if directive.trim_start().starts_with("if") => depth += 1,
                Some(directive) if directive.trim_start().starts_with("endif") => depth = depth.saturating_sub(1),
                Some(directive) => traits.read_directive(directive, depth > 0, vocabulary),
                None => traits.read_code(line, vocabulary),
            }
        }
        // Tells a blur from the copy that has the same inputs.
        let is_read = |call: &&str| {
            call.rsplit(|c: char| !c.is_alphanumeric()).next().is_some_and(|name| name.starts_with("texture"))
        };
        let reads = code.split('(').filter(is_read).count();
        if reads > 2 && code.len() < SMALL_SOURCE_BYTES {
            traits.add(vocabulary, Role::Construct, &format!("{reads} texture reads"));
        }
        traits
    }

    pub fn of_program<'a>(
        shaders: impl Iterator<Item = &'a Self>,
        inputs: &[Input],
        vocabulary: &mut Vocabulary,
    ) -> Self {
        let mut traits = Self::default();
        for input in inputs.iter().take(limits::INPUTS_PER_PROGRAM) {
            let role = match input.kind {
                InputKind::Sampler => Role::Sampler,
                InputKind::Uniform => Role::Uniform,
                InputKind::Attribute => Role::Attribute,
            };
            // "lights[3].colour" is known by "lights".
            traits.add(vocabulary, role, input.name.split('[').next().unwrap_or_default());
        }
        for shader in shaders {
            traits.name = shader.name.clone().or(traits.name);
            shader.words.iter().for_each(|&word| traits.push(word));
        }
        traits
    }

    /// A definition under a condition may not apply, and is seldom one that picks a variant.
    fn read_directive(&mut self, directive: &str, is_conditional: bool, vocabulary: &mut Vocabulary) {
        let Some(definition) = directive.trim_start().strip_prefix("define") else { return };
        let (name, value) = definition.trim().split_once(char::is_whitespace).unwrap_or((definition.trim(), ""));
        let value = value.trim().trim_matches('"');
        if name == "SHADER_NAME" && !value.is_empty() {
            self.name = Some(limits::clip(value, limits::LABEL_BYTES).to_owned());
        } else if !is_conditional && (value.is_empty() || value == "1") {
            self.add(vocabulary, Role::Define, name);
        } else if !is_conditional && value.len() < 4 && value.parse::<u32>().is_ok() {
            self.add(vocabulary, Role::Define, &format!("{name}={value}"));
        }
    }

    fn read_code(&mut self, line: &str, vocabulary: &mut Vocabulary) {
        let identifiers =
            |text| str::split(text, |c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty());
        for word in identifiers(line) {
            match word {
                "for" | "while" => self.add(vocabulary, Role::Construct, "loop"),
                "if" => self.add(vocabulary, Role::Construct, "branch"),
                "discard" => self.add(vocabulary, Role::Construct, "discard"),
                _ => {}
            }
        }
        // A function's definition starts with a type and a name.
        if let Some((head, _)) = line.split_once('(')
            && let [kind, name] = head.split_whitespace().collect::<Vec<_>>()[..]
            && [kind, name].iter().all(|word| identifiers(word).eq([*word]))
            && !["return", "else", "case"].contains(&kind)
            && name != "main"
        {
            self.add(vocabulary, Role::Function, &format!("{name}()"));
        }
    }

    fn add(&mut self, vocabulary: &mut Vocabulary, role: Role, text: &str) {
        if let Some(word) = vocabulary.word(role, limits::clip(text, WORD_BYTES)) {
            self.push(word);
        }
    }

    fn push(&mut self, word: Word) {
        if !self.words.contains(&word) {
            self.words.push(word);
        }
    }
}

fn without_comments(mut source: &str) -> String {
    let mut code = String::with_capacity(source.len());
    while let Some(slash) = source.find('/') {
        code.push_str(&source[..slash]);
        let rest = &source[slash + 1..];
        source = if rest.starts_with('/') {
            rest.find('\n').map_or("", |end| &rest[end..])
        } else if let Some(comment) = rest.strip_prefix('*') {
            comment.split_once("*/").map_or("", |(_, after)| after)
        } else {
            code.push('/');
            rest
        };
    }
    code + source
}

#[cfg(test)]
mod tests {
    use fips_shim::wire::Kind;
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn shader_name_is_read_unless_commented_out() {
        let name = |source| Traits::of_source(source, &mut Vocabulary::default()).name;
        assert_eq!(name("# define SHADER_NAME  \"sky/box\" // day\r\n").as_deref(), Some("sky/box"));
        assert_eq!(name("/*\n#define SHADER_NAME old\n*/"), None);
    }

    #[test]
    fn a_label_leads_with_what_sets_the_program_apart() {
        let mut vocabulary = Vocabulary::default();
        let mut program = |source, sampler: &str| {
            let shader = Traits::of_source(source, &mut vocabulary);
            let inputs = [("mvp", InputKind::Uniform), (sampler, InputKind::Sampler)];
            let inputs = inputs.map(|(name, kind)| Input { name: name.to_owned(), kind });
            let traits = Traits::of_program([&shader].into_iter(), &inputs, &mut vocabulary);
            vocabulary.count(&traits);
            traits
        };
        let programs = [
            program("#define USE_FOG\n", "albedo"),
            program("", "shadow_map"),
            program("vec3 wave(float t) {", "albedo"),
        ];
        let labels = programs.map(|traits| vocabulary.label(&traits, Kind::Graphics));
        assert_eq!(labels, ["USE_FOG, albedo", "shadow_map", "wave(), albedo"]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_source_gets_a_short_label(source in r"(#define |/\*|\*/|//|\n|\(| |for|é|[a-z]{1,60}){0,40}") {
            let mut vocabulary = Vocabulary::default();
            let traits = Traits::of_source(&source, &mut vocabulary);
            vocabulary.count(&traits);
            prop_assert!((1..=130).contains(&vocabulary.label(&traits, Kind::Graphics).len()));
        }
    }
}
