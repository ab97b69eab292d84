//! Tests how an AI agent picks its skills.
//!
//! A [`Project`] is a library of `SKILL.md` files with its `routing-eval.jsonl` fixtures.
//! [`Project::run`] does what `routeval run` does, and returns the same [`Record`].
//! [`route`] gives the few skills that fit one request.
//!
//! To measure a router of your own on the same fixtures, implement [`Router`]:
//!
//! ```
//! use routeval::{Candidate, Project, Request, Router, RouterFailure, Routing, SkillId};
//!
//! /// Picks the skill whose name has the largest share of its words in the request.
//! struct ByName(Vec<(SkillId, Vec<String>)>);
//!
//! impl Router for ByName {
//!     fn route(&self, request: &Request<'_>, depth: usize) -> Result<Routing, RouterFailure> {
//!         let asked: Vec<&str> = request.normalized().split(' ').collect();
//!         let candidates = self.0.iter().filter_map(|(skill, words)| {
//!             let found = words.iter().filter(|word| asked.contains(&word.as_str())).count();
//!             let share = found as f32 / words.len() as f32;
//!             (found > 0).then(|| Candidate::new(*skill, share, share >= 0.5))
//!         });
//!         Ok(Routing::ranked(candidates.collect(), depth))
//!     }
//! }
//!
//! let project = Project::open("fixtures/assistant")?;
//! let names = project.catalog().skills();
//! let names = names.map(|(id, skill)| (id, skill.name().split('-').map(String::from).collect()));
//! let mine = project.run_router("by-name", ByName(names.collect()))?;
//!
//! // A router that never fires would pass the 15% of cases that expect no skill.
//! assert!(mine.accuracy("by-name") > Some(0.15));
//! assert!(mine.accuracy("by-name") < project.run()?.accuracy("bm25"));
//! # Ok::<(), routeval::Error>(())
//! ```

// docs/ARCHITECTURE.md has the layers.
mod app;
mod catalog;
mod cli;
mod cost;
mod diagnostic;
mod error;
mod file;
mod fixture;
mod gate;
mod gbrain;
mod improve;
#[cfg(any(test, fuzzing))]
pub mod invariants;
mod lint;
mod privacy;
mod progress;
mod record;
mod replay;
mod report;
mod router;
mod runtime;
mod score;
mod service;
mod text;
mod yaml;

pub use app::project::Project;
pub use app::route::{Offer, Shortlist, route};
pub use catalog::{Catalog, Skill, SkillId};
#[doc(hidden)]
pub use cli::main;
pub use diagnostic::{Diagnostic, Severity, Source};
pub use error::Error;
pub use file::ReadError;
pub use progress::Progress;
pub use record::Record;
pub use router::{Candidate, Evidence, Request, Router, RouterFailure, Routing};
