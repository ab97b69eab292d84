//! Replays the fixtures, and gates them against the baseline.

use super::check::{self, Against, Survey};
use super::project::Project;
use crate::Error;
use crate::diagnostic::{Diagnostic, Severity};
use crate::gate::baseline::Baseline;
use crate::gate::{self, Rule, Terms, harm, significance};
use crate::privacy::Masked;
use crate::progress::Progress;
use crate::record::{Changes, Harm, Record};

const NOISE: &str = "Under a proxy, a single case is mostly noise. `routeval check`, or --gate-rule harm, fails only when a skill is harmed.";

const TAUGHT: &str = "The gated router learns from the cases, so it cannot judge an edit to a description. `routeval check` does.";

pub(crate) fn run(project: &Project, progress: &dyn Progress) -> Result<Masked<Record>, Error> {
    super::details::add(judged(project, progress)?, project, &[], progress)
}

fn judged(project: &Project, progress: &dyn Progress) -> Result<Masked<Record>, Error> {
    let mut baseline = project.baseline()?;
    // Trying out a router should not need a new baseline. One that the settings gate on does.
    if let Some(router) = project.options.routers.first()
        && baseline.take_if(|baseline| baseline.require(router).is_err()).is_some()
    {
        progress.announce(&format!(
            "warning: the baseline has no outcomes for `{router}`, so this run is gated without it."
        ));
    }
    let (gated, rule) = (project.gated_router().0, project.config.gate.rule);
    let (is_proxy, is_noisy) = (project.is_proxy(&gated), project.is_noisy(&gated));
    project.evaluate(baseline.as_ref(), progress)?.try_map(|mut record| {
        if rule != Some(Rule::Harm) {
            record.diagnostics.extend(
                baseline.iter().flat_map(|before| weakenings(&record, project, before)).collect::<Vec<_>>(),
            );
            if let Some(before) =
                baseline.as_ref().filter(|_| is_noisy && rule.is_none() && !record.answers.is_empty())
            {
                judge_on_evidence(&mut record, project, before);
            }
            record.gate.advice.extend(project.learns(&gated).then(|| TAUGHT.to_owned()));
            let blames_cases = record.cases.iter().any(|case| case.blocking);
            record.gate.advice.extend((is_proxy && blames_cases).then(|| NOISE.to_owned()));
            record.gate.advice.extend(
                baseline.filter(|_| blames_cases).and_then(|before| Against::of(before).advice(&record)),
            );
            return Ok(record);
        }
        let (against, (checked, survey)) = (baseline.map(Against::of), Survey::of(project, &[], progress)?);
        // The errors of `check` take the place of the same findings here.
        let errors: Vec<_> =
            checked.into_inner().diagnostics.into_iter().filter(Diagnostic::is_error).collect();
        record
            .diagnostics
            .retain(|own| !survey.error_keys.contains_key(&(own.code.clone(), own.source.clone())));
        record.diagnostics.extend(errors);
        against.iter().for_each(|against| against.compare(&mut record, project, &survey));
        let terms = Terms {
            rule: Some(check::rule(against.as_ref())),
            by_case: !is_proxy && !is_noisy,
            router_errors: true,
        };
        gate::judge(&mut record, &project.config.gate, terms);
        record.gate.advice.extend(against.and_then(|against| against.advice(&record)));
        Ok(record)
    })
}

/// One case of a model can break by chance, so only --gate-rule strict fails on that.
fn judge_on_evidence(record: &mut Record, project: &Project, before: &Baseline) {
    let gated = record.answers.iter().filter(|answers| answers.router == record.gate.router);
    let harms: Vec<_> =
        gated.flat_map(|answers| significance::harms(record, answers, before, &project.catalog)).collect();
    record.diagnostics.extend(harms.iter().map(Harm::to_diagnostic));
    record.changes =
        Some(Changes { since: crate::file::display(before.path()), harms, ..Changes::default() });
    let rule = Some("no skill may lose more cases than the model's noise explains");
    gate::judge(record, &project.config.gate, Terms { rule, by_case: false, router_errors: true });
}

/// What lets a strict run pass by asking less of it. Only the harm rule fails on these.
fn weakenings(record: &Record, project: &Project, before: &Baseline) -> Vec<Diagnostic> {
    let mut harms = project.changed_settings(before);
    if !project.is_partial() {
        harms.extend(harm::fewer_cases(before, record, &project.catalog, &Default::default()));
    }
    harms.into_iter().map(|harm| Diagnostic { severity: Severity::Warning, ..harm.diagnostic }).collect()
}
