//! Rows written as a section per skill: a heading, then `**Triggers:** a, b`.

use super::markdown::{Block, Joined};
use super::{IsSkill, Row, Wording, cell};
use crate::catalog::skill_file::split_list;

pub(super) fn rows(blocks: &[Block], is_skill: IsSkill<'_>) -> Vec<Row> {
    let sections = blocks.chunk_by(|_, next| !matches!(next, Block::Heading(_)));
    sections.flat_map(|section| section_rows(section, is_skill).unwrap_or_default()).collect()
}

fn section_rows(section: &[Block], is_skill: IsSkill<'_>) -> Option<Vec<Row>> {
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
    let mut lists: Vec<_> = lines
        .filter_map(|line| Some((line, field(line, &["triggers", "trigger", "trigger phrases"])?)))
        .collect();
    if lists.is_empty() && path.is_some() {
        lists.push((heading, subtitle));
    }
    let rows = lists.into_iter().filter_map(|(line, list)| {
        let phrases = cell::phrases(line, split_list(list));
        (!phrases.is_empty()).then(|| Row {
            line: line.line(),
            target: target.to_owned(),
            wording: Wording::Listed(phrases),
            dispatches: Vec::new(),
            certain: path.is_some(),
        })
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
