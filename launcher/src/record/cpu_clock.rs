//! Refuses `--clock cpu` where the CPU's clock cannot see the work. Only the game's first draw shows where that is.

use fips_shim::wire::Method;
use fips_shim::wire::settings::Settings;

use crate::analysis::rows::ContextRow;
use crate::ui::error::Error;

pub fn refusal(settings: &Settings, contexts: &[ContextRow]) -> Option<Error> {
    let mut contexts = contexts.iter().filter(|_| settings.clock == Some(Method::Cpu));
    let ContextRow { renderer, api, .. } =
        contexts.find(|context| context.calls > 0 && context.clock != Method::Cpu.name())?;
    Some(if api == "vulkan" {
        Error::new(
            "--clock cpu cannot time Vulkan: even lavapipe runs command buffers on a thread of its own, and stamps them by the wall clock",
            "leave out --clock; on a busy machine, `fips regress` repeats runs, and --metric work needs no clock",
        )
    } else if renderer.starts_with("llvmpipe") || renderer.starts_with("softpipe") {
        Error::new(
            format!("--clock cpu cannot time {renderer}: the game has turned the driver's threads on again"),
            "stop the game or its script from changing LP_NUM_THREADS and mesa_glthread, or leave out --clock",
        )
    } else {
        Error::new(
            format!(
                "--clock cpu cannot time {renderer}: only llvmpipe and softpipe draw on the game's own thread, \
                 where the CPU's clock can see the work"
            ),
            "leave out --clock, or render on llvmpipe, as with LIBGL_ALWAYS_SOFTWARE=1",
        )
    })
}
