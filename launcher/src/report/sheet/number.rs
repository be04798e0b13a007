//! Numbers as any locale writes them. A file uses one decimal mark, and its plain cells show which.

use std::cell::OnceCell;

use super::Problem;
use crate::ui::text::fit;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mark {
    Point,
    Comma,
}

impl Mark {
    fn decimal_and_thousands(self) -> (char, char) {
        match self {
            Self::Point => ('.', ','),
            Self::Comma => (',', '.'),
        }
    }

    /// The value of `text` in a file with this decimal mark.
    fn read(self, text: &str) -> Option<f64> {
        let (decimal, thousands) = self.decimal_and_thousands();
        let (sign, text) = text.strip_prefix(['-', '\u{2212}']).map_or((1.0, text), |rest| (-1.0, rest));
        let text = text.strip_prefix('+').unwrap_or(text);
        let (digits, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let (whole, fraction) = digits.split_once(decimal).unwrap_or((digits, ""));
        let groups: Vec<&str> = whole.split([thousands, ' ', '\u{a0}', '\u{202f}', '\'', '\u{2019}']).collect();
        let is_grouped_well = groups.len() == 1
            || (1..=3).contains(&groups[0].len())
                && !groups[0].starts_with('0')
                && groups[1..].iter().all(|group| group.len() == 3)
                && digits.len() == text.len();
        let is_digits = groups.iter().chain([&fraction]).all(|part| part.bytes().all(|byte| byte.is_ascii_digit()));
        let value: f64 = format!("{}.{fraction}e{exponent}", groups.concat()).parse().ok()?;
        (is_grouped_well && is_digits && value.is_finite()).then_some(sign * value)
    }
}

struct Example {
    line: usize,
    text: String,
}

/// Reads numbers with one mark, and keeps the first cell that speaks for each mark or needs one.
pub struct Marks {
    reading: Mark,
    shows: [OnceCell<Example>; 2],
    /// Cells such as 1.234 and 1.234.567, whose point may part thousands; then the same for commas.
    unsure: [OnceCell<Example>; 2],
    /// 1.234.567 is also what some locales make of 1.234567.
    only_grouped: [OnceCell<Example>; 2],
}

impl Marks {
    pub fn reading(mark: Mark) -> Self {
        Self { reading: mark, shows: Default::default(), unsure: Default::default(), only_grouped: Default::default() }
    }

    /// Until [`Self::settle`] agrees with the mark in use, the value is provisional.
    pub fn read(&self, text: &str, line: usize, is_whole: bool) -> Option<f64> {
        let note = |cells: &[OnceCell<Example>; 2], mark: Mark| {
            cells[mark as usize].get_or_init(|| Example { line, text: fit(text, 30) });
        };
        let read = |mark: Mark| mark.read(text).filter(|value| !is_whole || value.fract() == 0.0);
        let (mark, value) = match (read(Mark::Point), read(Mark::Comma)) {
            (None, None) => return None,
            (Some(point), Some(comma)) => {
                if point != comma {
                    note(&self.unsure, if text.contains('.') { Mark::Point } else { Mark::Comma });
                }
                return Some(if self.reading == Mark::Point { point } else { comma });
            }
            (Some(value), None) => (Mark::Point, value),
            (None, Some(value)) => (Mark::Comma, value),
        };
        let has_decimals = text.contains(mark.decimal_and_thousands().0);
        note(if has_decimals { &self.shows } else { &self.only_grouped }, mark);
        Some(value)
    }

    /// The file's decimal mark.
    pub fn settle(&self, separator: u8) -> Result<Mark, Problem> {
        const HINT: &str = "write every number with the same decimal mark, and with no thousands separator";
        let [point, comma] = [0, 1].map(|mark| self.shows[mark].get().or(self.only_grouped[mark].get()));
        if let (Some(point), Some(comma)) = (point, comma) {
            let (first, second) = if point.line <= comma.line { (point, comma) } else { (comma, point) };
            let cause = format!("{} and {} (line {}) use different decimal marks", second.text, first.text, first.line);
            return Err(Problem::new(second.line, cause, HINT));
        }
        if let Some(mark) =
            [Mark::Point, Mark::Comma].into_iter().find(|&mark| self.shows[mark as usize].get().is_some())
        {
            return Ok(mark);
        }
        // Locales with a decimal comma do not part cells with commas, so there a lone point is a decimal one.
        let unsure = self.unsure.iter().skip(usize::from(separator == b','));
        match unsure.chain(&self.only_grouped).find_map(OnceCell::get) {
            Some(Example { line, text }) => Err(Problem::new(
                *line,
                format!("{text} is ambiguous: no other number shows whether its mark parts decimals or thousands"),
                "leave out thousands separators; for a decimal, add a zero at its end",
            )),
            None => Ok(Mark::Point),
        }
    }
}
