//! GPU memory, against the driver's own sizes.

use fips_tests::{Driver, Finished, Run, compile};

use crate::stage::{Gpu, validated};

fn play(gpu: Gpu, switches: &str) -> Finished {
    let game = compile("vulkan/memory.c", &["-g", "-lvulkan", "-Wno-unused-function"]);
    Run::on(Driver::Llvmpipe, &[]).with(|fips| validated(gpu.select(fips)).arg(game).args(switches.split(' '))).finish()
}

#[test]
fn allocations_are_shared_out_with_aliases_once_and_uploads_count_at_each_submit() {
    for gpu in [Gpu::Lavapipe, Gpu::Radv] {
        let run = play(gpu, "ways");
        let (frames, rows, stderr) = (run.report.rows("frames.csv"), run.report.rows("memory.csv"), run.stderr());
        let found = frames.iter().map(|row| format!("{} {}\n", row.text("memory_bytes"), row.text("upload_bytes")));
        assert_eq!((String::from_iter(found), frames.len()), (run.stdout(), 15), "{gpu:?}");
        let sizes = stderr.lines().find_map(|line| line.strip_prefix("sizes: ")).unwrap();
        let [sky, grass] = Vec::from_iter(sizes.split(' ').map(|size| size.parse::<f64>().unwrap()))[..] else {
            panic!()
        };
        let row = |label: &str| rows.iter().find(|row| row.text("label") == label).unwrap();
        let unbound = f64::from((4 << 20) - 65_536) - sky - grass;
        assert_eq!(
            ["sky", "alias", "grass", "block"].map(|label| row(label).number("bytes")),
            [sky, 0.0, grass, unbound]
        );
        assert_eq!(run.report.run["memory"]["unbound_bytes"].as_f64(), Some(unbound));
        assert_eq!(["format", "size"].map(|column| row("sky").text(column)), ["R8G8B8A8_UNORM", "100x100x3"]);
        assert_eq!(run.report.run["memory"]["budget_bytes"].is_u64(), matches!(gpu, Gpu::Radv));
    }
}

#[test]
fn a_leak_is_named_and_a_mended_one_is_no_finding() {
    let (leak, mended) = (play(Gpu::Lavapipe, "labels"), play(Gpu::Lavapipe, "labels mended"));
    let (size, row) = (leak.stdout().trim().parse::<f64>().unwrap(), &leak.report.rows("memory.csv")[0]);
    assert_eq!(["count", "bytes", "growth_bytes_per_frame"].map(|it| row.number(it)), [200.0, 200.0 * size, size]);
    assert_eq!(leak.report.run["memory"]["growth_bytes_per_frame"], size);
    let finding = "Memory grows by 16 KiB a frame: 200 images of 64x64 R8G8B8A8_UNORM, made in make_label (memory.c:";
    assert!(leak.stderr().contains(finding) && !mended.stderr().contains("Memory grows"), "{}", leak.stderr());
    assert_eq!(mended.report.run["memory"]["growth_bytes_per_frame"], 0.0);
}

#[test]
fn what_an_allocator_makes_has_the_function_that_called_it() {
    let run = play(Gpu::Lavapipe, "labels allocator");
    let row = &run.report.rows("memory.csv")[0];
    assert_eq!(["function", "count"].map(|column| row.text(column)), ["make_label", "200"]);
}
