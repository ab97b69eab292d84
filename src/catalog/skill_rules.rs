//! Reads `skill-rules.json`. A hook matches each request against it, so its triggers do reach the agent.

use regex::RegexBuilder;
use serde_json::Value;

use super::manifest::{Manifest, strings};
use super::skill::Pattern;
use super::{Catalog, Origin, Trigger, distinct_paths};
use crate::diagnostic::{Code, Diagnostic, Source};

const FILE_NAME: &str = "skill-rules.json";

pub(super) fn read_into(catalog: &mut Catalog) {
    let files = catalog.layout.roots.iter().map(|root| root.folder.join(FILE_NAME));
    for path in distinct_paths(files.filter(|path| path.is_file())) {
        match Manifest::read(&path, Code::UnreadableTrigger) {
            Ok(rules) => merge(catalog, &rules),
            Err(fault) => catalog.diagnostics.push(fault),
        }
    }
    let beside_hook = catalog.layout.base.join(".claude/hooks").join(FILE_NAME);
    if beside_hook.is_file() {
        let message = "not read, so the cases are routed without its keywords";
        let help = "routeval reads this file only in a skills folder, with each rule under `promptTriggers`.";
        catalog.diagnostics.push(Diagnostic::note(
            Code::NotSearched,
            Source::of(&beside_hook),
            message,
            help,
        ));
    }
}

fn merge(catalog: &mut Catalog, rules: &Manifest) {
    let has_rule = |rule: &Value| rule["promptTriggers"].is_object();
    let Some(skills) = rules.json["skills"].as_object().filter(|skills| skills.values().any(has_rule)) else {
        let help = "Write it as {\"skills\": {\"NAME\": {\"promptTriggers\": {\"keywords\": [...]}}}}.";
        let message = "not read: it has no `skills` object with `promptTriggers`";
        return catalog.diagnostics.push(Diagnostic::note(
            Code::NotSearched,
            rules.source.clone(),
            message,
            help,
        ));
    };
    for (label, rule) in skills {
        let Some(id) = catalog.find(label) else {
            // Such files also name agents, and skills that are installed elsewhere.
            let message = format!("not read: the rule for `{label}`, which is not a skill here");
            let help = format!("{}Nothing to do if it is installed elsewhere.", catalog.did_you_mean(label));
            catalog.diagnostics.push(rules.passed_over(label, message, help));
            continue;
        };
        let (skill, triggers) = (&mut catalog.skills[id.index()], &rule["promptTriggers"]);
        let keywords = strings(&triggers["keywords"]).filter(|keyword| !keyword.trim().is_empty());
        skill
            .triggers
            .extend(keywords.map(|keyword| Trigger::new(keyword, Origin::Hook, rules.place_of(keyword))));
        for pattern in strings(&triggers["intentPatterns"]) {
            let source = rules.place_of(pattern);
            match RegexBuilder::new(pattern).case_insensitive(true).build() {
                Ok(regex) => skill.patterns.push(Pattern { regex, source }),
                Err(_) => catalog.diagnostics.push(Diagnostic::warning(
                    Code::UnreadableTrigger,
                    source,
                    "this pattern is not read, so no request matches it here",
                    "Check its brackets, and write it without lookaround or backreferences.",
                )),
            }
        }
    }
}
