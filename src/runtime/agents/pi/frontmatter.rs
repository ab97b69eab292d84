//! How pi reads a SKILL.md: strict YAML, with nothing repaired.

use crate::catalog::Skill;
use crate::runtime::reading::{Fault, LoadResult, MANUAL_KEY, MANUAL_ONLY, Reading, repeated_key, string_of};
use crate::yaml::{self, Dialect, Node, Scalar};

pub(super) fn read(skill: &Skill) -> Reading<'_> {
    let fields = match fields(skill) {
        Ok(fields) => fields,
        Err(fault) => return Reading::dropped(skill, fault),
    };
    let string = |key| string_of(&fields, key).map(str::to_owned);
    let Some(description) = string("description").filter(|text| !text.trim().is_empty()) else {
        return Reading::dropped(skill, Fault::no_description(skill, &fields));
    };
    let is_manual = fields.get(MANUAL_KEY).and_then(Node::scalar) == Some(Scalar::Bool(true));
    let folder = || crate::file::name(&skill.folder());
    let unnamed =
        || if skill.path.ends_with("SKILL.md") { skill.bare_name().into() } else { folder().into() };
    Reading {
        name: string("name").filter(|name| !name.is_empty()).map_or_else(unnamed, Into::into),
        alias: None,
        description: description.into(),
        load_result: if is_manual {
            LoadResult::Unlisted(MANUAL_ONLY.to_owned())
        } else {
            LoadResult::Listed
        },
    }
}

/// Any line that starts with `---` is a fence.
fn fields(skill: &Skill) -> Result<Node, Fault> {
    let text = skill.encoding.misread_as_utf8(&skill.text);
    let text = crate::text::unix_line_ends(&text);
    let block = text.strip_prefix("---").and_then(|rest| Some(&rest[..rest.find("\n---")?]));
    let mut block = block.ok_or_else(|| Fault::no_frontmatter(skill))?.chars();
    let first_line = if block.next() == Some('\n') { 2 } else { 1 };
    let block = block.as_str().strip_suffix('\n').unwrap_or(block.as_str()).to_owned() + "\n";
    let fields = yaml::parse_as(&block, first_line, Dialect::Npm)
        .map_err(|error| Fault::invalid_yaml(&error, &block))?;
    repeated_key(&fields).map_or(Ok(fields), Err)
}
