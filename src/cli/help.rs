//! The pages of help: `-h` is one screen, and `--help` has all that applies.

use clap::{Arg, Command};

use super::shared::{OF_SKILLS, ignored_by};

const GROUPS: [(&str, &[&str]); 6] = [
    ("Every day", &["check", "run", "explain", "accept"]),
    ("Find and fix faults", &["mine", "generate", "add", "suggest", "lint", "list", "scrub"]),
    ("Cut tokens", &["usage", "cost", "tier", "route", "hook", "sweep"]),
    ("Compare routers", &["compare", "tune", "report"]),
    ("Set up", &["init", "import", "completions", "man"]),
    ("In place of gbrain's commands", &["routing-eval", "check-resolvable"]),
];

/// The commands that `-h` describes.
const EVERYDAY: [&str; 10] =
    ["check", "run", "explain", "add", "accept", "lint", "usage", "cost", "compare", "init"];

/// The flags that a command's `-h` shows, in order.
fn everyday_flags(command: &str) -> &'static [&'static str] {
    match command {
        "check" => &["since", "runtime", "plugin", "all", "format"],
        "run" => &["router", "fixtures", "min-accuracy", "watch", "all", "format"],
        "explain" => &["expect", "router", "as-seen", "format"],
        "accept" => &["router", "dry-run"],
        "mine" => &["from", "write", "all", "format"],
        "generate" => &["router", "cases", "only", "dry-run"],
        "add" => &["expect", "entity", "allow", "dry-run"],
        "suggest" => &["apply", "descriptions", "shorten", "router", "dry-run"],
        "lint" => &["strict", "all", "explain", "format"],
        "list" => &["runtime", "user", "all", "format"],
        "scrub" => &["fix", "diff", "allow", "denylist", "reveal"],
        "usage" => &["from", "user", "all", "format"],
        "cost" => &["runtime", "price", "all", "format"],
        "tier" => &["budget", "transcripts", "pin", "write", "runtime"],
        "route" => &["top", "fixtures", "format"],
        "install" => &["write", "user", "top"],
        "uninstall" => &["dry-run", "user"],
        "sweep" => &["sizes", "svg", "router", "format"],
        "compare" => &["router", "all", "format"],
        "tune" => &["router", "write", "to", "format"],
        "report" => &["format", "output", "all"],
        "init" => &["ci", "git", "release"],
        "import" => &["write", "into", "skill", "mcp"],
        "man" => &["write"],
        "routing-eval" | "check-resolvable" => &["skills-dir", "json", "strict", "verbose"],
        _ => &["format"],
    }
}

/// `root` as help shows it. It hides flags that stay accepted, so nothing else is parsed with it.
pub(super) fn pages(root: Command, is_brief: bool) -> Command {
    let shared: Vec<_> = root.get_arguments().cloned().collect();
    let root = root.mut_subcommands(|command| {
        let name = command.get_name().to_owned();
        page(command, &name, &shared, is_brief)
    });
    if is_brief { brief_first_page(root) } else { first_page(root) }
}

/// A command's own copy of a shared flag takes the place of the root's.
fn page(command: Command, job: &str, shared: &[Arg], is_brief: bool) -> Command {
    let ignored = ignored_by(job);
    let command = command.args(shared).mut_args(|arg| match (job, arg.get_id().as_str()) {
        (_, id) if arg.is_global_set() && ignored.contains(&id) => arg.hide(true),
        ("generate", "router") => arg.help("The model that writes: an agent such as claude-code, or llm"),
        ("route" | "hook", "router") => arg.help("The router that makes the shortlist [default: learned]"),
        ("hook", "user") => arg.help("Use your own settings, for every project"),
        (_, "path") if job != "hook" && OF_SKILLS.contains(&job) => {
            arg.help("A repository, a skills folder or one skill's folder")
        }
        _ => arg,
    });
    let command = command.mut_subcommands(|inner| page(inner, job, shared, is_brief));
    if is_brief { brief(command) } else { command }
}

fn brief(command: Command) -> Command {
    let shown = everyday_flags(command.get_name());
    let command = command.mut_args(|arg| match shown.iter().position(|flag| arg.get_long() == Some(*flag)) {
        Some(place) => arg.display_order(place),
        None if arg.is_positional() => arg,
        None => arg.hide(true),
    });
    let header = command.get_styles().get_header();
    let lists = match (command.has_subcommands(), command.get_positionals().count()) {
        (true, _) => format!("\n{header}Commands:{header:#}\n{{subcommands}}"),
        (_, 0) => format!("\n{header}Options:{header:#}\n{{options}}"),
        _ => format!("{{positionals}}\n\n{header}Options:{header:#}\n{{options}}"),
    };
    let after = command.get_after_help().map(ToString::to_string).unwrap_or_default();
    let examples: Vec<_> = after.lines().filter(|line| line.starts_with("  ")).take(2).collect();
    let examples = match examples.is_empty() {
        true => String::new(),
        false => format!("Examples:\n{}\n\n", examples.join("\n")),
    };
    command
        .help_template(format!("{{about}}\n\n{{usage-heading}} {{usage}}\n{lists}{{after-help}}"))
        .after_help(format!("{examples}--help shows every option."))
}

fn group(root: &Command, title: &str, names: &[&str], width: usize) -> String {
    let (header, literal) = (root.get_styles().get_header(), root.get_styles().get_literal());
    let mut lines = format!("{header}{title}:{header:#}");
    for command in names.iter().filter_map(|name| root.find_subcommand(name)) {
        let about = command.get_about().unwrap_or_default();
        lines += &format!("\n  {literal}{:width$}{literal:#}{about}", command.get_name());
    }
    lines
}

fn first_page(root: Command) -> Command {
    let groups = GROUPS.map(|(title, names)| group(&root, title, names, 18)).join("\n\n");
    let header = root.get_styles().get_header();
    let options = format!("{header}Options:{header:#}\n{{options}}");
    root.help_template(format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n\n{groups}\n\n{options}{{after-help}}"
    ))
}

fn brief_first_page(root: Command) -> Command {
    let commands = group(&root, "Commands", &EVERYDAY, 9);
    let others = GROUPS.iter().flat_map(|(_, names)| names.iter().copied());
    let others: Vec<_> = others.filter(|name| !EVERYDAY.contains(name)).collect();
    root.max_term_width(80)
        .help_template(format!("{{about}}\n\n{{usage-heading}} {{usage}}\n\n{commands}{{after-help}}"))
        .after_help(format!(
            "Other commands: {}\n\nStart with `routeval check`. `routeval COMMAND -h` shows a command's options, \
             and `routeval --help` describes every command.",
            others.join(", ")
        ))
}
