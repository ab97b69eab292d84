//! The runtimes that routeval knows, and where each keeps its files.

use crate::{Error, text};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Profile {
    OpenClaw,
    ClaudeCode,
    Codex,
    Pi,
    TypeClaw,
    Hermes,
    AgentSkills,
}

/// In every list, `~/` marks the home folder and `*` stands for each folder there.
pub(super) struct Facts {
    pub name: &'static str,
    /// The release or commit that the profile describes.
    pub describes: &'static str,
    /// Where a listing says that the project is.
    pub workspace: &'static str,
    /// Where a listing says that a skill is, when its folder is none of `folders`.
    pub usual_folder: &'static str,
    /// On a name clash the earlier wins.
    pub folders: &'static [&'static str],
    /// The later overrides the earlier.
    pub settings_files: &'static [&'static str],
}

/// Every value of `--runtime`, the default first.
pub(crate) fn names() -> Vec<&'static str> {
    Profile::ALL.map(Profile::name).into()
}

impl Profile {
    const ALL: [Self; 7] = [
        Self::OpenClaw,
        Self::ClaudeCode,
        Self::Codex,
        Self::Pi,
        Self::TypeClaw,
        Self::Hermes,
        Self::AgentSkills,
    ];

    pub(super) fn named(name: &str) -> Result<Self, Error> {
        Self::ALL.into_iter().find(|profile| profile.name().eq_ignore_ascii_case(name)).ok_or_else(|| {
            let names = super::names();
            Error::usage(
                format!("there is no runtime named `{name}`"),
                format!("{}The runtimes are {}.", text::did_you_mean(name, names.clone()), names.join(", ")),
            )
        })
    }

    pub(crate) fn name(self) -> &'static str {
        self.facts().name
    }

    pub(crate) fn describes(self) -> &'static str {
        self.facts().describes
    }

    /// Whether its layout comes from transcripts rather than from its maker's source.
    pub(crate) fn is_estimate(self) -> bool {
        self == Self::ClaudeCode
    }

    pub(super) fn facts(self) -> &'static Facts {
        match self {
            Self::OpenClaw => &Facts {
                name: "openclaw",
                describes: "OpenClaw 2026.9.6",
                workspace: "~/.openclaw/workspace",
                usual_folder: "skills",
                folders: &["skills", ".agents/skills", "~/.agents/skills", "~/.openclaw/skills"],
                settings_files: &["~/.openclaw/openclaw.json", ".openclaw/openclaw.json", "openclaw.json"],
            },
            Self::ClaudeCode => &Facts {
                name: "claude-code",
                describes: "Claude Code's documentation of 2026-08-22",
                workspace: "/workspace",
                usual_folder: ".claude/skills",
                folders: &["~/.claude/skills", ".claude/skills"],
                settings_files: &[
                    "~/.claude/settings.json",
                    ".claude/settings.json",
                    ".claude/settings.local.json",
                ],
            },
            Self::Codex => &Facts {
                name: "codex",
                describes: "Codex at 13f580e",
                workspace: "/workspace",
                usual_folder: ".agents/skills",
                folders: &[
                    ".agents/skills",
                    ".codex/skills",
                    "~/.agents/skills",
                    "~/.codex/skills/.system",
                    "~/.codex/skills",
                ],
                settings_files: &["~/.codex/config.toml"],
            },
            Self::Pi => &Facts {
                name: "pi",
                describes: "pi 1.10.0",
                workspace: "/workspace",
                usual_folder: ".pi/skills",
                folders: &[".pi/skills", ".agents/skills", "~/.pi/agent/skills", "~/.agents/skills"],
                settings_files: &["~/.pi/agent/settings.json", ".pi/settings.json"],
            },
            Self::TypeClaw => &Facts {
                name: "typeclaw",
                describes: "TypeClaw at 00bc081",
                workspace: "/agent",
                usual_folder: ".agents/skills",
                folders: &[
                    ".pi/skills",
                    "skills",
                    "src/skills",
                    "node_modules/typeclaw/src/skills",
                    ".agents/skills",
                    "~/.agents/skills",
                    "memory/skills",
                    "plugins/*/skills",
                ],
                settings_files: &[".pi/settings.json"],
            },
            Self::Hermes => &Facts {
                name: "hermes",
                describes: "Hermes 0.19.0",
                workspace: "~/.hermes",
                usual_folder: "skills",
                folders: &["skills", ".hermes/skills", "~/.hermes/skills"],
                settings_files: &["~/.hermes/config.yaml", ".hermes/config.yaml", "config.yaml"],
            },
            Self::AgentSkills => &Facts {
                name: "agentskills",
                describes: "skills-ref at 69ef37e",
                workspace: "/workspace",
                usual_folder: ".agents/skills",
                folders: &[".agents/skills", "skills", "~/.agents/skills"],
                settings_files: &[],
            },
        }
    }
}
