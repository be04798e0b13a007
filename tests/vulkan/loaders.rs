//! The layer asks nothing of a loader, an instance or a device that a program need not give it.

use fips_tests::{Driver, Run, compile};

use crate::stage::Gpu::Lavapipe;

/// Chromium ships a far newer loader than the system's, and a driver that is not Mesa's.
const LOADERS: [&str; 2] = ["libvulkan.so.1", "/usr/lib/chromium/libvulkan.so.1"];
const SWIFTSHADER: &str = "/usr/lib/chromium/vk_swiftshader_icd.json";

/// `driver` is a manifest to use in place of lavapipe's.
fn assert_every_round_is_measured(loader: &str, driver: Option<&str>, endings: &[&str]) {
    let mut run = Run::on(Driver::Llvmpipe, &["--every=1"]);
    Lavapipe.select(&mut run.command).envs(driver.map(|manifest| ("VK_ICD_FILENAMES", manifest)));
    let run = run.with(|fips| fips.arg(compile("vulkan/bare.c", &[])).arg(loader).args(endings)).finish();
    let case = format!("{loader} {driver:?} {endings:?}: {}", run.stderr());
    assert_eq!(run.stdout(), String::from_iter((0..endings.len()).map(|round| format!("{}\n", round + 2))), "{case}");
    assert_eq!(run.report.of_each_process("calls").iter().sum::<u64>(), endings.len() as u64, "{case}");
    assert!(!run.report.warnings().contains("fault in fips"), "{case}");
}

#[test]
fn a_bare_program_may_start_again_unload_its_loader_and_fork() {
    for loader in LOADERS {
        for driver in [None, Some(SWIFTSHADER)] {
            assert_every_round_is_measured(loader, driver, &["tidy", "unload", "tidy", "fork", "tidy"]);
        }
    }
}

#[test]
fn a_device_that_went_with_its_instance_is_not_taken_for_a_later_one() {
    for loader in LOADERS {
        assert_every_round_is_measured(loader, None, &["orphan", "orphan", "orphan", "tidy", "orphan"]);
    }
}
