//! Lines up text in columns, and in trees.

use unicode_width::UnicodeWidthStr;

/// Lines up cells that are already printable. A `>` before a title aligns its column to the right. A column with no
/// text is left out.
pub fn aligned(header: &[&str], rows: &[Vec<String>]) -> Vec<String> {
    let titles: Vec<String> = header.iter().map(|title| title.trim_start_matches('>').to_owned()).collect();
    let widest = |column: usize| rows.iter().map(|row| row[column].width()).max().filter(|&width| width > 0);
    let widths: Vec<_> = (0..header.len()).map(|column| Some(widest(column)?.max(titles[column].width()))).collect();
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(header).zip(&widths).filter_map(|((cell, title), width)| {
            let padding = " ".repeat((*width)? - cell.width());
            Some(if title.starts_with('>') { format!("{padding}{cell}  ") } else { format!("{cell}{padding}  ") })
        });
        cells.collect::<String>().trim_end().to_owned()
    };
    std::iter::once(&titles).chain(rows).map(line).collect()
}

/// [`aligned`], as an indented block.
pub fn table(header: &[&str], rows: Vec<Vec<String>>) -> String {
    aligned(header, &rows).iter().map(|line| format!("  {line}\n")).collect()
}

/// The lines that go before each name, for a tree given as its depths in depth-first order.
pub fn branches(depths: &[usize]) -> Vec<String> {
    let branch = |(index, &depth): (usize, &usize)| {
        let goes_on = |level| depths[index + 1..].iter().find(|&&later| later <= level) == Some(&level);
        let part = |level| match (level == depth, goes_on(level)) {
            (true, true) => "├ ",
            (true, false) => "└ ",
            (false, true) => "│ ",
            (false, false) => "  ",
        };
        (1..=depth.min(fips_shim::wire::limits::SCOPE_DEPTH)).map(part).collect()
    };
    depths.iter().enumerate().map(branch).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_line_runs_down_to_each_later_sibling() {
        assert_eq!(super::branches(&[0, 1, 2, 2, 1, 2, 0]), ["", "├ ", "│ ├ ", "│ └ ", "└ ", "  └ ", ""]);
    }
}
