//! Firefox, driven over Marionette: WebDriver's commands as JSON, each after its length and a colon.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Command, Stdio};

use fips_tests::{Background, wait_until};
use serde_json::{Value, json};

use crate::browser::{Engine, Mouse};

/// It picks a free port, and looks up no host.
const SETTINGS: &str = r#"user_pref("marionette.port", 0); user_pref("network.dns.disabled", true);
    user_pref("network.proxy.type", 0); user_pref("network.captive-portal-service.enabled", false);
    user_pref("network.connectivity-service.enabled", false); user_pref("dom.ipc.processPrelaunch.enabled", false);"#;

pub struct Firefox {
    link: BufReader<TcpStream>,
    calls: u64,
    _process: Background,
    _profile: tempfile::TempDir,
}

impl Firefox {
    pub fn start() -> Self {
        let (profile, mut command) = (tempfile::tempdir().unwrap(), Command::new("firefox-esr"));
        std::fs::write(profile.path().join("user.js"), SETTINGS).unwrap();
        command.args(["--headless", "--marionette", "--no-remote", "--profile"]).arg(profile.path());
        command.env("HOME", profile.path()).stdout(Stdio::null()).stderr(Stdio::null());
        let process = Background(command.spawn().expect("scripts/test installs firefox-esr"));
        let port =
            || std::fs::read_to_string(profile.path().join("MarionetteActivePort")).ok()?.trim().parse::<u16>().ok();
        wait_until("Firefox listens", || port().is_some());
        let link = TcpStream::connect(("127.0.0.1", port().unwrap())).unwrap();
        link.set_read_timeout(Some(std::time::Duration::from_secs(300))).unwrap();
        let mut browser = Self { link: BufReader::new(link), calls: 0, _process: process, _profile: profile };
        let _greeting = browser.receive();
        browser.call("WebDriver:NewSession", json!({}));
        browser
    }

    fn receive(&mut self) -> Value {
        let mut length = Vec::new();
        self.link.read_until(b':', &mut length).unwrap();
        let mut bytes = vec![0; String::from_utf8_lossy(&length).trim_end_matches(':').parse().expect("Firefox ended")];
        self.link.read_exact(&mut bytes).unwrap();
        serde_json::from_slice(&bytes).unwrap()
    }

    fn call(&mut self, command: &str, params: Value) -> Value {
        self.calls += 1;
        let message = json!([0, self.calls, command, params]).to_string();
        self.link.get_mut().write_all(format!("{}:{message}", message.len()).as_bytes()).unwrap();
        let mut reply = self.receive();
        assert!(reply[2].is_null(), "{message}: {:#}", reply[2]);
        reply[3]["value"].take()
    }

    fn perform(&mut self, device: &str, actions: Value) {
        self.call(
            "WebDriver:PerformActions",
            json!({ "actions": [{ "type": device, "id": device, "actions": actions }] }),
        );
    }
}

impl Engine for Firefox {
    fn go_to(&mut self, url: &str) {
        self.call("WebDriver:Navigate", json!({ "url": url }));
        // An error before this leaves the page unbuilt, which every test notices.
        self.evaluate("(window.errors = [], addEventListener('error', event => window.errors.push(event.message)))");
    }

    fn evaluate(&mut self, expression: &str) -> Value {
        let params = json!({ "script": format!("return {expression}"), "args": [], "newSandbox": false });
        self.call("WebDriver:ExecuteScript", params)
    }

    fn mouse(&mut self, steps: &[(Mouse, f64, f64)]) {
        let actions = steps.iter().map(|&(step, x, y)| match step {
            Mouse::Move => json!({ "type": "pointerMove", "x": x as i64, "y": y as i64 }),
            Mouse::Press => json!({ "type": "pointerDown", "button": 0 }),
            Mouse::Release => json!({ "type": "pointerUp", "button": 0 }),
        });
        self.perform("pointer", actions.collect());
    }

    fn press(&mut self, key: &str) {
        let value = match key {
            "Tab" => "\u{e004}",
            "Enter" => "\u{e007}",
            "Escape" => "\u{e00c}",
            "ArrowLeft" => "\u{e012}",
            "ArrowRight" => "\u{e014}",
            _ => key,
        };
        self.perform("key", json!([{ "type": "keyDown", "value": value }, { "type": "keyUp", "value": value }]));
    }

    fn complaints(&mut self) -> Vec<Value> {
        serde_json::from_value(self.evaluate("window.errors")).unwrap()
    }
}
