//! Builds routers so that each model among them, however deep, gives its stored answers before it is asked.

use super::Project;
use crate::Error;
use crate::catalog::{Catalog, Skill};
use crate::router::Router;
use crate::router::registry::{BuildContext, Builder};

pub(super) struct StoredFirst<'a> {
    pub project: &'a Project,
    /// The router that is left as it is, because its caller brings its stored answers up to date.
    pub except: Option<&'a str>,
}

impl Builder for StoredFirst<'_> {
    fn build(&self, site: BuildContext<'_>) -> Result<Box<dyn Router>, Error> {
        let (project, name) = (self.project, site.name);
        let router = project.settings.router.build(site)?;
        let applies = project.router_info(name).stores_answers
            && self.except != Some(name)
            && !project.settings.flags.fresh
            && self.is_the_library(site.context.catalog, name);
        match applies.then(|| project.answers()).filter(|store| store.path.exists()) {
            Some(store) => store.ahead_of(name, router, &project.suite_if_any()?.cases),
            None => Ok(router),
        }
    }

    fn is_built_in(&self, name: &str) -> bool {
        self.project.settings.router.is_built_in(name)
    }
}

impl StoredFirst<'_> {
    /// Whether the model `name` could not tell `variant` from the library, for which the answers were given.
    fn is_the_library(&self, variant: &Catalog, name: &str) -> bool {
        let table = self.project.settings.router.table(name);
        let sees_triggers = table.get("show").is_some_and(|show| show.as_str() != Some("manifest"));
        let is_alike = |(a, b): (&Skill, &Skill)| {
            (&a.name, &a.description, &a.when_to_use, a.tier, a.switched_off)
                == (&b.name, &b.description, &b.when_to_use, b.tier, b.switched_off)
                && (!sees_triggers || a.triggers().eq(b.triggers()))
        };
        // A plan of tiers and a sweep leave the subagents out, which is no edit.
        let library = self.project.catalog();
        let skills =
            if variant.subagents().is_empty() { library.without_subagents() } else { &library.skills[..] };
        skills.len() == variant.skills.len() && skills.iter().zip(&variant.skills).all(is_alike)
    }
}
