//! Asks the user's installed agent, and sees which skill it loads first.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

use super::build::BuildContext;
use super::kind::{Kind, factory};
use super::writer::Writer;
use super::{Request, Router, RouterFailure, Routing, majority, recorded};
use crate::catalog::SkillId;
use crate::progress::Progress;
use crate::runtime::drive::{self, DRIVEN, Stage};
use crate::service::Consent;
use crate::service::agent::{Choice, Launch, Session, Settings};
use crate::service::client::{Call, Client, Reply, Task};
use crate::{Error, text};

/// The router of the runtime at this place in [`DRIVEN`].
pub(super) const fn kind<const PLACE: usize>() -> Kind {
    Kind::model(
        DRIVEN[PLACE],
        |table| factory(table, |site, settings| Agent::new(DRIVEN[PLACE], site, settings)),
        |site, table| writer(DRIVEN[PLACE], site, site.settings(table)?),
    )
}

fn permit(kind: &str, site: BuildContext<'_>, settings: &Settings) -> Result<Consent, Error> {
    settings.check().map_err(|error| site.failed(error))?;
    site.require_consent(&format!("run {kind} on your account"))
}

fn open(
    consent: Consent,
    site: BuildContext<'_>,
    settings: &Settings,
    title: &str,
    launch: Launch,
) -> Result<Session, Error> {
    let session = Session::open(consent, launch, settings, site.context.redactor)
        .map_err(|error| site.failed(error))?;
    let model = settings.model.as_deref().unwrap_or("its usual model");
    let plan = format!("{}: will ask {title} {}, with your login and {model}", site.name, session.version);
    site.context.progress.announce(&plan);
    Ok(session)
}

fn writer(kind: &str, site: BuildContext<'_>, settings: Settings) -> Result<Writer, Error> {
    let (consent, context) = (permit(kind, site, &settings)?, site.context);
    let (title, launch) =
        drive::bare(kind, &context.catalog.layout, context.runtime, settings.model.as_deref())?;
    let client = Client::new(site.name, open(consent, site, &settings, title, launch)?, settings.limits());
    Ok(Writer { client, redactor: context.redactor.clone() })
}

struct Agent {
    kind: &'static str,
    settings: Settings,
    version: String,
    stage: Stage,
    client: Client<Choice>,
}

impl Agent {
    fn new(kind: &'static str, site: BuildContext<'_>, settings: Settings) -> Result<Self, Error> {
        let consent = permit(kind, site, &settings)?;
        let (name, context) = (site.name, site.context);
        let (stage, launch) =
            drive::stage(kind, context.catalog, context.runtime, settings.model.as_deref())?;
        let session = open(consent, site, &settings, stage.title, launch)?;
        site.warn_of_redaction();
        if stage.unlisted > 0 {
            let (title, skills) = (stage.title, text::count(stage.unlisted, "skill"));
            let remedy = format!("`routeval list --runtime {kind}` says why.");
            context
                .progress
                .announce(&format!("{name}: {title} will not list {skills} of this library. {remedy}"));
        }
        let version = session.version.clone();
        Ok(Self { kind, client: Client::new(name, session, settings.limits()), settings, version, stage })
    }

    /// One for each repeat.
    fn calls<'a>(&self, request: &Request<'a>) -> Result<Vec<Call<'a, Choice>>, RouterFailure> {
        let intent = request.text_to_send()?;
        if let Some(reason) = self.stage.refusal(intent) {
            return Err(RouterFailure(format!("not sent: {reason}")));
        }
        let task = Task { prompt: Arc::default(), read: Arc::new(choice_in) };
        let call = |repeat| self.client.call(task.clone(), intent, repeat, request.round);
        Ok((0..self.settings.repeats).map(call).collect())
    }

    fn skill(&self, choice: &Choice) -> Option<SkillId> {
        if let Choice::Skill(file) = choice { self.stage.skill(file) } else { None }
    }
}

fn choice_in(reply: &Reply) -> Result<Choice, String> {
    let choice = reply.tool_calls.first().cloned().map(serde_json::from_value);
    choice.unwrap_or(Ok(Choice::Nothing)).map_err(|error| error.to_string())
}

impl Router for Agent {
    fn prepare(&self, requests: &[Request<'_>], progress: &dyn Progress) -> Result<(), Error> {
        let calls =
            self.client.pending(requests.iter().flat_map(|request| self.calls(request).unwrap_or_default()));
        progress.announce(&self.client.estimate(&calls, "to make"));
        self.client.make(&calls, progress)
    }

    fn route(&self, request: &Request<'_>, depth: usize) -> Result<Routing, RouterFailure> {
        let (mut attempts, mut total) = (Vec::new(), Duration::ZERO);
        for call in self.calls(request)? {
            let outcome = self.client.outcome(&call);
            let choice = outcome.verdict.map_err(|failure| RouterFailure(failure.reason))?;
            attempts.push(Vec::from_iter(self.skill(&choice)));
            total += Duration::from_micros(outcome.spent.microseconds);
        }
        Ok(Routing { prepared_in: total / self.settings.repeats, ..majority(&attempts, depth) })
    }

    fn settings(&self) -> Value {
        let Settings { model, repeats, .. } = &self.settings;
        recorded(self.kind, &json!({"model": model, "repeats": repeats, "agent_version": self.version}))
    }

    fn usage(&self) -> Option<Value> {
        let (mut models, mut other_skills, mut other_tools) = (BTreeMap::<_, usize>::new(), 0, 0);
        for outcome in self.client.outcomes() {
            let Ok(choice) = outcome.verdict else { continue };
            outcome.spent.model.into_iter().for_each(|model| *models.entry(model).or_default() += 1);
            match choice {
                Choice::Skill(_) | Choice::OtherSkill if self.skill(&choice).is_none() => other_skills += 1,
                Choice::OtherTool => other_tools += 1,
                _ => {}
            }
        }
        let mut usage = self.client.usage();
        usage["cost_usd"] = json!(self.client.bill().total.cost_usd.map(|cost| (cost * 1e6).round() / 1e6));
        usage["model"] = json!(models.into_iter().max_by_key(|(_, calls)| *calls).map(|(model, _)| model));
        usage["chose_other_skill"] = json!(other_skills);
        usage["chose_other_tool"] = json!(other_tools);
        Some(usage)
    }
}
