//! Which library and settings a router's stored answers are held against.

use crate::Error;
use crate::app::project::Project;
use crate::app::sight::without_triggers;
use crate::replay::fingerprint::Fingerprints;
use crate::runtime::{self, Cap, Runtime};

/// Settings that cannot change an answer.
const IDLE_KEYS: [&str; 8] =
    ["url", "api_key_env", "concurrency", "timeout", "retries", "max_calls", "repeats", "cache"];

pub(super) fn fingerprints(router: &str, project: &Project) -> Result<Fingerprints, Error> {
    let config = &project.config;
    let table = config.written.get("router").and_then(|routers| routers.get(router)?.as_table());
    let agent =
        config.router.kind(router).map(|kind| kind.name).filter(|name| runtime::names().contains(name));
    let settings = runtime::Settings {
        name: agent.map(str::to_owned).or(config.runtime.name.clone()),
        ..config.runtime.clone()
    };
    let whole = if agent.is_some() {
        runtime::load(&project.catalog.layout.path, &settings)?
    } else {
        project.catalog.clone()
    };
    let runtime = Runtime::new(&whole.layout, &settings)?;
    let mut catalog = if runtime.is_named() { runtime.as_seen(&whole) } else { whole.clone() };
    if table.and_then(|table| table.get("show")?.as_str()).is_none_or(|show| show == "manifest") {
        catalog = without_triggers(&catalog);
    }
    let listing = runtime.manifest(&whole, if runtime.is_named() { Cap::Budgeted } else { Cap::Uncapped });
    let deciding = table.into_iter().flatten().filter(|(key, _)| !IDLE_KEYS.contains(&key.as_str()));
    Ok(Fingerprints::new(
        &whole,
        catalog,
        &listing,
        deciding.map(|(key, value)| format!("{key}={value}")).collect(),
    ))
}
