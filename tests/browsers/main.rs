//! A browser draws a WebGL page as it does without fips, and the page's draws are in the report.

use std::path::Path;
use std::process::{Command, Output};

use fips_tests::Driver::Llvmpipe;
use fips_tests::{Run, Xvfb, root, run, stderr, stdout};

/// The frames of `page.html` times its draws in each. None of a browser's own programs has as many.
const CALLS: f64 = 12.0 * 37.0;
/// The browser gets no network, and is ended if it hangs.
const OFFLINE: [&str; 7] = [
    "unshare",
    "--map-root-user",
    "--net",
    "sh",
    "-c",
    r#"PATH=$PATH:/sbin; ip link set lo up && exec timeout 120 "$@""#,
    "sh",
];
const FIREFOX_SETTINGS: &str = r#"user_pref("browser.dom.window.dump.enabled", true);
    user_pref("dom.allow_scripts_to_close_windows", true); user_pref("webgl.force-enabled", true);
    user_pref("webgl.sanitize-unmasked-renderer", false); user_pref("dom.ipc.processPrelaunch.enabled", false);
    user_pref("datareporting.policy.dataSubmissionEnabled", false); user_pref("browser.preonboarding.enabled", false);
    user_pref("browser.startup.homepage_override.mstone", "ignore"); user_pref("browser.shell.checkDefaultBrowser", false);"#;

fn page() -> String {
    format!("file://{}", root().join("tests/browsers/page.html").display())
}

/// What the page printed, and how the browser and its GPU process ended.
fn behaviour(output: &Output) -> (String, Option<i32>, usize) {
    let text = stdout(output) + &stderr(output);
    let printed = text.split_once("<<").and_then(|(_, rest)| rest.split_once(">>"));
    let printed = printed.unwrap_or_else(|| panic!("the page printed nothing:\n{text}")).0;
    (printed.to_owned(), output.status.code(), text.matches("GPU process exited unexpectedly").count())
}

/// `browser` gives the command line for a fresh home folder.
fn assert_as_without_fips(renderer: &str, api: &str, browser: impl Fn(&Path) -> Vec<String> + Sync) {
    let (screen, homes) = (Xvfb::start(), [(); 2].map(|()| tempfile::tempdir().unwrap()));
    let prepare = |command: &mut Command, home: &Path| {
        command.args(browser(home)).env("DISPLAY", &screen.display).env_remove("WAYLAND_DISPLAY").env("HOME", home);
    };
    let mut plain = Command::new(OFFLINE[0]);
    prepare(Llvmpipe.select(&mut plain).args(&OFFLINE[1..]), homes[0].path());
    let mut profiled = Run::on(Llvmpipe, &["--every=1"]);
    prepare(profiled.command.args(OFFLINE), homes[1].path());

    let expected = behaviour(&run(&mut plain));
    assert!(expected.0.contains(renderer) && expected.0.contains("; error 0; alpha 255;"), "{expected:?}");
    assert_eq!((expected.1, expected.2), (Some(0), 0));
    let profiled = profiled.finish_anyhow();
    assert_eq!(behaviour(&profiled.output), expected, "{}", profiled.stderr());
    let (warnings, rows) = (profiled.report.warnings(), profiled.report.rows("programs.csv"));
    assert!(!warnings.contains("crashed") && !warnings.contains("fault in fips"), "{warnings}");
    let mut programs = rows.iter().filter(|row| row.text("kind") == "graphics" && row.text("api") == api);
    assert!(programs.any(|row| row.number("calls") == CALLS), "{rows:#?}");
}

fn chromium(angle: &str) -> impl Fn(&Path) -> Vec<String> {
    move |home| {
        let flags =
            "--no-sandbox --no-first-run --enable-logging=stderr --ignore-gpu-blocklist --enable-unsafe-swiftshader";
        let own = [
            format!("--use-angle={angle}"),
            format!("--user-data-dir={}", home.display()),
            format!("--app={}", page()),
        ];
        ["chromium", "--use-gl=angle"].into_iter().chain(flags.split(' ')).map(str::to_owned).chain(own).collect()
    }
}

#[test]
fn chromium_with_angle_on_opengl() {
    assert_as_without_fips("OpenGL", "gl", chromium("gl"));
}

#[test]
fn chromium_with_angle_on_vulkan() {
    assert_as_without_fips("(llvmpipe", "vulkan", chromium("vulkan"));
}

#[test]
fn chromium_with_angle_on_swiftshader() {
    assert_as_without_fips("SwiftShader", "vulkan", chromium("swiftshader"));
}

#[test]
fn firefox() {
    assert_as_without_fips("llvmpipe", "gl", |home| {
        std::fs::write(home.join("user.js"), FIREFOX_SETTINGS).unwrap();
        ["firefox-esr", "--no-remote", "--profile", home.to_str().unwrap(), &page()].map(str::to_owned).into()
    });
}
