//! A skill's `agents/openai.yaml`, which can hide it from Codex's model.

use crate::catalog::Skill;
use crate::file;
use crate::yaml::{self, Node, Scalar, Value};

pub(super) fn obstacle(skill: &Skill) -> Option<String> {
    let path = (skill.is_skill()).then(|| skill.folder().join("agents/openai.yaml"))?;
    let fields = yaml::parse(&file::read(&path, file::DOCUMENT_LIMIT).ok()?.text, 1).ok()?;
    let policy = fields.get("policy")?;
    let set = |key| policy.get(key).filter(|node| node.value != Value::Null);
    let (implicit, products) = (set("allow_implicit_invocation"), set("products"));
    let is_map = |node: &Node| matches!(node.value, Value::Map(_) | Value::Null);
    // One value of the wrong type voids the whole file.
    let is_valid = ["interface", "dependencies"].into_iter().filter_map(|key| fields.get(key)).all(is_map)
        && implicit.is_none_or(|node| matches!(node.scalar(), Some(Scalar::Bool(_))))
        && products.is_none_or(|node| matches!(node.value, Value::List(_)));
    let products: Vec<_> = products.into_iter().flat_map(Node::items).filter_map(Node::text).collect();
    let is_for_codex = products.is_empty() || products.iter().any(|name| name.eq_ignore_ascii_case("codex"));
    let reason = match implicit.and_then(Node::scalar) {
        _ if !is_valid => return None,
        Some(Scalar::Bool(false)) => "forbids implicit invocation",
        _ if !is_for_codex => "names only other products",
        _ => return None,
    };
    Some(format!("its agents/openai.yaml {reason}"))
}
