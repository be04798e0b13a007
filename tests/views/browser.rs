//! A headless browser, driven with real mouse and key events.

use std::path::Path;

use serde_json::{Value, json};

use crate::chromium::Chromium;
use crate::firefox::Firefox;

#[derive(Clone, Copy)]
pub enum Mouse {
    Move,
    Press,
    Release,
}

/// What differs between browsers.
pub trait Engine {
    /// Returns once the page has loaded.
    fn go_to(&mut self, url: &str);
    fn evaluate(&mut self, expression: &str) -> Value;
    fn mouse(&mut self, steps: &[(Mouse, f64, f64)]);
    /// A character, or a name such as `ArrowLeft`.
    fn press(&mut self, key: &str);
    /// Errors, console output, and requests for anything but the page.
    fn complaints(&mut self) -> Vec<Value>;
}

pub struct Browser<E = Chromium> {
    pub engine: E,
}

impl Browser {
    pub fn start() -> Self {
        Self { engine: Chromium::start() }
    }

    pub fn resize(&mut self, width: u32) {
        let size = json!({ "width": width, "height": 900, "deviceScaleFactor": 1, "mobile": false });
        self.engine.call("Emulation.setDeviceMetricsOverride", size);
        self.settle();
    }

    /// Sets the system's theme: "light" or "dark".
    pub fn set_theme(&mut self, theme: &str) {
        let features = json!({ "features": [{ "name": "prefers-color-scheme", "value": theme }] });
        self.engine.call("Emulation.setEmulatedMedia", features);
        self.settle();
    }
}

impl Browser<Firefox> {
    pub fn firefox() -> Self {
        Self { engine: Firefox::start() }
    }
}

impl<E: Engine> Browser<E> {
    pub fn go_to(&mut self, url: &str) {
        self.engine.go_to(url);
    }

    pub fn open(&mut self, page: &Path) {
        self.open_at(page, "");
    }

    /// As a link that is pasted into a new tab.
    pub fn open_at(&mut self, page: &Path, address: &str) {
        self.go_to("about:blank");
        self.go_to(&format!("file://{}{address}", page.display()));
    }

    pub fn evaluate(&mut self, expression: &str) -> Value {
        self.engine.evaluate(expression)
    }

    #[track_caller]
    pub fn holds(&mut self, expression: &str) -> bool {
        self.evaluate(expression).as_bool().expect(expression)
    }

    #[track_caller]
    pub fn strings(&mut self, expression: &str) -> Vec<String> {
        serde_json::from_value(self.evaluate(expression)).expect(expression)
    }

