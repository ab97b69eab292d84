//! Which cases teach a router that learns: those of `--examples`, or else the library's own and its examples.

use std::path::PathBuf;

use super::Project;
use crate::catalog::Catalog;
use crate::diagnostic::{Code, Diagnostic};
use crate::fixture::{EXAMPLES_FILE_NAME, Suite};
use crate::router::examples::{Example, ExampleSource};
use crate::{Error, file};

impl Project {
    pub(crate) fn example_suite(&self) -> Result<Suite, Error> {
        if !self.settings.examples.is_empty() {
            let skill = self.settings.flags.skill.as_deref();
            return self.checked(Suite::select(self.catalog(), &self.settings.examples, skill)?, |_| true);
        }
        let (mut suite, path) = (self.suite_if_any()?, file::real(&self.examples_path()));
        if path.is_file() && suite.files.iter().all(|read| file::real(&read.path) != path) {
            suite.append(self.stored_examples()?);
        }
        Ok(suite)
    }

    /// Where `generate` keeps its spare requests.
    pub(crate) fn examples_path(&self) -> PathBuf {
        self.catalog().layout.library_file(EXAMPLES_FILE_NAME)
    }

    pub(crate) fn stored_examples(&self) -> Result<Suite, Error> {
        let (catalog, path) = (self.catalog(), self.examples_path());
        let mut suite = if path.is_file() { Suite::read(catalog, &[path], None)? } else { Suite::default() };
        // The examples of a skill that is gone would teach that no skill answers them.
        suite.cases.retain(|case| case.expected.skills().iter().all(|name| catalog.find(name).is_some()));
        self.checked(suite, |fault| fault.code != Code::UnknownSkill && fault.code != Code::AmbiguousLabel)
    }

    /// Fails on an error that `matters`: no report shows these files' findings, so a lost line would go unnoticed.
    fn checked(&self, suite: Suite, matters: fn(&Diagnostic) -> bool) -> Result<Suite, Error> {
        match suite.diagnostics.iter().find(|found| found.is_error() && matters(found)) {
            Some(fault) => Err(Error::Invalid {
                file: fault.source.file.to_string(),
                line: fault.source.line,
                problem: self.masker(&suite)?.text(&fault.message),
                remedy: fault.help.clone(),
            }),
            None => Ok(suite),
        }
    }
}

impl ExampleSource for Project {
    fn examples(&self, catalog: &Catalog) -> Result<Vec<Example>, Error> {
        let mut suite = self.example_suite()?;
        let masker = self.masker(&suite)?;
        // The label of "yes, do that" comes from the earlier turns, which no learner reads.
        suite.cases.retain(|case| case.before.is_empty());
        // A request for a subagent says nothing of the skills, and the other way round.
        let is_of_subagents = catalog.without_subagents().is_empty();
        suite.cases.retain(|case| {
            case.expected.skills().is_empty() || case.expects_subagent(catalog) == is_of_subagents
        });
        let always_on = self.always_on_in(catalog);
        Ok(crate::replay::examples::of(&suite.cases, catalog, &always_on, &|intent| masker.text(intent)))
    }
}
