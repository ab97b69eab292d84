//! Which skills a runtime lists, and so each skill's tier.

use std::path::Path;

use foldhash::{HashMap, HashSet};
use regex::Regex;
use serde_json::Value;

use super::discover::{expand, label, relative_folder};
use super::host::strings;
use super::settings::Os;
use super::{Profile, Runtime};
use crate::catalog::{Catalog, Skill, SkillId, Tier};
use crate::diagnostic::{Code, Diagnostic};
use crate::yaml::{self, Node};
use crate::{Error, file};

const OPENCLAW_FILE_LIMIT: usize = 256_000;

impl Runtime<'_> {
    /// Sets every tier, and says why a skill that nobody switched off is not listed.
    pub(super) fn assign_tiers(&self, catalog: &mut Catalog) -> Result<(), Error> {
        let tiers = &self.settings.tiers;
        let only = tiers.a.as_deref().map(|names| find_all(catalog, names, "`a`")).transpose()?;
        let (behind, off) = (find_all(catalog, &tiers.b, "`b`")?, find_all(catalog, &tiers.c, "`c`")?);
        let pinned = find_all(catalog, &tiers.pinned, "`pinned`")?;
        let twice = behind
            .intersection(&off)
            .chain(only.iter().flatten().filter(|id| behind.contains(id) || off.contains(id)));
        if let Some(id) = twice.min() {
            let problem = format!("`{}` is in two tiers", catalog.skill(*id).name);
            return Err(Error::usage(problem, "Keep it in one list under [runtime.tiers]."));
        }
        let filter = PathFilter::new(self.host.get(["skills"]));
        let mut diagnostics = Vec::new();
        let mut winners: Vec<_> = catalog.skills.iter().chain(&catalog.shadowed).enumerate().collect();
        let mut assigned = vec![Tier::C; winners.len()];
        winners.sort_by_key(|(_, skill)| skill.root);
        let mut taken: HashMap<&str, &Skill> = HashMap::default();
        for (index, skill) in winners {
            let is_shadowed = index >= catalog.skills.len();
            let Some(id) = catalog.find(&skill.name).filter(|id| !off.contains(id)) else { continue };
            // The catalog tells skills apart by folder, and most runtimes by their frontmatter name.
            let first = *taken.entry(self.listed_name(skill)).or_insert(skill);
            let lists_namesakes = self.profile == Profile::Codex;
            let lost_name =
                if self.is_named() { !std::ptr::eq(first, skill) && !lists_namesakes } else { is_shadowed };
            let obstacle = self.obstacle(catalog, skill);
            if self.is_named() && !is_shadowed {
                let taken_by = lost_name.then(|| format!("{} has the same `name`", first.source.file));
                diagnostics.extend(obstacle.clone().or(taken_by).map(|reason| self.unlisted(skill, &reason)));
            }
            let chosen = only.as_ref().is_none_or(|only| only.contains(&id) || pinned.contains(&id));
            let listed = chosen
                && !behind.contains(&id)
                && !lost_name
                && obstacle.is_none()
                && !self.is_switched_off(catalog, skill, &filter);
            assigned[index] = match (listed, skill.is_resolvable() && !is_shadowed) {
                (true, _) => Tier::A,
                (false, true) => Tier::B,
                (false, false) => Tier::C,
            };
        }
        for (skill, tier) in catalog.skills.iter_mut().chain(&mut catalog.shadowed).zip(assigned) {
            skill.tier = tier;
        }
        off.iter().for_each(|id| catalog.skills[id.index()].switched_off = true);
        catalog.diagnostics.extend(diagnostics);
        Ok(())
    }

    fn unlisted(&self, skill: &Skill, reason: &str) -> Diagnostic {
        Diagnostic::note(
            Code::UnlistedSkill,
            skill.source.clone(),
            format!("{} does not list this skill: {reason}", self.profile.name()),
            "Nothing to do if that is meant.",
        )
    }

    /// What in the skill's own files keeps it out of the listing, whatever the settings say.
    pub(crate) fn obstacle(&self, catalog: &Catalog, skill: &Skill) -> Option<String> {
        let fields = &skill.frontmatter;
        let flag =
            fields.get("disable-model-invocation").and_then(Node::text).unwrap_or_default().to_lowercase();
        let is_manual = match self.profile {
            Profile::ClaudeCode => !skill.recovered && matches!(flag.as_str(), "true" | "yes" | "on" | "1"),
            Profile::OpenClaw | Profile::Pi | Profile::TypeClaw => flag == "true",
            Profile::Codex | Profile::Hermes | Profile::AgentSkills => false,
        };
        let reason = match self.profile {
            _ if is_manual => "it sets `disable-model-invocation`",
            Profile::ClaudeCode
                if !skill.recovered && fields.get("paths").is_some_and(|paths| !paths.items().is_empty()) =>
            {
                "its `paths` make it wait for a matching file"
            }
            Profile::Hermes if !self.allows_os(fields.get("platforms")) => {
                "its `platforms` are other systems"
            }
            Profile::ClaudeCode | Profile::Hermes => return None,
            _ if skill.description.is_empty() => "it has no description",
            Profile::Pi | Profile::TypeClaw | Profile::AgentSkills if skill.recovered => {
                "its frontmatter is not valid YAML"
            }
            Profile::Codex if forbids_implicit_use(skill) => {
                "its agents/openai.yaml forbids implicit invocation"
            }
            Profile::Codex if self.listed_name(skill).chars().count() > 64 => {
                "its name is over 64 characters"
            }
            Profile::OpenClaw if self.is_named() => return self.openclaw_gate(catalog, skill),
            _ => return None,
        };
        Some(reason.to_owned())
    }

    fn openclaw_gate(&self, catalog: &Catalog, skill: &Skill) -> Option<String> {
        let limit = self.host.size("skills.limits.maxSkillFileBytes").unwrap_or(OPENCLAW_FILE_LIMIT);
        if skill.text.len() > limit {
            return Some(format!("its file is over {limit} bytes"));
        }
        if self.escapes_its_root(catalog, skill) {
            return Some(
                "its symlink leaves the skills folder (see `skills.load.allowSymlinkTargets`)".to_owned(),
            );
        }
        let gates = openclaw_metadata(skill)?;
        if !self.allows_os(gates.get("os")) {
            return Some("its `os` names other systems".to_owned());
        }
        // What a machine has installed would make the count differ from one to the next.
        if !self.settings.user || gates.get("always").and_then(Node::text) == Some("true") {
            return None;
        }
        let required = |key| texts(gates.get("requires").and_then(|requires| requires.get(key)));
        let entry = self.host.get(["skills", "entries", self.openclaw_key(skill)]);
        let has_variable = |name: &str| {
            std::env::var_os(name).is_some()
                || !entry["env"][name].is_null()
                || (!entry["apiKey"].is_null() && gates.get("primaryEnv").and_then(Node::text) == Some(name))
        };
        let missing = (required("bins").find(|name| !is_installed(name)))
            .or_else(|| required("anyBins").next().filter(|_| !required("anyBins").any(is_installed)))
            .or_else(|| required("env").find(|name| !has_variable(name)))
            .or_else(|| {
                required("config")
                    .find(|key| matches!(self.host.get(key.split('.')), Value::Null | Value::Bool(false)))
            });
        missing.map(|name| format!("it requires `{name}`, which this machine lacks"))
    }

    fn escapes_its_root(&self, catalog: &Catalog, skill: &Skill) -> bool {
        let Some(root) = catalog.layout.roots.get(skill.root) else { return false };
        let mut steps = skill.path.ancestors().take_while(|step| *step != root.folder);
        if label(catalog, skill).starts_with("~/") || !steps.any(Path::is_symlink) {
            return false;
        }
        let real = dunce::canonicalize(&skill.path).unwrap_or_default();
        let allowed = strings(self.host.get(["skills", "load", "allowSymlinkTargets"]))
            .flat_map(|target| expand(target, &catalog.layout.base, self.settings))
            .map(|(_, folder)| folder);
        !allowed
            .chain([root.folder.clone()])
            .any(|folder| dunce::canonicalize(folder).is_ok_and(|folder| real.starts_with(folder)))
    }

    fn allows_os(&self, systems: Option<&Node>) -> bool {
        let here = match std::env::consts::OS {
            "macos" if self.settings.user => Os::Macos,
            "windows" if self.settings.user => Os::Windows,
            _ => Os::Linux,
        };
        let names = self.settings.os.unwrap_or(here).names();
        texts(systems).next().is_none()
            || texts(systems).any(|system| names.contains(&&*system.to_lowercase()))
    }

    /// The key of the skill's entry in `openclaw.json`.
    pub(super) fn openclaw_key<'a>(&self, skill: &'a Skill) -> &'a str {
        let key = openclaw_metadata(skill).and_then(|metadata| metadata.get("skillKey")?.text());
        key.unwrap_or(self.listed_name(skill))
    }

    /// Whether the runtime's settings unlist the skill.
    fn is_switched_off(&self, catalog: &Catalog, skill: &Skill, filter: &PathFilter) -> bool {
        let (host, name) = (&self.host, self.listed_name(skill));
        let root = Some(label(catalog, skill)).filter(|label| label.contains("skills")).unwrap_or("skills");
        let from_root = || format!("{root}/{}", relative_folder(catalog, skill));
        match self.profile {
            _ if host.files.is_empty() => false,
            Profile::OpenClaw => {
                let agent = self.settings.agent.as_deref().unwrap_or("main");
                let allowlists = [
                    host.get(["agents", "entries", agent, "skills"]),
                    host.get(["agents", "defaults", "skills"]),
                ];
                let allowlist = allowlists.into_iter().find(|list| list.is_array());
                host.get(["skills", "entries", self.openclaw_key(skill), "enabled"]) == false
                    || allowlist.is_some_and(|list| !strings(list).any(|allowed| allowed == name))
            }
            Profile::ClaudeCode => {
                matches!(host.get(["skillOverrides", name]).as_str(), Some("off" | "user-invocable-only"))
            }
            Profile::Codex => {
                let is_this_file = |path: &str| {
                    Path::new(path)
                        .ends_with(from_root().trim_start_matches(['~', '/']).to_owned() + "/SKILL.md")
                };
                let rules = host.get(["skills", "config"]).as_array().into_iter().flatten();
                let last = rules
                    .rev()
                    .find(|rule| rule["name"] == name || rule["path"].as_str().is_some_and(is_this_file));
                last.is_some_and(|rule| rule["enabled"] == false)
                    || host.get(["skills", "include_instructions"]) == false
                    || (host.get(["skills", "bundled", "enabled"]) == false
                        && label(catalog, skill).ends_with(".system"))
            }
            Profile::Pi | Profile::TypeClaw => filter.excludes(&from_root()),
            Profile::Hermes => {
                strings(host.get(["skills", "disabled"])).any(|off| off == name || off == skill.name())
            }
            Profile::AgentSkills => false,
        }
    }
}

