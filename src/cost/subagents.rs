//! What the listing of subagents costs. It is outside the skills' budget, and in none of their figures.

use super::Tokenizer;
use crate::catalog::Skill;
use crate::library::{AgentView, Library};
use crate::record::{SubagentCost, Subagents};

/// `None` for a library without any.
pub(crate) fn of(library: &Library, tokenizer: Tokenizer) -> Option<Subagents> {
    let agent = library.views.iter().find(|agent| !agent.subagents().is_empty())?;
    let whole = agent.runtime.list_subagents(&agent.catalog, agent.subagents());
    let mut listed = Vec::new();
    for entry in &whole.entries {
        let tokens = tokens(agent, entry.skill, tokenizer);
        listed.push(SubagentCost { name: entry.skill.name().to_owned(), tokens });
    }
    listed.sort_by_key(|cost| std::cmp::Reverse(cost.tokens));
    Some(Subagents {
        agent: agent.name().to_owned(),
        found: agent.subagents().len(),
        tokens_per_turn: tokenizer.count(&whole.text),
        listed,
    })
}

/// What one adds to every turn.
pub(crate) fn tokens(agent: &AgentView, subagent: &Skill, tokenizer: Tokenizer) -> usize {
    tokenizer.count(&agent.runtime.list_subagents(&agent.catalog, std::slice::from_ref(subagent)).text)
}
