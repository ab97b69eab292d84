//! Which cases teach a router that learns: those of `--examples`, or else the library's own.

use super::Project;
use crate::Error;
use crate::catalog::Catalog;
use crate::fixture::Suite;
use crate::router::examples::{Example, ExampleSource};

impl Project {
    pub(crate) fn example_suite(&self) -> Result<Suite, Error> {
        if self.settings.examples.is_empty() {
            return self.suite_if_any();
        }
        let suite =
            Suite::select(self.catalog(), &self.settings.examples, self.settings.flags.skill.as_deref())?;
        // No report shows these files' findings, and a line that is left out would go unnoticed.
        match suite.diagnostics.iter().find(|found| found.is_error()) {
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
        let suite = self.example_suite()?;
        let masker = self.masker(&suite)?;
        let always_on = self.always_on_in(catalog);
        Ok(crate::replay::examples::of(&suite.cases, catalog, &always_on, &|intent| masker.text(intent)))
    }
}
