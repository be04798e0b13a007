//! What experiments ask of a shader, be it GLSL or SPIR-V: its sites, and variants with a stand-in for one.

use std::ops::RangeInclusive;

use fips_shim::wire::experiments::Code;

/// This many lines that read one texture also make a site together, as in a blur that is written out.
pub const MIN_GROUP: usize = 3;

/// Each error says why that variant is not safe.
pub trait Variants: Send {
    /// Only code that the entry point leads to, and whose result is used.
    fn sites(&self) -> &[Site];
    /// The sites directly in that one, or in `main`, with the likeliest cost first. A function is in each of its callers.
    fn inside(&self, site: Option<usize>) -> Vec<usize>;
    /// The sites inside one that is refused may still be safe.
    fn without(&self, site: usize) -> Result<Code, String>;
    /// A fragment shader whose outputs cost nothing to work out. Its alpha is 1.
    fn flat(&self) -> Result<Code, String>;
    /// With every texture read replaced that may be. `None` if it has none, and an error if all must stay.
    fn free_textures(&self) -> Result<Option<Code>, String>;
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Function,
    Loop,
    Branch,
    Texture,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Site {
    pub kind: Kind,
    /// Such as `ripple()`, `for loop in main()`, `texture(u_Normal)` or `9 reads of u_Scene`.
    pub name: String,
    /// From 1, in the listing that the report shows, whatever `#line` says.
    pub lines: RangeInclusive<usize>,
    /// The user's file and its lines, where the listing does not lead to them.
    pub origin: Option<(String, RangeInclusive<usize>)>,
}

/// `R` is a region of the code.
pub struct SiteTree<R> {
    pub all: Vec<Site>,
    /// For each site, the regions that it stands for.
    pub members: Vec<Vec<R>>,
    /// For each site, those directly in it, by falling cost.
    inside: Vec<Vec<usize>>,
    pub in_main: Vec<usize>,
}

impl<R> Default for SiteTree<R> {
    fn default() -> Self {
        Self { all: Vec::new(), members: Vec::new(), inside: Vec::new(), in_main: Vec::new() }
    }
}

impl<R> SiteTree<R> {
    pub fn add(&mut self, site: Site, members: Vec<R>, inside: Vec<usize>) -> usize {
        self.all.push(site);
        self.members.push(members);
        self.inside.push(inside);
        self.all.len() - 1
    }

    pub fn inside(&self, site: Option<usize>) -> Vec<usize> {
        site.map_or(&self.in_main, |site| &self.inside[site]).clone()
    }
}

/// The stand-ins for those texture reads that may have one. It is an error if there are reads, and none may.
pub fn free_reads<T>(each: impl Iterator<Item = Result<T, String>>) -> Result<Vec<T>, String> {
    let (free, kept): (Vec<_>, Vec<_>) = each.partition(Result::is_ok);
    match kept.into_iter().find_map(Result::err).filter(|_| free.is_empty()) {
        Some(reason) => Err(format!("every texture read must stay; of the first, {reason}")),
        None => Ok(free.into_iter().flatten().collect()),
    }
}

/// Why a result must stay as it is. Those that matter most come first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Need {
    Discard,
    Depth,
    Coverage,
    Store,
    Barrier,
    NextStage,
    Rounds,
    Address,
    Branch,
}

impl Need {
    pub fn reason(self) -> &'static str {
        match self {
            Self::Discard => "it decides which pixels are discarded",
            Self::Depth => "it decides the depth that is written",
            Self::Coverage => "it decides which pixels are covered",
            Self::Store => "it decides what is stored to memory, or where",
            Self::Barrier => "it holds a barrier, or decides whether one is reached",
            Self::NextStage => "the next stage needs its result to shade the same pixels",
            Self::Rounds => "it decides how often a loop runs",
            Self::Address => "it decides which buffer or texture is read",
            Self::Branch => "it decides whether much slower code runs",
        }
    }
}
