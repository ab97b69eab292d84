//! What the model is told about a skill.

use crate::catalog::Skill;
use crate::text;

/// A body with less prose than this, in bytes, says nothing of what the skill does.
const LEAST_PROSE: usize = 20;

/// On one line, in up to `limit` characters: the body, or else the description.
///
/// The description is what the cases test. Written from it they would repeat it, and labelled by it
/// only those that it already routes well would be kept.
pub(super) fn of(skill: &Skill, limit: usize) -> String {
    let text = body(skill, limit).unwrap_or_else(|| format!("{} {}", skill.description, skill.when_to_use));
    text::shorten(&text.split_whitespace().collect::<Vec<_>>().join(" "), limit).into_owned()
}

/// Its start, without code, comments and any copy of the description.
fn body(skill: &Skill, limit: usize) -> Option<String> {
    let description = skill.description.trim();
    let (mut kept, mut prose, mut closer) = (String::new(), 0, None);
    for line in text::lines(skill.body()).map(|line| line.text.trim()) {
        if let Some(mark) = closer {
            closer = closer.filter(|_| !line.contains(mark));
        } else if let Some((open, close)) = [("```", "```"), ("~~~", "~~~"), ("<!--", "-->")]
            .into_iter()
            .find(|(open, _)| line.starts_with(open))
        {
            closer = Some(close).filter(|close| !line[open.len()..].contains(close));
        } else if line.starts_with('#') {
            kept.extend([line.trim_matches(['#', ' ']), ": "]);
        } else {
            let line = if description.contains(' ') { &line.replace(description, "") } else { line };
            if line.contains(char::is_alphanumeric) {
                prose += line.len();
                kept.extend([line, " "]);
            }
        }
        if prose >= LEAST_PROSE && kept.len() > 4 * limit {
            break;
        }
    }
    (prose >= LEAST_PROSE).then_some(kept)
}
