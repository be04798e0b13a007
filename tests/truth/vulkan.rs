//! `fips explain` on Vulkan, by the wall clock and over many runs.

use crate::effects::{Scene, source};
use crate::explain::{assert_limits_are_named, assert_no_change_shows};
use crate::stage::Gpu::Lavapipe;

#[test]
fn each_limit_is_named_in_ten_runs() {
    let (grass, flat) = (Scene::new("grass.vert", "plain.frag"), Scene::new("quad.vert", "plain.frag"));
    let (blur, water) = (Scene::new("quad.vert", "blur.frag"), Scene::water());
    let limits = [
        ((&grass, "vertices=9000"), "geometry"),
        ((&flat, "instances=12"), "fill"),
        ((&blur, ""), "texture"),
        ((&water, ""), "math"),
        ((&flat, "tiny calls=3000"), "draw-calls"),
    ];
    assert_limits_are_named(limits, |(scene, switches)| scene.under("explain", Lavapipe, &[], switches));
}

#[test]
fn an_unchanged_file_shows_no_change() {
    let (scene, option) = (Scene::water(), format!("--try=it={}", source("water.frag").display()));
    assert_no_change_shows(|| scene.under("explain", Lavapipe, &[&option], ""));
}
