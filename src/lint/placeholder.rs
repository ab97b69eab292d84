//! Is a description still a template's text? It fails a build, so any doubt means no.

use std::path::Path;

use crate::catalog::{Catalog, Skill};
use crate::text::{self, is_among};

/// A whole description, normalised.
const STUBS: &str = "todo|to do|tbd|tba|fixme|xxx|wip|placeholder|n a|coming soon|to be written|to be done|\
    to be determined|fill in|fill me in|fill this in|change me|changeme|replace me|lorem ipsum|description|\
    no description|skill description|short description|brief description|placeholder description";
const MARKS: &str = "TODO TBD FIXME";
/// What a template asks its user to do.
const ORDERS: &str = "write add fill describe replace complete update explain insert";
/// After a mark, these show a skill that is about to-dos.
const TO_DO_WORDS: &str = "todo todos task tasks list lists item items comment comments checklist reminders";
/// All the words with which templates ask for a description.
const PROMPT_WORDS: &str = "a an the this your my it of and or to with for in is be here goes go what when how \
    does do use used should skill s description describe describing explanation explain brief briefly short \
    clear concise complete informative one line sentence add insert enter put write replace fill text agent \
    model claude codex trigger triggers invoke";
const TEMPLATE_FOLDERS: &str = "template templates skeleton boilerplate scaffold";
/// A skill of one of these names may be a real one, which sets up projects.
const ALSO_TASKS: &str = "skeleton boilerplate scaffold";

/// Whether the skill is there to be copied: `template/`, `_skill-template/`, but not `email-template/`.
pub(crate) fn is_template(catalog: &Catalog, skill: &Skill) -> bool {
    let folder = skill.folder();
    // The folders above the repository say nothing about it.
    let inside = folder.strip_prefix(&catalog.layout.base).ok();
    let inside =
        inside.or((catalog.layout.base == Path::new(".") && folder.is_relative()).then_some(&folder));
    let folders = inside.into_iter().flatten().filter_map(|name| name.to_str());
    let is_real = |name: &str| {
        name == skill.bare_name()
            && !name.starts_with(['_', '.'])
            && text::normalize(name).split(' ').any(|word| is_among(word, ALSO_TASKS))
            && !skill.description().is_empty()
            && !describes(skill)
    };
    folders.chain([skill.bare_name()]).any(|name| is_template_folder(name) && !is_real(name))
}

pub(super) fn is_template_folder(name: &str) -> bool {
    let name = text::normalize(name);
    let mut words = name.split(' ').filter(|word| !is_among(word, "skill skills plugin new")).peekable();
    words.peek().is_some() && words.all(|word| is_among(word, TEMPLATE_FOLDERS))
}

/// Whether a placeholder stands where the skill's description should.
pub(super) fn describes(skill: &Skill) -> bool {
    // YAML takes `[what it does]` and `{{summary}}` for structure, so look at the line itself.
    let structure = skill.frontmatter.get("description").filter(|node| node.text().is_none());
    let line = structure
        .and_then(|node| Some(crate::text::lines(&skill.text).find(|line| line.number == node.line)?.text));
    let written = line.and_then(|line| line.strip_prefix("description:")).map(str::trim);
    written.into_iter().chain([skill.description()]).any(|text| is_placeholder(text, skill.bare_name()))
}

fn is_placeholder(description: &str, name: &str) -> bool {
    let normalized = text::normalize(description);
    if normalized.is_empty() {
        return description.contains(['.', '…', '?', '-', '_']) && description.chars().count() < 20;
    }
    let name = text::normalize(name).replace(' ', "");
    (STUBS.split('|').any(|stub| stub == normalized) && !name.contains(&normalized.replace(' ', "")))
        || (normalized.starts_with("lorem ipsum dolor sit") && !name.contains("lorem"))
        || is_marked(description, &normalized, &name)
        || is_prompt(&normalized)
        || is_blank(description, &normalized)
}

