//! Advises less anisotropic filtering. That is a sampler's state, so there is no patch.

use super::{Case, Fix};

pub fn find(case: &Case) -> Vec<Fix> {
    let now = case.seen.anisotropy;
    let fix = |most: u8| Fix {
        words: match most {
            1 => format!("turn off anisotropic filtering, which is {now}x, for its textures"),
            _ => format!("filter its textures with {most}x anisotropy in place of {now}x"),
        },
        anisotropy: Some(most),
        anchor: most.into(),
        ..Fix::default()
    };
    [(now > 1).then_some(1), (now >= 4).then_some((now / 4).max(2))].into_iter().flatten().map(fix).collect()
}
