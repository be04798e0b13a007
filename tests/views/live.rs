use crate::scenario;
use crate::tmux::Terminal;

const LIVE: &str = "$FIPS --live --every 1 -o report $GAME chatty";

fn is_before(text: &str, first: &str, second: &str) -> bool {
    text.find(first).zip(text.find(second)).is_some_and(|(first, second)| first < second)
}

fn assert_has_every_game_line(text: &str) {
    let lines: Vec<_> = text.lines().filter(|line| line.contains("game line")).collect();
    assert_eq!(lines, (0..100).map(|line| format!("game line {line}.")).collect::<Vec<_>>(), "{text}");
}

/// The greatest time that the view gives for the program.
fn peak(text: &str) -> Option<f64> {
    let line = text.lines().find(|line| line.ends_with(" water"))?;
    line.split_whitespace().filter_map(|word| word.parse().ok()).nth(2)
}

#[test]
fn the_live_view_sorts_pauses_resets_and_loses_no_output() {
    let terminal = Terminal::open();
    terminal.enter(LIVE);
    terminal.wait_until(|text| is_before(text, " water", " ants") && text.contains("└ sea") && text.contains("fs "));
    assert!(terminal.tmux(&["capture-pane", "-pe"]).contains("\x1b[36m"));
    terminal.press("ss");
    terminal.wait_until(|text| text.contains("▾calls") && is_before(text, " ants", " water"));

    terminal.press("p");
    let paused = terminal.wait_until(|text| text.contains("PAUSED") && text.contains("last timed"));
    assert!(peak(&paused).is_some(), "{paused}");
    terminal.press("r");
    terminal.wait_until(|text| text.contains(" water") && peak(text).is_none());
    terminal.press("p");
    terminal.wait_until(|text| !text.contains("PAUSED") && peak(text).is_some() && text.contains("game line 99."));

    terminal.tmux(&["resize-window", "-x", "140", "-y", "40"]);
    terminal.wait_until(|text| text.lines().any(|line| line.contains("fips ·") && line.chars().count() == 139));
    terminal.press("q");
    assert_has_every_game_line(&terminal.wait_for("report: report"));
    terminal.assert_restored();
}

#[test]
fn the_terminal_is_restored_however_the_run_stops() {
    let terminal = Terminal::open();
    let start = |folder: &str| {
        terminal.enter(&LIVE.replace("report", folder));
        terminal.wait_for(" water");
    };
    start("interrupted");
    terminal.press("C-z");
    terminal.assert_restored();
    terminal.enter("fg");
    terminal.wait_for("q quit");
    terminal.press("s");
    terminal.wait_for("▾peak");
    terminal.press("C-c");
    terminal.assert_restored();

    start("crashed");
    std::fs::write(terminal.path("crash"), "").unwrap();
    terminal.assert_restored();
    std::fs::remove_file(terminal.path("crash")).unwrap();

    terminal.enter(&format!("sh -c 'echo $$ > pid; exec {LIVE}'"));
    terminal.wait_for("game line 99.");
    terminal.wait_for(" water");
    let fips: i32 = std::fs::read_to_string(terminal.path("pid")).unwrap().trim().parse().unwrap();
    // SAFETY: sending a signal touches no memory. fips leads the job, so this ends the game too.
    unsafe { libc::kill(-fips, libc::SIGKILL) };
    terminal.assert_restored();
}

#[test]
fn with_no_color_nothing_is_coloured_and_a_games_escapes_stay_text() {
    let terminal = Terminal::open();
    terminal.enter("NO_COLOR=1 STEPS=1 SLOWLY=1 $FIPS --live --every 1 -o report $GAME hostile");
    for wanted in [&crate::HOSTILE_SHOWN[..38], "report: report"] {
        terminal.wait_for(wanted);
        assert!(!terminal.tmux(&["capture-pane", "-pe"]).contains('\x1b'));
    }
    assert!(!terminal.tmux(&["display", "-p", "#{pane_title}"]).contains("owned"));
}

#[test]
fn a_limited_run_shows_a_progress_bar_that_grows_and_goes() {
    let terminal = Terminal::open();
    terminal.enter("$FIPS --frames 250 -o report $GAME chatty");
    let percent = |text: &str| {
        let bar = text.lines().find(|line| line.starts_with("fips ━") && line.ends_with(" frames"))?;
        bar.split_whitespace().find_map(|word| word.strip_suffix('%')?.parse::<u32>().ok())
    };
    let early = percent(&terminal.wait_until(|text| percent(text).is_some()));
    terminal.wait_until(|text| percent(text) > early);
    let text = terminal.wait_for("report: report");
    assert_eq!(percent(&text), None);
    assert_has_every_game_line(&text);
    terminal.assert_restored();
}

#[test]
fn with_no_terminal_it_prints_plain_tables() {
    let run = scenario("chatty", &["--live", "--duration", "4"]).finish();
    let text = run.stderr();
    let table = text.split("fips: frame ").nth(1).expect(&text);
    assert!(table.contains(" fps") && !text.contains('\x1b'), "{text}");
    let figure = |text: &str, at: usize| text.split_whitespace().nth(at)?.trim_start_matches('<').parse::<f64>().ok();
    let [water, ants] = [" water", " ants"]
        .map(|name| table.lines().find(|line| line.ends_with(name)).and_then(|line| figure(line, 1)).expect(&text));
    let busy = table.split_once("GPU busy").and_then(|(_, after)| figure(after, 0)).expect(&text);
    assert!(water == ants || is_before(table, " water", " ants") == (water > ants), "{text}");
    // Each of the three is rounded to three digits, or to a microsecond.
    assert!((water + ants - busy).abs() <= 0.01 * busy + 0.002, "{text}");
    assert!(run.stdout().lines().all(|line| line.starts_with("game line")));
}