/// "TODO: anything" and "TODO write this", but not "TODO lists, kept in order".
fn is_marked(description: &str, normalized: &str, name: &str) -> bool {
    let opening = description.trim_start_matches(['[', '<', '(', '#', '*', ' ']);
    let (mark, rest) =
        opening.split_at(opening.find(|c: char| !c.is_alphanumeric()).unwrap_or(opening.len()));
    if !is_among(&mark.to_uppercase(), MARKS) {
        return false;
    }
    let words: Vec<_> = normalized.split(' ').skip(1).collect();
    let is_set_off = rest.trim_start().starts_with([':', ']', '>', ')', '—', '–'])
        || [" - ", ". ", "("].iter().any(|joint| rest.starts_with(joint));
    let is_order = rest.starts_with(' ') && words.first().is_some_and(|word| is_among(word, ORDERS));
    let asks_for_text = words.iter().take(8).any(|word| is_among(word, "description describe explanation"));
    let is_its_topic =
        name.contains(&mark.to_lowercase()) || words.iter().any(|word| is_among(word, TO_DO_WORDS));
    let is_shouted = mark == mark.to_uppercase();
    (is_set_off || is_order) && (asks_for_text || (is_shouted && !is_its_topic))
}

/// "Your description here", "A brief description of what this skill does".
fn is_prompt(normalized: &str) -> bool {
    let has = |phrases: &str| phrases.split('|').any(|phrase| normalized.contains(phrase));
    let opens = |phrases: &str| phrases.split('|').any(|phrase| normalized.starts_with(phrase));
    opens("replace with description|replace with a description|replace this with a description")
        || (normalized.split(' ').all(|word| is_among(word, PROMPT_WORDS))
            && (has("this skill does|the skill does|your skill does|what it does|description of the skill")
                || (has("descri") && has(" here|your skill|this skill"))))
}

/// A variable, or a request for text, in brackets that span the description.
fn is_blank(description: &str, normalized: &str) -> bool {
    let inside = |open, close| {
        let inner = description.strip_prefix(open)?.strip_suffix(close)?;
        (!inner.contains(close)).then_some(inner.trim())
    };
    let is_variable = inside("{{", "}}").or(inside("${", "}")).is_some_and(|inner| !inner.contains(' '));
    let is_bracketed =
        inside("[", "]").or(inside("<", ">")).or(inside("{", "}")).or(inside("{{", "}}")).is_some();
    let asks = normalized
        .split(' ')
        .take(4)
        .any(|word| is_among(word, "description describe what insert placeholder"));
    is_variable || (is_bracketed && asks)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_templates_text_is_a_placeholder() {
        for description in [
            "TODO",
            "tbd.",
            "...",
            "…",
            "TODO: later",
            "TODO write this",
            "todo: add a description",
            "TODO(ana): once it works",
            "[TODO: explain what the skill does and when to use it]",
            "Replace with description of the skill and when Claude should use it.",
            "A brief description of what this skill does",
            "Your description here",
            "Lorem ipsum dolor sit amet.",
            "<one-line description of the workflow>",
            "{{ summary }}",
        ] {
            assert!(is_placeholder(description, "deploy"), "{description}");
        }
        assert!(is_placeholder("TODO: describe this skill", "todo-list"));
    }

    #[test]
    fn a_real_description_is_none() {
        for description in [
            "",
            "🎁",
            "TODO lists, kept in order.",
            "TODO: add, finish and sort tasks.",
            "Todo: keep track of chores.",
            "TODO.md upkeep",
            "TODO/FIXME scanner for a code base",
            "TBD (trunk-based development) branching rules",
            "Lorem ipsum generator for mock-ups",
            "Write a short description",
            "Replace placeholder text in a template.",
            "[Beta] Ship the app [staging only]",
            "[Ships the app to staging]",
        ] {
            assert!(!is_placeholder(description, "deploy"), "{description}");
        }
        assert!(!is_placeholder("Todo", "todo") && !is_placeholder("TODO: plan the day", "to-do"));
    }
}
