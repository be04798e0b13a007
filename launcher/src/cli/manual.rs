//! Shell completions and the man page, both made from the command line's own definition.

use std::io;

use clap::Command;
use clap_complete::Shell;
use clap_mangen::Man;

const ABOUT: &str = "fips runs a program, times its OpenGL, Vulkan or Metal work, and reports GPU time for each shader program. \
The program needs no change. Each run leaves a report folder; open report.html in it first.";

const ENDING: &str = r".SH ENVIRONMENT
.TP
.B NO_COLOR
Turns colour off.
.TP
.B FIPS_VERBOSE
The same as \fB\-\-verbose\fR.
.TP
.B FIPS_LIBGL
The libGL to use.
.SH SIGNALS
SIGUSR1, sent to fips, turns timing off and on. SIGINT, SIGTERM, SIGHUP and SIGQUIT reach the program once, and it has
\fB\-\-grace\fR seconds to end. A second request kills it.
.SH EXIT STATUS
A run exits with the program's status, or 128 + N for signal N; 125 if fips failed, 126 if the program cannot be run,
and 127 if it is not found. \fBcompare\fR, \fBregress\fR and \fBhistory\fR exit 0 for no regression, 1 for a regression,
and 2 for input that cannot be compared.
";

pub fn completions(shell: Shell, command: Command) -> String {
    // `run` is the default command, so its options complete straight after `fips` too.
    let run = command.find_subcommand("run").into_iter().flat_map(Command::get_arguments);
    let options: Vec<_> = run.filter(|argument| !argument.is_positional()).cloned().collect();
    let shown = command.get_subcommands().filter(|command| !command.is_hide_set()).cloned();
    let mut command = Command::new("fips")
        .version(env!("CARGO_PKG_VERSION"))
        .disable_help_subcommand(true)
        .args(options)
        .subcommands(shown);
    let mut out = Vec::new();
    clap_complete::generate(shell, &mut command, "fips", &mut out);
    String::from_utf8_lossy(&out).into_owned()
}

/// One page, with a section for each command.
pub fn man_page(command: Command) -> String {
    let mut command = command.long_about(ABOUT);
    command.build();
    let whole = Man::new(command.clone());
    let mut page = roff(|out| whole.render_title(out)) + &roff(|out| whole.render_name_section(out));
    page += ".SH SYNOPSIS\n\\fBfips\\fR [\\fBrun\\fR] [\\fIOPTIONS\\fR] [\\-\\-] \\fIPROGRAM\\fR [\\fIARGS\\fR...]\n.br\n\\fBfips\\fR \\fICOMMAND\\fR ...\n";
    page += &roff(|out| whole.render_description_section(out));
    for command in command.get_subcommands().filter(|command| !command.is_hide_set()) {
        let man = Man::new(command.clone());
        let body = |text: String| {
            text.split_once(".SH ")
                .and_then(|(_, rest)| Some(rest.split_once('\n')?.1.replace(".SH ", ".SS ")))
                .unwrap_or_default()
        };
        page += &format!(".SH \"FIPS {}\"\n", command.get_name().to_uppercase());
        page += &body(roff(|out| man.render_description_section(out)));
        page += &body(roff(|out| man.render_options_section(out)));
    }
    page + ENDING
}

fn roff(render: impl FnOnce(&mut Vec<u8>) -> io::Result<()>) -> String {
    let mut out = Vec::new();
    // Writing to memory cannot fail.
    let _ = render(&mut out);
    String::from_utf8_lossy(&out).into_owned()
}
