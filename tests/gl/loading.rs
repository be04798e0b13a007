//! Every way of reaching GL gives exact counts.

use std::path::Path;

use fips_tests::{Driver, Run, Xvfb, compile};

use crate::{assert_all_measured, assert_calls};

const PROFILES: [&str; 4] = ["compat", "core", "es2", "es3"];

fn check(x: &Xvfb, program: &Path, arguments: &[&str]) {
    println!("{arguments:?}");
    let run = Run::on(Driver::Llvmpipe, &["--every=1"])
        .with(|fips| fips.env("DISPLAY", &x.display).arg(program).args(arguments))
        .finish();
    assert_calls(&run, &[("clear", 5), ("loaded", 15)]);
    assert_all_measured(&run, 5);
    assert_eq!(run.report.program("loaded").text("api"), if arguments[1].starts_with("es") { "gles" } else { "gl" });
}

fn swap_of(system: &str) -> &'static str {
    if system == "glx" { "glXSwapBuffers" } else { "eglSwapBuffers" }
}

#[test]
fn linked_functions_are_counted() {
    let x = Xvfb::start();
    let builds: [(&str, &[&str]); 6] = [
        ("glx", &["-lGL"]),
        ("glx", &["-lGLX", "-lOpenGL"]),
        ("egl-x11", &["-lEGL", "-lGL"]),
        ("egl-x11", &["-lEGL", "-lGLESv2"]),
        ("egl-headless", &["-lEGL", "-lOpenGL"]),
        ("egl-headless", &["-lEGL", "-lGLESv2"]),
    ];
    for (system, libraries) in builds {
        let only = if system == "glx" { "-DONLY_GLX" } else { "-DONLY_EGL" };
        let program = compile("programs/loading.c", &[&["-DLINKED", only, "-lX11"], libraries].concat());
        PROFILES.iter().for_each(|profile| check(&x, &program, &[system, profile, "linked", swap_of(system)]));
    }
}

fn check_loaded(way: &str, libraries: &[[&str; 3]]) {
    let (x, program) = (Xvfb::start(), compile("programs/loading.c", &["-lX11"]));
    for [system, window_library, gl_library] in libraries {
        PROFILES.iter().for_each(|profile| {
            check(&x, &program, &[system, profile, way, swap_of(system), window_library, gl_library])
        });
    }
}

#[test]
fn functions_from_dlsym_are_counted() {
    check_loaded(
        "dlsym",
        &[
            ["glx", "libGL.so.1", "libGL.so.1"],
            ["glx", "libGLX.so.0", "libOpenGL.so.0"],
            ["egl-x11", "libEGL.so", "libGLESv2.so.2"],
            ["egl-headless", "libEGL.so.1", "libOpenGL.so.0"],
            ["egl-headless", "libEGL.so.1", "libGL.so.1"],
        ],
    );
}

#[test]
fn functions_from_get_proc_address_are_counted() {
    check_loaded(
        "proc",
        &[
            ["glx", "libGL.so.1", "libGL.so.1"],
            ["glx", "libGLX.so.0", "libGLX.so.0"],
            ["egl-x11", "libEGL.so.1", "libEGL.so.1"],
            ["egl-headless", "libEGL.so.1", "libEGL.so.1"],
        ],
    );
}

#[test]
fn every_form_of_swap_ends_a_frame() {
    let (x, program) = (Xvfb::start(), compile("programs/loading.c", &["-lX11"]));
    check(&x, &program, &["egl-x11", "es3", "proc", "eglSwapBuffersWithDamageKHR", "libEGL.so.1"]);
    check(&x, &program, &["egl-x11", "es3", "proc", "eglSwapBuffersWithDamageEXT", "libEGL.so.1"]);
    check(&x, &program, &["glx", "compat", "proc", "glXCopySubBufferMESA", "libGL.so.1"]);
}
