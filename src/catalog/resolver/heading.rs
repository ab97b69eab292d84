//! Rows written as a section per skill: a heading, then `**Triggers:** a, b`.

use super::markdown::{Block, Joined};
use super::{IsSkill, Row, Wording, cell};
use crate::catalog::skill_file::split_list;

/// The rows of a heading and the blocks under it.
pub(super) fn rows(section: &[Block], is_skill: IsSkill<'_>) -> Option<Vec<Row>> {
    let (Block::Heading(heading), body) = section.split_first()? else { return None };
    let (title, subtitle) = heading.text.split_once(" — ").unwrap_or((&heading.text, ""));
    let lines = body.iter().filter_map(|block| match block {
        Block::Text(line) | Block::Bullet(line) => Some(line),
        _ => None,
    });
    let path = lines
        .clone()
        .find_map(|line| cell::skill_in_path(field(line, &["file", "path", "skill", "location"])?));
    let name = Some(title).filter(|title| is_skill(title)).or_else(|| cell::bare_name(title));
    let target = path.or(name)?;
    let mut lists = Vec::new();
    for (index, block) in body.iter().enumerate() {
        let (Block::Text(line) | Block::Bullet(line)) = block else { continue };
        match field(line, &["triggers", "trigger", "trigger phrases"]) {
            Some("") => lists.extend(body[index + 1..].iter().map_while(|block| match block {
                Block::Bullet(item) if !item.text.starts_with("**") && !item.text.ends_with(':') => {
                    Some((item, &*item.text))
                }
                _ => None,
            })),
            list => lists.extend(list.map(|list| (line, list))),
        }
    }
    if lists.is_empty() && path.is_some() {
        lists.push((heading, subtitle));
    }
    let rows = lists.into_iter().filter_map(|(line, list)| {
        let phrases = cell::phrases(line, split_list(list));
        (!phrases.is_empty()).then(|| Row::new(line.line(), target, Wording::Listed(phrases), path.is_some()))
    });
    Some(rows.collect())
}

/// The value of `**Key:** value`, when the key is one of `keys`.
fn field<'a>(line: &'a Joined, keys: &[&str]) -> Option<&'a str> {
    let (key, value) = line.text.split_once(':')?;
    let key = key.trim_matches(['*', '_', ' ']);
    keys.iter()
        .any(|wanted| wanted.eq_ignore_ascii_case(key))
        .then(|| value.trim_start_matches(['*', '_']).trim())
}
