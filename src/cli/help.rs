//! The first page of help, with the commands grouped by the user's job.

use clap::Command;

const GROUPS: [(&str, &[&str]); 6] = [
    ("Every day", &["check", "run", "explain", "accept"]),
    ("Find and fix faults", &["mine", "generate", "add", "suggest", "lint", "list", "scrub"]),
    ("Cut tokens", &["cost", "tier", "route", "hook", "sweep"]),
    ("Compare routers", &["compare", "tune", "report"]),
    ("Set up", &["init", "import", "completions", "man"]),
    ("In place of gbrain's commands", &["routing-eval", "check-resolvable"]),
];

pub(super) fn grouped(root: Command) -> Command {
    let (header, literal) = (root.get_styles().get_header(), root.get_styles().get_literal());
    let mut groups = String::new();
    for (title, names) in GROUPS {
        groups += &format!("{header}{title}:{header:#}\n");
        for command in names.iter().filter_map(|name| root.find_subcommand(name)) {
            let about = command.get_about().unwrap_or_default();
            groups += &format!("  {literal}{:18}{literal:#}{about}\n", command.get_name());
        }
        groups.push('\n');
    }
    let options = format!("{header}Options:{header:#}\n{{options}}");
    root.help_template(format!("{{about}}\n\n{{usage-heading}} {{usage}}\n\n{groups}{options}{{after-help}}"))
}
