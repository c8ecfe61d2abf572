//! The list of commands in `profiler --help`, grouped by job. clap can only list them under one heading.

use clap::{Command, CommandFactory};

use crate::args::Cli;

const JOBS: [(&str, &[&str]); 6] = [
    ("Find a machine", &["status", "top", "pick"]),
    ("See how fast the nodes are", &["nodes", "node", "groups", "group", "import"]),
    (
        "Find and handle broken nodes",
        &[
            "findings",
            "events",
            "network",
            "reprofile",
            "maintenance",
            "return",
            "retire",
            "forget",
            "webhooks",
        ],
    ),
    ("Steer work to the right nodes", &["labels", "export", "advise", "simulate"]),
    (
        "Buy hardware and account for it",
        &["check", "burn-in", "compare", "hardware", "utilisation", "owners"],
    ),
    ("Other", &["completions", "help"]),
];

pub(crate) fn command() -> Command {
    let mut command = Cli::command();
    command.build();
    let heading = *command.get_styles().get_header();
    let line = |name: &&str| {
        let about = command.find_subcommand(name)?.get_about()?;
        Some(format!("  {name:<13}{about}\n"))
    };
    let section = |(job, names): (&str, &[&str])| {
        format!(
            "{heading}{job}:{heading:#}\n{}\n",
            String::from_iter(names.iter().filter_map(line))
        )
    };
    let commands = JOBS.map(section).concat();
    Cli::command().help_template(format!("{{about}}\n\n{{usage-heading}} {{usage}}\n\n{commands}{heading}Options:{heading:#}\n{{options}}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_is_listed_once() {
        let help = command().render_help().to_string();
        for subcommand in Cli::command().get_subcommands() {
            assert_eq!(
                help.matches(&format!("\n  {} ", subcommand.get_name())).count(),
                1,
                "{subcommand}"
            );
        }
    }
}
