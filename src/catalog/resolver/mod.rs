//! Reads `RESOLVER.md` and `AGENTS.md`, and gives their phrases to the skills they point at.
//!
//! Rows may wrap, and `<br>` separates phrases. An unquoted cell that is a list splits at `,`, `、` and ` / `. In
//! `AGENTS.md`, a plain `- name: words` counts only beside other rows, under no heading, or under one about routing.

mod cell;
mod heading;
mod list;
mod markdown;
mod table;

use std::path::PathBuf;

pub(crate) use list::is_row_name;
pub(crate) use markdown::without_code_and_comments;

use super::folder::{distinct_paths, files_in};
use super::{Catalog, Origin, Role, Trigger, name_in_label};
use crate::diagnostic::{Code, Diagnostic, Source};
use crate::{file, text};

/// A heading with one of these is over routes.
const ROUTING_WORDS: [&str; 6] = ["skill", "rout", "trigger", "resolver", "dispatch", "agent"];

/// A resolver file, and the rows found in it.
#[derive(Debug, Clone)]
pub(crate) struct Resolver {
    pub path: PathBuf,
    pub source: Source,
    pub text: String,
    pub rows: Vec<Row>,
}

/// One route: some phrases, and the skill that they lead to.
#[derive(Debug, Clone)]
pub(crate) struct Row {
    pub line: u32,
    /// The skill as the row names it. The library may lack it.
    pub target: String,
    pub wording: Wording,
    /// The skills in its `(dispatcher for: ...)`.
    pub dispatches: Vec<String>,
    /// Whether it is a route beyond doubt, rather than a line of prose that looks like one.
    pub certain: bool,
    /// A plain `- name: words` in a section that is not about routing, such as a list of folders.
    pub is_aside: bool,
    /// A row of a table of files. It is an aside under any heading.
    is_file: bool,
}

impl Row {
    fn new(line: u32, target: &str, wording: Wording, certain: bool) -> Self {
        Self {
            line,
            target: target.to_owned(),
            wording,
            dispatches: Vec::new(),
            certain,
            is_aside: false,
            is_file: false,
        }
    }
}

#[derive(Debug, Clone)]
pub(crate) enum Wording {
    Quoted(Vec<Phrase>),
    /// Separated by the row's own syntax.
    Listed(Vec<Phrase>),
    /// One unquoted text, which is either prose or a list of `pieces`.
    Unquoted {
        whole: Phrase,
        pieces: Vec<Phrase>,
    },
}

#[derive(Debug, Clone)]
pub(crate) struct Phrase {
    pub text: String,
    pub line: u32,
    pub column: u32,
}

/// Tells whether a label names a skill of the library, which settles lines that could be prose.
type IsSkill<'a> = &'a dyn Fn(&str) -> bool;

/// The rows of a resolver, in file order.
pub(crate) fn parse(text: &str, is_skill: IsSkill<'_>) -> Vec<Row> {
    let visible = markdown::without_code_and_comments(text);
    let blocks = markdown::blocks(&visible);
    let sections = blocks.chunk_by(|_, next| !matches!(next, markdown::Block::Heading(_)));
    let mut rows: Vec<_> = sections.flat_map(|section| section_rows(section, is_skill)).collect();
    rows.sort_by_key(|row| row.line);
    rows
}

fn section_rows(section: &[markdown::Block], is_skill: IsSkill<'_>) -> Vec<Row> {
    let mut rows = heading::rows(section, is_skill).unwrap_or_default();
    let mut is_about_routing = true;
    for block in section {
        match block {
            markdown::Block::Heading(heading) => {
                let title = heading.text.to_lowercase();
                is_about_routing = ROUTING_WORDS.iter().any(|word| title.contains(word));
            }
            markdown::Block::Table(lines) => rows.extend(table::rows(lines, is_skill)),
            markdown::Block::Bullet(bullet) => rows.extend(list::row(bullet, is_skill)),
            markdown::Block::Text(_) => {}
        }
    }
    if is_about_routing || rows.iter().any(|row| !row.is_aside && is_skill(&row.target)) {
        rows.iter_mut().for_each(|row| row.is_aside = row.is_file);
    }
    rows
}