    /// Waits until the page has been drawn.
    pub fn settle(&mut self) {
        self.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(() => done(0))))");
    }

    pub fn address(&mut self) -> String {
        self.strings("[location.hash]").concat()
    }

    /// The stretch that the address names.
    pub fn frames(&mut self) -> Option<[u64; 2]> {
        let address = self.address();
        let (first, last) = address.split_once("frames=")?.1.split('&').next()?.split_once('-')?;
        Some([first, last].map(|frame| frame.parse().unwrap()))
    }

    /// The cells of each row that matches.
    pub fn rows(&mut self, selector: &str) -> Vec<Vec<String>> {
        let cells =
            format!("[...document.querySelectorAll({selector:?})].map(row => [...row.cells].map(e => e.textContent))");
        serde_json::from_value(self.evaluate(&cells)).unwrap()
    }

    #[track_caller]
    pub fn assert_says(&mut self, selector: &str, expected: &str) {
        let text = self.text(selector);
        assert!(text.contains(expected), "{selector} lacks {expected:?}: {text}");
    }

    /// Runs a script that changes the address, as the user would, and waits for that.
    pub fn navigate(&mut self, script: &str) {
        self.evaluate(&format!(
            "new Promise(done => {{ addEventListener('popstate', () => done(0), {{once: true}}); {script} }})"
        ));
    }

    /// The text of each element that matches.
    pub fn texts(&mut self, selector: &str) -> Vec<String> {
        self.strings(&format!("[...document.querySelectorAll({selector:?})].map(e => e.textContent)"))
    }

    pub fn text(&mut self, selector: &str) -> String {
        self.texts(selector).join("\n")
    }

    /// Whether the element with the focus matches.
    pub fn has_focus(&mut self, selector: &str) -> bool {
        self.holds(&format!("document.activeElement.matches({selector:?})"))
    }

    /// Scrolls to an element, and gives its left, top, width and height.
    pub fn area(&mut self, selector: &str) -> [f64; 4] {
        let area = self.evaluate(&format!(
            "(e => {{ e.scrollIntoView({{block: 'nearest'}}); const [r] = e.getClientRects(); return [r.x, r.y, r.width, r.height] }})
             (document.querySelector({selector:?}))"
        ));
        serde_json::from_value(area).unwrap()
    }

    /// Presses the mouse at one fraction of the element's width, and lets go at another.
    pub fn drag(&mut self, selector: &str, from: f64, to: f64) {
        let [x, y, width, height] = self.area(selector);
        let steps = [(Mouse::Move, from), (Mouse::Press, from), (Mouse::Move, to), (Mouse::Release, to)];
        self.engine.mouse(&steps.map(|(step, at)| (step, x + at * width, y + height / 2.0)));
    }

    pub fn click(&mut self, selector: &str) {
        self.drag(selector, 0.5, 0.5);
    }

    /// At fractions of the element's width and height.
    pub fn hover(&mut self, selector: &str, across: f64, down: f64) {
        let [x, y, width, height] = self.area(selector);
        self.engine.mouse(&[(Mouse::Move, x + across * width, y + down * height)]);
    }

    pub fn press(&mut self, key: &str) {
        self.engine.press(key);
    }

    /// Types over what a field holds.
    pub fn type_into(&mut self, selector: &str, text: &str) {
        self.evaluate(&format!("(e => {{ e.focus(); e.select() }})(document.querySelector({selector:?}))"));
        text.chars().for_each(|character| self.press(&character.to_string()));
    }

    #[track_caller]
    pub fn assert_quiet(&mut self) {
        let (text, complaints) = (self.text("main"), self.engine.complaints());
        assert!(!["NaN", "undefined", "null", "Infinity", "[object"].iter().any(|word| text.contains(word)), "{text}");
        assert!(!text.is_empty() && complaints.is_empty(), "{complaints:#?}");
    }

    /// axe-core finds no serious or critical fault.
    #[track_caller]
    pub fn assert_accessible(&mut self) {
        if self.holds("!window.axe") {
            let axe = std::fs::read_to_string(fips_tests::root().join(".ci/web/node_modules/axe-core/axe.min.js"));
            self.evaluate(&format!("{};0", axe.expect("scripts/test installs axe-core")));
        }
        let faults = self.strings(
            "axe.run({resultTypes: ['violations']}).then(found => found.violations
                .filter(fault => ['serious', 'critical'].includes(fault.impact))
                .flatMap(fault => fault.nodes.map(node => `${fault.id}: ${node.html} ${node.failureSummary}`)))",
        );
        assert!(faults.is_empty(), "{faults:#?}");
    }

    /// No text is off the screen, or wider than its box. A flame chart's bars are as wide as their times, so they may be.
    #[track_caller]
    pub fn assert_nothing_is_cut_off(&mut self) {
        let faults = self.strings(
            "[...document.querySelectorAll('main *')].filter(e => e.checkVisibility() && !e.closest('.flame, .range')).filter(e => {
                const {left, right, width} = e.getBoundingClientRect(), edge = e.closest('section')?.getBoundingClientRect().right;
                const hasText = [...e.childNodes].some(node => node instanceof Text && node.data.trim());
                return left < 0 || right > (edge ?? document.documentElement.clientWidth) + 0.5
                    || hasText && (width < 2 || e.clientWidth > 0 && e.scrollWidth > e.clientWidth + 1);
            }).map(e => `at ${innerWidth} px: ${e.outerHTML.slice(0, 200)}`)",
        );
        assert!(faults.is_empty(), "{faults:#?}");
    }
}
