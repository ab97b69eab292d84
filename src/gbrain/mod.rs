//! What would gbrain 0.46.28 say of this folder? Its two checks, flaws included, for the drop-in commands.
//!
//! They read files as strictly as gbrain does, so they do not use the catalog, which is more tolerant.
//!
//! A skill is `NAME/SKILL.md` with `NAME/routing-eval.jsonl`. Triggers come from its frontmatter, and from the table
//! and list rows of `RESOLVER.md` and `AGENTS.md` in the folder and its parent. An always-on skill is never an extra
//! match, overlap or gap. A line is malformed unless it is a JSON object with a string under `intent`.

pub(crate) mod eval;
pub(crate) mod fixtures;
mod folder;
pub(crate) mod resolvable;
mod triggers;

pub(crate) use folder::{Library, Unusable, find_skills_folder};

/// gbrain's skills that run on every message.
pub(crate) const ALWAYS_ON: [&str; 3] = ["signal-detector", "brain-ops", "ingest"];

fn is_always_on(skill: &str) -> bool {
    ALWAYS_ON.contains(&skill)
}
