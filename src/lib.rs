//! Tests how an AI agent picks its skills.
//!
//! A [`Project`] is a library of `SKILL.md` files with its `routing-eval.jsonl` fixtures.
//! [`Project::run`] does what `routeval run` does, and returns the same [`Record`].
//! [`route`] gives the few skills that fit one request.
//!
//! This gates a branch as `routeval check --since origin/main` does, then tests a router that wraps a built-in one:
//!
//! ```
//! use routeval::{Candidate, Project, Request, Router, RouterFailure, Routing, Since};
//!
//! /// Fires the best skill however low it scores.
//! struct Rerank(Box<dyn Router>);
//!
//! impl Router for Rerank {
//!     fn route(&self, request: &Request<'_>, depth: usize) -> Result<Routing, RouterFailure> {
//!         let inner = self.0.route(request, depth)?;
//!         let eager = inner.candidates().iter().map(|one| Candidate::new(one.skill, one.score, true));
//!         Ok(Routing::ranked(eager.collect(), depth))
//!     }
//! }
//!
//! # let clone = tempfile::tempdir()?;
//! # let library = std::path::absolute("fixtures/assistant")?;
//! # std::env::set_current_dir(clone.path())?;
//! # let work_tree = format!("--work-tree={}", library.display());
//! # let commit = ["-c", "user.name=x", "-c", "user.email=x@example.com", "commit", "-qm", "x"];
//! # let branch = ["update-ref", "refs/remotes/origin/main", "HEAD"];
//! # for step in [&["init", "-q"][..], &[&work_tree, "add", "-A"], &commit, &branch, &["checkout", "-q", "."]] {
//! #     assert!(std::process::Command::new("git").args(step).status()?.success());
//! # }
//! let project = Project::open(".")?;
//! for finding in project.check(Since::rev("origin/main"))?.diagnostics() {
//!     eprintln!("{finding}");
//! }
//! let bm25 = project.router("bm25")?;
//! let best = bm25.route(&Request::new("my flight"), 3)?.candidates().first().copied();
//! let record = project.run_router("mine", Rerank(bm25))?;
//! for case in record.failures("mine") {
//!     println!("{}", case.intent());
//! }
//! # assert!(project.check(Since::rev("origin/main"))?.passed());
//! # let flights = project.catalog().skills().find(|(_, skill)| skill.name() == "flight-tracker");
//! # assert_eq!(best.map(|best| best.skill), flights.map(|(id, _)| id));
//! # assert!(record.failures("mine").any(|case| case.expected().count() == 0 && case.fired().count() == 1));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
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
mod dry_run;
mod error;
mod file;
mod fixture;
mod gate;
mod gbrain;
mod improve;
#[cfg(any(test, fuzzing))]
pub mod invariants;
mod library;
mod lint;
mod privacy;
mod progress;
mod project;
mod record;
mod replay;
mod report;
mod router;
mod runtime;
mod score;
mod serve;
mod service;
mod text;
mod yaml;

pub use app::check::Since;
pub use catalog::{Catalog, Skill, SkillId};
#[doc(hidden)]
pub use cli::main;
pub use diagnostic::{Diagnostic, Severity, Source};
pub use error::Error;
pub use file::ReadError;
pub use progress::Progress;
pub use project::Project;
pub use record::{Failure, Record};
pub use router::{Candidate, Evidence, Request, Router, RouterFailure, Routing};
pub use serve::route::{Offer, Shortlist, route};
