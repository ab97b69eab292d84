//! What a command holds a library to. `run`, `check` and `accept` differ only in this.

use serde::Deserialize;

use crate::diagnostic::Severity;
use crate::router::kind::RouterInfo;

/// The `[gate]` table of the configuration.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    pub router: Option<String>,
    pub rule: Option<Rule>,
    pub min_accuracy: Option<Share>,
    pub min_paraphrase_accuracy: Option<Share>,
    pub min_recall: Option<Share>,
    pub max_false_positive_rate: Option<Share>,
    pub max_tokens: Option<usize>,
}

impl Settings {
    pub(super) fn limit_accuracy(&self) -> bool {
        self.min_accuracy
            .or(self.min_paraphrase_accuracy)
            .or(self.min_recall)
            .or(self.max_false_positive_rate)
            .is_some()
    }
}

/// What `run` holds a change to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, strum::EnumString, strum::VariantNames)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Rule {
    /// No case may break.
    Strict,
    /// No skill may be harmed. A proxy's single cases decide nothing.
    Harm,
}

#[derive(Debug, Clone)]
pub(crate) struct Policy {
    /// The gated router.
    pub router: RouterInfo,
    /// Why it is that one.
    pub because: &'static str,
    pub cases: CaseRule,
    pub harms: HarmRule,
    pub limits: Settings,
    /// The router that the limits were set for. It is the gated one, unless it could not be run.
    pub limited_router: String,
    /// A case with no fresh stored answer fails.
    pub requires_fresh: bool,
    /// The level of a deleted skill that nothing names any more. Without one, it is only in the summary.
    pub deletions: Option<Severity>,
}

/// When the gated router's single cases fail the gate.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum CaseRule {
    Ignore,
    /// A model misses some cases of any library, so with nothing to compare with, only a limit can judge it.
    LimitsAlone,
    /// `min_accuracy` takes its place.
    AllPass,
    /// None may break, and no new one may fail.
    NoRegression,
    /// A skill may not lose more of them than a model's noise explains.
    Significant,
}

/// Which changes fail the gate.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum HarmRule {
    /// Those that pass a gate by asking less of it: fewer cases, or other settings.
    Coverage,
    /// Also any harm to a skill.
    All,
}

impl Policy {
    /// `is_compared` says whether there is a baseline or a revision to compare with.
    pub(crate) fn run(
        router: RouterInfo,
        because: &'static str,
        limits: Settings,
        is_compared: bool,
    ) -> Self {
        let harms = if limits.rule == Some(Rule::Harm) { HarmRule::All } else { HarmRule::Coverage };
        let cases = match (limits.rule, is_compared) {
            (Some(Rule::Harm), _) if router.is_proxy => CaseRule::Ignore,
            (Some(Rule::Harm), _) | (None, true) if router.is_noisy => CaseRule::Significant,
            (None, false) if router.is_noisy => CaseRule::LimitsAlone,
            (_, true) => CaseRule::NoRegression,
            (_, false) => CaseRule::AllPass,
        };
        Self {
            limited_router: router.name.clone(),
            router,
            because,
            cases,
            harms,
            limits,
            requires_fresh: false,
            deletions: None,
        }
    }

    /// The harm rule. With nothing to compare with, no miss fails.
    pub(crate) fn check(
        router: RouterInfo,
        because: &'static str,
        limits: Settings,
        is_compared: bool,
    ) -> Self {
        let policy = Self::run(router, because, Settings { rule: Some(Rule::Harm), ..limits }, is_compared);
        Self { cases: if is_compared { policy.cases } else { CaseRule::Ignore }, ..policy }
    }
}

/// A number from 0 to 1.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(try_from = "f64")]
pub(crate) struct Share(pub f64);

impl TryFrom<f64> for Share {
    type Error = String;

    fn try_from(value: f64) -> Result<Self, String> {
        match value {
            0.0..=1.0 => Ok(Self(value)),
            1.0..=100.0 => {
                Err(format!("{value} is not between 0 and 1; for {value}% write {}", value / 100.0))
            }
            _ => Err(format!("{value} is not between 0 and 1")),
        }
    }
}

impl std::str::FromStr for Share {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.parse::<f64>().map_err(|_| "write a number between 0 and 1, such as 0.9".to_owned())?.try_into()
    }
}

impl std::fmt::Display for Share {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}%", (self.0 * 1e6).round() / 1e4)
    }
}