pub(super) fn read_into(catalog: &mut Catalog) {
    let layout = &catalog.layout;
    let own = layout
        .roots
        .iter()
        .filter(|root| root.role != Role::Rival && !root.holds_commands && !root.holds_subagents);
    let near_roots = own.flat_map(|root| [root.folder.clone(), file::parent(&root.folder)]);
    let folders = distinct_paths(near_roots.chain([layout.base.clone()]));
    let names = ["RESOLVER.md", "AGENTS.md"];
    let files = folders
        .iter()
        .flat_map(|folder| names.map(|name| files_in(folder, |found| found.eq_ignore_ascii_case(name))));
    let mut resolvers = Vec::new();
    for path in distinct_paths(files.flatten()) {
        let source = Source::of(&path);
        match file::read(&path, file::DOCUMENT_LIMIT) {
            Ok(decoded) => {
                catalog.diagnostics.extend(Diagnostic::guessed_encoding(
                    &source,
                    &decoded.text,
                    decoded.encoding,
                ));
                let rows = parse(&decoded.text, &|label| !catalog.choices(label).is_empty());
                resolvers.push(Resolver { path, source, text: decoded.text, rows });
            }
            Err(error) => catalog.diagnostics.push(Diagnostic::unreadable(source, &error)),
        }
    }
    merge(catalog, resolvers);
}

/// Gives the rows' phrases to skills that so far have only their frontmatter's.
pub(crate) fn merge(catalog: &mut Catalog, mut resolvers: Vec<Resolver>) {
    resolvers.iter_mut().for_each(|resolver| resolver.tell_namesakes_apart(catalog));
    // For a skill whose author wrote exact phrases anywhere, an unquoted cell is prose.
    let mut has_exact_phrases: Vec<_> =
        catalog.skills.iter().map(|skill| !skill.triggers.is_empty()).collect();
    for resolver in &resolvers {
        let quoted = resolver.rows.iter().filter(|row| matches!(row.wording, Wording::Quoted(_)));
        for id in quoted.filter_map(|row| catalog.find_from(&row.target, &resolver.source.file)) {
            has_exact_phrases[id.index()] = true;
        }
    }
    for resolver in &resolvers {
        for row in resolver.rows.iter().filter(|row| !row.is_aside || resolver.is_dedicated()) {
            merge_row(catalog, resolver, row, &has_exact_phrases);
        }
    }
    catalog.resolvers = resolvers;
}

fn merge_row(catalog: &mut Catalog, resolver: &Resolver, row: &Row, has_exact_phrases: &[bool]) {
    let source = resolver.source.at(row.line, 1);
    for label in &row.dispatches {
        if let Some(id) = catalog.find_from(label, &source.file) {
            catalog.skills[id.index()].dispatched_from.push(source.clone());
        }
    }
    let Some(id) = catalog.find_from(&row.target, &source.file) else {
        let choices = catalog.choices(&row.target);
        if choices.len() > 1 {
            let message = format!("this row points to `{}`, which several plugins have", row.target);
            let help = format!("Write {}.", catalog.either_of(&choices));
            catalog.diagnostics.push(Diagnostic::warning(Code::AmbiguousLabel, source, message, help));
        } else if row.certain || resolver.is_dedicated() {
            let message = format!("this row points to `{}`, which is not a skill here", row.target);
            let help = format!("{}Correct the name, or remove the row.", catalog.did_you_mean(&row.target));
            catalog.diagnostics.push(Diagnostic::warning(Code::DanglingRow, source, message, help));
        }
        return;
    };
    let (phrases, origin) = match &row.wording {
        Wording::Quoted(phrases) | Wording::Listed(phrases) => (phrases.as_slice(), Origin::Resolver),
        Wording::Unquoted { pieces, .. } if pieces.len() > 1 && !has_exact_phrases[id.index()] => {
            (pieces.as_slice(), Origin::Resolver)
        }
        Wording::Unquoted { whole, .. } => (std::slice::from_ref(whole), Origin::ResolverProse),
    };
    let triggers = phrases
        .iter()
        .map(|phrase| Trigger::new(&phrase.text, origin, source.at(phrase.line, phrase.column)));
    catalog.skills[id.index()].triggers.extend(triggers);
}

impl Resolver {
    /// A row keeps only the name from a path, though `kits/mail/skills/setup/SKILL.md` also tells the plugin.
    fn tell_namesakes_apart(&mut self, catalog: &Catalog) {
        for row in self.rows.iter_mut().filter(|row| catalog.choices(&row.target).len() > 1) {
            let line =
                text::lines(&self.text).find(|line| line.number == row.line).map_or("", |line| line.text);
            let mut paths =
                line.split([' ', '`', '(', ')', '|']).filter(|word| name_in_label(word) == row.target);
            if let Some(id) = paths.find_map(|path| catalog.find(path)) {
                row.target = catalog.skill(id).name().to_owned();
            }
        }
    }

    /// A `RESOLVER.md` is all about routing; an `AGENTS.md` is mostly about other things.
    pub(crate) fn is_dedicated(&self) -> bool {
        file::name(&self.path).eq_ignore_ascii_case("RESOLVER.md")
    }
}
