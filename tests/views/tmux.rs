//! A shell in a real terminal: a tmux server of the test's own.

use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use fips_tests::{Driver, fips_path, succeed};

pub struct Terminal {
    /// The shell's working folder.
    folder: tempfile::TempDir,
}

impl Terminal {
    /// In the shell, `$FIPS` and `$GAME` name the programs.
    pub fn open() -> Self {
        let terminal = Self { folder: tempfile::tempdir().unwrap() };
        let mut command = terminal.command();
        Driver::Llvmpipe.select(&mut command).env("FIPS", fips_path()).env("GAME", crate::game());
        command.env("TEXT", crate::HOSTILE).env("PS1", "ready> ").env("HISTFILE", "").env_remove("NO_COLOR");
        succeed(command.args(["new-session", "-d", "-x", "130", "-y", "32", "bash", "--norc"]));
        terminal.wait_for("ready>");
        terminal
    }

    fn command(&self) -> Command {
        let mut command = Command::new("tmux");
        command.args(["-u", "-f", "/dev/null", "-S"]).arg(self.path("socket")).current_dir(&self.folder);
        command
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn tmux(&self, arguments: &[&str]) -> String {
        succeed(self.command().args(arguments))
    }

    pub fn press(&self, key: &str) {
        self.tmux(&["send-keys", key]);
    }

    pub fn enter(&self, line: &str) {
        self.tmux(&["send-keys", line, "Enter"]);
    }

    /// The screen, and all that has scrolled off it.
    pub fn text(&self) -> String {
        self.tmux(&["capture-pane", "-p", "-S", "-"])
    }

    #[track_caller]
    pub fn wait_until(&self, is_so: impl Fn(&str) -> bool) -> String {
        let start = Instant::now();
        loop {
            let text = self.text();
            if is_so(&text) {
                return text;
            }
            assert!(start.elapsed().as_secs() < 60, "gave up waiting, with this in the terminal:\n{text}");
            std::thread::sleep(Duration::from_millis(100));
        }
    }

    #[track_caller]
    pub fn wait_for(&self, wanted: &str) -> String {
        self.wait_until(|text| text.contains(wanted))
    }

    /// The whole screen scrolls, and a program that the shell starts finds lines and echo on.
    #[track_caller]
    pub fn assert_restored(&self) {
        self.wait_until(|text| text.trim_end().ends_with("ready>") && !text.contains("q quit"));
        let region =
            self.tmux(&["display", "-p", "#{scroll_region_upper} #{e|-:#{pane_height},#{scroll_region_lower}}"]);
        assert_eq!(region.trim(), "0 1");
        self.enter("clear; stty -a");
        self.wait_until(|text| text.contains(" icanon") && text.contains(" echo "));
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.command().arg("kill-server").output();
    }
}
