//! Applies the lint rules.

use foldhash::HashSet;
use serde::Serialize;

use crate::fixture::Suite;
use crate::lint::{self, Finding, Rule, Summary};
use crate::privacy::{Mask, Masked, Masker};
use crate::project::Project;
use crate::{Error, text};

#[derive(Serialize)]
pub(crate) struct Linted {
    version: u32,
    pub summary: Summary,
    /// The agent that the library was judged as.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub runtime: Option<&'static str>,
    /// In order of severity and code.
    pub diagnostics: Vec<Finding>,
    /// The places in `diagnostics` of those that may quote a fixture.
    #[serde(skip)]
    quoting: HashSet<usize>,
}

impl Mask for Linted {
    fn mask(&mut self, masker: &Masker) {
        let quoting =
            self.diagnostics.iter_mut().enumerate().filter(|(place, _)| self.quoting.contains(place));
        masker.diagnostics(quoting.map(|(_, finding)| &mut finding.diagnostic));
    }
}

pub(crate) fn run(project: &Project, strict: bool) -> Result<Masked<Linted>, Error> {
    let suite = project.suite_if_any()?;
    let library = &project.library;
    let diagnostics = lint::all(library, &suite, &project.always_on(), &project.settings.lint).findings;
    let runtime = library.has_known_agent().then(|| library.view().name());
    let summary = Summary::of(&diagnostics, project.catalog(), &suite, strict);
    let quoting = quoting(&diagnostics, &suite);
    let masker =
        if quoting.is_empty() { project.masker_of(Default::default()) } else { project.masker(&suite)? };
    Ok(masker.mask(Linted { version: 1, summary, runtime, diagnostics, quoting }))
}

/// No finding quotes an intent, but one about a fixture may quote a key or label, which is free text too.
fn quoting(findings: &[Finding], suite: &Suite) -> HashSet<usize> {
    let files: HashSet<_> = suite.files.iter().map(|file| &file.source.file).collect();
    let quotes = |place: &usize| {
        let Finding { diagnostic, skills, .. } = &findings[*place];
        skills.is_empty() && files.contains(&diagnostic.source.file)
    };
    (0..findings.len()).filter(quotes).collect()
}

pub(crate) fn rule(code: &str) -> Result<&'static Rule, Error> {
    Rule::find(code).ok_or_else(|| {
        let nearest = text::did_you_mean(code, Rule::all().map(|rule| rule.code.name()));
        Error::usage(
            format!("there is no lint rule `{code}`"),
            format!("{nearest}`routeval lint --explain` lists the rules."),
        )
    })
}
