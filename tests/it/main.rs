//! Every test that runs the real binary, in one program, so that a change links once.

mod add;
#[cfg(unix)]
mod agents;
mod agreement;
mod allow;
mod baseline;
#[cfg(feature = "llm")]
mod bill;
mod chain;
mod check;
mod common;
mod compare;
mod conformance;
mod copies;
mod cost;
#[cfg(feature = "llm")]
mod decisions;
#[cfg(feature = "llm")]
mod describe;
mod developers;
mod earlier_turns;
mod exec;
mod explain;
mod fixtures;
mod formats;
mod gbrain;
#[cfg(feature = "llm")]
mod generate;
mod harm;
mod history;
mod hook;
mod hook_install;
mod html;
mod hybrid;
mod import;
mod init;
mod interface;
mod layers;
mod learned;
mod lint;
#[cfg(feature = "llm")]
mod llm;
mod manual;
mod masking;
mod mine;
mod offers;
#[cfg(unix)]
mod other_agents;
mod other_tools;
mod plugins;
mod ranking;
#[cfg(feature = "llm")]
mod redaction;
mod replay;
mod resolvers;
mod route;
mod run;
mod runtime;
mod scrub;
mod secrets;
#[cfg(feature = "semantic")]
mod semantic;
#[cfg(any(feature = "llm", feature = "semantic"))]
mod server;
mod setup;
mod shortlist_cost;
mod since;
mod skills;
mod stored;
mod subagents;
mod suggest;
mod sweep;
mod tier;
mod tools;
mod tune;
mod usage;
mod writers;