fn find_all(catalog: &Catalog, names: &[String], key: &str) -> Result<HashSet<SkillId>, Error> {
    let find = |name: &String| {
        catalog.find(name).ok_or_else(|| {
            Error::usage(
                format!("{key} under [runtime.tiers] names `{name}`, which is not a loaded skill"),
                format!("{}Correct it in routeval.toml, or remove it.", catalog.did_you_mean(name)),
            )
        })
    };
    names.iter().map(find).collect()
}

fn texts(node: Option<&Node>) -> impl Iterator<Item = &str> {
    node.into_iter().flat_map(Node::items).filter_map(Node::text)
}

fn openclaw_metadata(skill: &Skill) -> Option<&Node> {
    let metadata = skill.frontmatter.get("metadata")?;
    metadata.get("openclaw").or_else(|| metadata.get("clawdbot"))
}

fn forbids_implicit_use(skill: &Skill) -> bool {
    let policy = file::read(&skill.folder().join("agents/openai.yaml"), file::DOCUMENT_LIMIT).ok();
    let policy = policy.and_then(|decoded| yaml::parse(&decoded.text, 1).ok());
    policy.is_some_and(|node| {
        let allowed = node.get("policy").and_then(|policy| policy.get("allow_implicit_invocation")?.text());
        allowed.is_some_and(|allowed| allowed.eq_ignore_ascii_case("false"))
    })
}

