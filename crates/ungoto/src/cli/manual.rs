//! `ungoto man` and `ungoto completions`, which are both made from the command's definition.

use std::io;
use std::path::Path;

use clap::{Command, CommandFactory};
use clap_complete::Shell;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, roman};
use ungoto_ir::Result;

use super::{Cli, files};

const STATUSES: [(&str, &str); 4] = [
    ("0", "Done."),
    ("1", "Bad input, a failed read or write, or a bug in ungoto."),
    ("2", "Bad usage."),
    ("134", "The program that was run trapped. Otherwise run passes on the program's own status."),
];

/// What `--help` prints after the options: commands, each with what it does.
pub(super) fn examples(examples: &[(&str, &str)]) -> String {
    let lines = examples.iter().map(|(purpose, command)| format!("\n  # {purpose}\n  {command}"));
    format!("Examples:{}", lines.collect::<String>())
}

pub(super) fn print_completions(shell: Shell) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "ungoto", &mut script);
    files::write(Path::new("-"), &script)
}

pub(super) fn print_page() -> Result<()> {
    files::write(Path::new("-"), page().as_bytes())
}

type Section = fn(&Man, &mut dyn io::Write) -> io::Result<()>;

/// Without the definitions that the library puts before each section.
fn rendered(man: &Man, section: Section) -> String {
    let mut bytes = Vec::new();
    section(man, &mut bytes).expect("memory can be written");
    String::from_utf8_lossy(&bytes).replacen(&Roff::new().render(), "", 1)
}

fn rendered_usage(command: &Command) -> String {
    let usage = command.clone().render_usage().to_string();
    Roff::new().control("SH", ["SYNOPSIS"]).text([roman(usage.trim_start_matches("Usage: "))]).to_roff()
}

fn rendered_examples(command: &Command) -> String {
    let mut roff = Roff::new();
    if let Some(examples) = command.get_after_help() {
        roff.control("SH", ["EXAMPLES"]).control("nf", []);
        examples.to_string().lines().skip(1).for_each(|line| _ = roff.text([roman(line.trim())]));
        roff.control("fi", []);
    }
    roff.to_roff()
}

/// One page, with a section for each subcommand.
fn page() -> String {
    let mut command = Cli::command().disable_help_subcommand(true);
    command.build();
    let (man, mut page) = (Man::new(command.clone()), Roff::new().render());
    page += &[Man::render_title, Man::render_name_section].map(|part| rendered(&man, part)).concat();
    page += &(rendered_usage(&command) + &rendered_examples(&command));
    for subcommand in command.get_subcommands() {
        let title = format!("UNGOTO {}", subcommand.get_name().to_uppercase());
        let about = subcommand.get_about().map(ToString::to_string).unwrap_or_default();
        page += &Roff::new().control("SH", [title.as_str()]).text([roman(about)]).to_roff();
        let options = rendered(&Man::new(subcommand.clone()), Man::render_options_section);
        page += &[rendered_usage(subcommand), options, rendered_examples(subcommand)]
            .concat()
            .replace(".SH ", ".SS ");
    }
    let mut roff = Roff::new();
    roff.control("SH", ["EXIT STATUS"]);
    for (status, meaning) in STATUSES {
        roff.control("TP", []).text([roman(status)]).text([roman(meaning)]);
    }
    page + &roff.to_roff()
}
