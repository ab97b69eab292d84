//! Where a record goes: standard output, files, and GitHub Actions.

use std::fs::OpenOptions;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use strum::VariantNames;

use super::console;
use super::shared::one_of;
use crate::app::details::Details;
use crate::catalog::is_fixture_name;
use crate::fixture::EXAMPLES_FILE_NAME;
use crate::gate::baseline;
use crate::privacy::Masked;
use crate::project::settings;
use crate::record::Record;
use crate::replay::decisions;
use crate::report::terminal::{Terminal, without_ci_commands};
use crate::report::{self, Detail, Format};
use crate::score::Analysis;
use crate::{Error, file, text};

#[derive(Debug, Clone, clap::Args)]
#[command(about = None, long_about = None)]
pub(super) struct Output {
    /// What to print
    #[arg(long, default_value = "table", value_parser = one_of::<Format>())]
    pub format: Format,

    /// Also write a report to a file, such as junit=routing.xml; repeatable
    #[arg(long = "output", value_name = "FORMAT=FILE", value_parser = destination)]
    files: Vec<(Format, PathBuf)>,

    /// List every misroute and diagnostic
    #[arg(long)]
    all: bool,

    /// Show precision and recall for each skill
    #[arg(long)]
    per_skill: bool,
}

fn destination(argument: &str) -> Result<(Format, PathBuf), String> {
    let (name, path) = argument
        .split_once('=')
        .filter(|(_, path)| !path.is_empty())
        .ok_or("write FORMAT=FILE, such as junit=routing.xml")?;
    let format = name.parse().map_err(|_| {
        let hint = text::did_you_mean(name, Format::VARIANTS.iter().copied());
        format!("there is no format `{name}`. {hint}The formats are {}.", Format::VARIANTS.join(", "))
    })?;
    Ok((format, path.into()))
}

const IS_INPUT: &str = "it is a file that routeval reads";

fn is_input_by_name(path: &Path) -> bool {
    let name = file::name(path).to_ascii_lowercase();
    let is_read = is_fixture_name(&name)
        || ["skill.md", "resolver.md", "agents.md", settings::FILE_NAME, EXAMPLES_FILE_NAME]
            .contains(&&*name);
    name == baseline::FILE_NAME || name == decisions::FILE_NAME || (is_read && path.exists())
}

fn refusal(path: &Path, problem: &str) -> Error {
    let remedy =
        "Give each --output its own file, in a folder that exists. `routeval accept` writes the baseline.";
    Error::usage(format!("cannot write {}: {problem}", file::display(path)), remedy)
}

pub(super) fn under_github_actions() -> bool {
    std::env::var_os("GITHUB_ACTIONS").is_some_and(|value| value == "true")
}

/// Annotates the pull request. The runner reads both streams, so output for a program stays clean.
pub(super) fn annotate(annotations: &str, stdout_is_for_people: bool) -> Result<(), Error> {
    if stdout_is_for_people {
        return console::print(annotations);
    }
    let _ = io::stderr().write_all(annotations.as_bytes());
    Ok(())
}

impl Output {
    /// Fails now on a destination that would fail after the work is done.
    pub(super) fn check(&self) -> Result<(), Error> {
        for (index, (_, path)) in self.files.iter().enumerate() {
            let problem = match path {
                _ if path.is_dir() => "it is a folder",
                _ if is_input_by_name(path) => IS_INPUT,
                _ if !file::parent(path).is_dir() => "its folder does not exist",
                _ if self.files[..index].iter().any(|(_, earlier)| earlier == path) => {
                    "two reports would go there"
                }
                _ => continue,
            };
            return Err(refusal(path, problem));
        }
        Ok(())
    }

    /// What the record must carry for these formats. `report` may make a page of JSON that goes to a file.
    pub(super) fn details(&self) -> Details {
        let needed = |format: &Format| match format {
            Format::Html => Details::Page,
            Format::Json => Details::Skills,
            _ => Details::None,
        };
        let printed = if self.format == Format::Html { Details::Page } else { Details::None };
        self.files.iter().map(|(format, _)| needed(format)).fold(printed, Details::max)
    }

    /// Whether a report goes to `real`, a path with its symlinks resolved.
    pub(super) fn writes_to(&self, real: &Path) -> bool {
        self.files.iter().any(|(_, path)| dunce::canonicalize(path).is_ok_and(|path| path == real))
    }

    pub(super) fn write_files(&self, record: &Masked<Record>) -> Result<(), Error> {
        let inputs = record.cases.chunk_by(|a, b| a.file == b.file).map(|cases| Path::new(&*cases[0].file));
        let mut inputs = inputs.filter(|_| !self.files.is_empty());
        if let Some(input) =
            inputs.find(|input| dunce::canonicalize(input).is_ok_and(|real| self.writes_to(&real)))
        {
            return Err(refusal(input, IS_INPUT));
        }
        let texts: Vec<_> =
            self.files.iter().map(|(format, _)| self.render(record, *format, Terminal::PLAIN)).collect();
        let mut changes = file::Changes::begin(self.files.iter().map(|(_, path)| path))?;
        self.files.iter().zip(texts).for_each(|((_, path), text)| changes.put(path, text));
        changes.commit()
    }

    pub(super) fn write(&self, record: &Masked<Record>) -> Result<(), Error> {
        self.write_files(record)?;
        if self.format == Format::Json {
            return report::json::in_parts(record).try_for_each(|part| console::print(&part));
        }
        let text = self.render(record, self.format, console::terminal());
        // CSV has no escapes, so only a file of its own keeps such a line as it is.
        console::print(&if self.format == Format::Csv { without_ci_commands(text) } else { text })
    }

    /// Under GitHub Actions, adds annotations and the step summary.
    pub(super) fn tell_github(&self, record: &Masked<Record>) -> Result<(), Error> {
        if !under_github_actions() || crate::dry_run::is_on() {
            return Ok(());
        }
        if self.format != Format::Github {
            annotate(&self.render(record, Format::Github, Terminal::PLAIN), self.format == Format::Table)?;
        }
        if let Some(path) = std::env::var_os("GITHUB_STEP_SUMMARY").filter(|path| !path.is_empty()) {
            let summary = render(record, Format::Markdown, Detail::default(), Terminal::PLAIN);
            let appended = OpenOptions::new()
                .create(true)
                .append(true)
                .open(path)
                .and_then(|mut file| file.write_all(summary.as_bytes()));
            if let Err(error) = appended {
                console::notice(&format!("warning: cannot write the step summary: {error}"));
            }
        }
        Ok(())
    }

    fn render(&self, record: &Masked<Record>, format: Format, terminal: Terminal) -> String {
        render(record, format, Detail { all: self.all, per_skill: self.per_skill }, terminal)
    }
}

fn render(record: &Masked<Record>, format: Format, detail: Detail, terminal: Terminal) -> String {
    let trimmed = (format == Format::Html).then(|| report::without_idle_router(record)).flatten();
    let record = trimmed.as_ref().unwrap_or(record);
    let analysis = if format == Format::Html { Analysis::of(record) } else { Analysis::default() };
    report::render(record, &analysis, format, detail, terminal)
}