fn is_installed(program: &str) -> bool {
    let program = format!("{program}{}", std::env::consts::EXE_SUFFIX);
    std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default())
        .any(|folder| folder.join(&program).is_file())
}

/// pi's `skills` list: `!glob` excludes, `+path` brings back, and `-path` overrules both.
struct PathFilter(Vec<(char, Regex)>);

impl PathFilter {
    fn new(patterns: &Value) -> Self {
        let rules = strings(patterns).filter_map(|pattern| {
            let sign = pattern.chars().next().filter(|sign| matches!(sign, '!' | '+' | '-'))?;
            let path =
                pattern[1..].trim_start_matches("./").trim_end_matches("/SKILL.md").trim_end_matches('/');
            let mut path = regex::escape(path);
            if sign == '!' {
                path = path
                    .replace(r"/\*\*", "(?:/.*)?")
                    .replace(r"\*\*", ".*")
                    .replace(r"\*", "[^/]*")
                    .replace(r"\?", "[^/]");
            }
            Some((sign, Regex::new(&format!("(?:^|/){path}$")).ok()?))
        });
        Self(rules.collect())
    }

    fn excludes(&self, folder: &str) -> bool {
        let has = |wanted| self.0.iter().any(|(sign, path)| *sign == wanted && path.is_match(folder));
        has('-') || (has('!') && !has('+'))
    }
}
