//! Chromium, driven over its debugging pipe.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use crate::browser::{Engine, Mouse};

const FLAGS: &str = "--headless --remote-debugging-pipe --disable-gpu --disable-quic --no-first-run \
    --disable-background-networking --disable-component-update --disable-sync --window-size=1300,1000";

pub struct Chromium {
    process: Child,
    replies: BufReader<ChildStdout>,
    session: Value,
    calls: u64,
    events: Vec<Value>,
    _profile: tempfile::TempDir,
}

impl Chromium {
    pub fn start() -> Self {
        let (profile, mut command) = (tempfile::tempdir().unwrap(), Command::new("sh"));
        // Chromium wants the pipe as descriptors 3 and 4.
        command.args(["-c", r#"exec timeout 600 chromium "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1"#, "sh"]);
        command.args(FLAGS.split_whitespace()).arg(format!("--user-data-dir={}", profile.path().display()));
        // SAFETY: the call has no preconditions.
        command.args((unsafe { libc::geteuid() } == 0).then_some("--no-sandbox"));
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let replies = BufReader::new(process.stdout.take().unwrap());
        let mut browser = Self { process, replies, session: Value::Null, calls: 0, events: vec![], _profile: profile };
        let target = browser.call("Target.createTarget", json!({ "url": "about:blank" }))["targetId"].take();
        let attached = browser.call("Target.attachToTarget", json!({ "targetId": target, "flatten": true }));
        browser.session = attached["sessionId"].clone();
        for domain in ["Page", "Runtime", "Log", "Network"] {
            browser.call(&format!("{domain}.enable"), json!({}));
        }
        browser
    }

    fn receive(&mut self) -> Value {
        let mut bytes = Vec::new();
        self.replies.read_until(0, &mut bytes).unwrap();
        assert_eq!(bytes.pop(), Some(0), "chromium ended, or is not installed; scripts/test installs it");
        let message: Value = serde_json::from_slice(&bytes).unwrap();
        assert_ne!(message["method"], "Page.javascriptDialogOpening", "the game's text ran as a script");
        self.events.extend(message["method"].is_string().then(|| message.clone()));
        message
    }

    /// The milliseconds of CPU time that each of its processes has used.
    pub fn cpu_times(&mut self) -> HashMap<u64, f64> {
        // This is asked of the browser, and not of a page.
        let session = self.session.take();
        let reply = self.call("SystemInfo.getProcessInfo", json!({}));
        self.session = session;
        let processes = reply["processInfo"].as_array().unwrap().iter();
        processes.map(|process| (process["id"].as_u64().unwrap(), 1e3 * process["cpuTime"].as_f64().unwrap())).collect()
    }

    pub fn call(&mut self, method: &str, params: Value) -> Value {
        self.calls += 1;
        let mut message = json!({ "id": self.calls, "method": method, "params": params });
        if self.session.is_string() {
            message["sessionId"] = self.session.clone();
        }
        let _ = self.process.stdin.as_ref().unwrap().write_all(format!("{message}\0").as_bytes());
        loop {
            let mut reply = self.receive();
            if reply["id"] == self.calls {
                assert!(reply["error"].is_null(), "{method}: {reply}");
                return reply["result"].take();
            }
        }
    }
}

impl Engine for Chromium {
    fn go_to(&mut self, url: &str) {
        self.events.clear();
        let loader = self.call("Page.navigate", json!({ "url": url }))["loaderId"].take();
        // The page before it may still have been loading.
        let has_loaded = |events: &[Value]| {
            let own = events.iter().skip_while(|event| event["params"]["frame"]["loaderId"] != loader);
            own.into_iter().any(|event| event["method"] == "Page.loadEventFired")
        };
        while !has_loaded(&self.events) {
            self.receive();
        }
    }

    fn evaluate(&mut self, expression: &str) -> Value {
        let params = json!({ "expression": expression, "returnByValue": true, "awaitPromise": true });
        let mut reply = self.call("Runtime.evaluate", params);
        assert!(reply["exceptionDetails"].is_null(), "{expression}: {reply:#}\n{:#?}", self.complaints());
        reply["result"]["value"].take()
    }

    fn mouse(&mut self, steps: &[(Mouse, f64, f64)]) {
        for &(step, x, y) in steps {
            let kind = ["mouseMoved", "mousePressed", "mouseReleased"][step as usize];
            let event = json!({ "type": kind, "x": x, "y": y, "button": "left", "clickCount": 1 });
            self.call("Input.dispatchMouseEvent", event);
        }
    }

    fn press(&mut self, key: &str) {
        let (text, code) = match key {
            "Enter" => ("\r", 13),
            "Tab" => ("", 9),
            _ if key.chars().count() == 1 => (key, 0),
            _ => ("", 0),
        };
        for kind in ["keyDown", "keyUp"] {
            let event = json!({ "type": kind, "key": key, "text": text, "windowsVirtualKeyCode": code });
            self.call("Input.dispatchKeyEvent", event);
        }
    }

    fn complaints(&mut self) -> Vec<Value> {
        let is_complaint = |event: &&Value| match event["method"].as_str().unwrap() {
            "Network.requestWillBeSent" => {
                let url = event["params"]["request"]["url"].as_str().unwrap();
                event["params"]["type"] != "Document" && !url.starts_with("data:")
            }
            method => ["Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded"].contains(&method),
        };
        self.events.iter().filter(is_complaint).cloned().collect()
    }
}

impl Drop for Chromium {
    /// Chromium ends when its pipe does.
    fn drop(&mut self) {
        let _ = self.process.wait();
    }
}
