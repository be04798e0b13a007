//! Headless Chromium, driven over its debugging pipe with real mouse and key events.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

const FLAGS: &str = "--headless --remote-debugging-pipe --disable-gpu --disable-quic --no-first-run \
    --disable-background-networking --disable-component-update --disable-sync --window-size=1300,2000";

pub struct Browser {
    process: Child,
    replies: BufReader<ChildStdout>,
    session: Value,
    calls: u64,
    events: Vec<Value>,
    _profile: tempfile::TempDir,
}

impl Browser {
    pub fn start() -> Self {
        let (profile, mut command) = (tempfile::tempdir().unwrap(), Command::new("sh"));
        // Chromium wants the pipe as descriptors 3 and 4.
        command.args(["-c", r#"exec timeout 300 chromium "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1"#, "sh"]);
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

    pub fn go_to(&mut self, url: &str) {
        self.events.clear();
        self.call("Page.navigate", json!({ "url": url }));
        while !self.events.iter().any(|event| event["method"] == "Page.loadEventFired") {
            self.receive();
        }
    }

    pub fn open(&mut self, page: &Path) {
        self.go_to(&format!("file://{}", page.display()));
    }

    pub fn evaluate(&mut self, expression: &str) -> Value {
        let params = json!({ "expression": expression, "returnByValue": true, "awaitPromise": true });
        let mut reply = self.call("Runtime.evaluate", params);
        assert!(reply["exceptionDetails"].is_null(), "{expression}: {reply:#}\n{:#?}", self.complaints());
        reply["result"]["value"].take()
    }

    /// The text of each element that matches.
    pub fn texts(&mut self, selector: &str) -> Vec<String> {
        let texts = self.evaluate(&format!("[...document.querySelectorAll({selector:?})].map(e => e.textContent)"));
        serde_json::from_value(texts).unwrap()
    }

    pub fn text(&mut self, selector: &str) -> String {
        self.texts(selector).join("\n")
    }

    /// Presses the mouse at one fraction of the element's width, and lets go at another.
    pub fn drag(&mut self, selector: &str, from: f64, to: f64) {
        let index = "e => (e.scrollIntoView({block: 'nearest'}), e.getBoundingClientRect().toJSON())";
        let area = self.evaluate(&format!("({index})(document.querySelector({selector:?}))"));
        let [x, y, width, height] = ["x", "y", "width", "height"].map(|key| area[key].as_f64().unwrap());
        for (kind, at) in [("mouseMoved", from), ("mousePressed", from), ("mouseMoved", to), ("mouseReleased", to)] {
            let (x, y) = (x + at * width, y + height / 2.0);
            self.call(
                "Input.dispatchMouseEvent",
                json!({ "type": kind, "x": x, "y": y, "button": "left", "clickCount": 1 }),
            );
        }
    }

    pub fn click(&mut self, selector: &str) {
        self.drag(selector, 0.5, 0.5);
    }

    /// Console output, exceptions, and requests for anything but the page.
    pub fn complaints(&self) -> Vec<&Value> {
        let is_complaint = |event: &&Value| match event["method"].as_str().unwrap() {
            "Network.requestWillBeSent" => {
                let url = event["params"]["request"]["url"].as_str().unwrap();
                url != event["params"]["documentURL"] && url != "data:,"
            }
            method => ["Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded"].contains(&method),
        };
        self.events.iter().filter(is_complaint).collect()
    }

    #[track_caller]
    pub fn assert_quiet(&mut self) {
        let text = self.text("main");
        assert!(!["NaN", "undefined", "null", "Infinity"].iter().any(|word| text.contains(word)), "{text}");
        assert!(!text.is_empty() && self.complaints().is_empty(), "{:#?}", self.complaints());
    }
}

impl Drop for Browser {
    /// Chromium ends when its pipe does.
    fn drop(&mut self) {
        let _ = self.process.wait();
    }
}
