//! Asks the user's installed agent, and sees which skills it loads in its turn.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

use super::build::BuildContext;
use super::hook::Hook;
use super::kind::{Kind, factory};
use super::writer::Writer;
use super::{Ending, Request, Router, RouterFailure, Routing, majority, recorded};
use crate::catalog::SkillId;
use crate::progress::Progress;
use crate::runtime::drive::{self, DRIVEN, Stage};
use crate::service::Consent;
use crate::service::agent::{Choice, End, Launch, Question, Rules, Session, Settings};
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
    rules: Option<Rules>,
) -> Result<Session, Error> {
    let session = Session::open(consent, launch, rules, settings, site.context.redactor)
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
    let client =
        Client::new(site.name, open(consent, site, &settings, title, launch, None)?, settings.limits());
    Ok(Writer { client, redactor: context.redactor.clone() })
}

struct Agent {
    kind: &'static str,
    settings: Settings,
    version: String,
    stage: Stage,
    always_on: Vec<SkillId>,
    hook: Option<Hook>,
    client: Client<Choice>,
}

impl Agent {
    fn new(kind: &'static str, site: BuildContext<'_>, settings: Settings) -> Result<Self, Error> {
        let consent = permit(kind, site, &settings)?;
        let (name, context) = (site.name, site.context);
        let (model, hook) = (settings.model.as_deref(), site.with_hook().then_some(context.redactor));
        let (mut stage, launch) = drive::stage(kind, context.catalog, context.runtime, model, hook)?;
        let hook = stage.offers.take().map(|offers| Hook::new(offers, context)).transpose()?;
        let always_on: Vec<_> =
            context.always_on.iter().filter_map(|name| context.catalog.find(name)).collect();
        let rules = stage.rules(settings.max_replies, &always_on);
        let session = open(consent, site, &settings, stage.title, launch, Some(rules))?;
        site.warn_of_redaction();
        if stage.unlisted > 0 {
            let (title, skills) = (stage.title, text::count(stage.unlisted, "skill"));
            let remedy = format!("`routeval list --runtime {kind}` says why.");
            context
                .progress
                .announce(&format!("{name}: {title} will not list {skills} of this library. {remedy}"));
        }
        let version = session.version.clone();
        let client = Client::new(name, session, settings.limits());
        Ok(Self { kind, settings, version, stage, always_on, hook, client })
    }

    /// One for each repeat.
    fn calls<'a>(&self, request: &Request<'a>) -> Result<Vec<Call<'a, Choice>>, RouterFailure> {
        let intent = request.text_to_send()?;
        if let Some(reason) = self.stage.refusal(intent) {
            return Err(RouterFailure(format!("not sent: {reason}")));
        }
        let task = Task { prompt: Arc::default(), read: Arc::new(choice_in) }.after(request.before);
        let offer = self.hook.as_ref().map_or(Ok(None), |hook| hook.output(request))?;
        let question = Question { text: intent.to_owned(), offer, ..Question::default() };
        let call =
            |repeat| self.client.call(task.clone(), json!(question).to_string(), repeat, request.round);
        Ok((0..self.settings.repeats).map(call).collect())
    }

    /// The loaded skills of the library, and how the turn ended.
    fn vote(&self, choice: &Choice) -> (Vec<SkillId>, Ending) {
        let skills: Vec<_> = choice.skills.iter().filter_map(|file| self.stage.skill(file)).collect();
        let ending = match choice.end {
            End::Loaded if skills.iter().all(|skill| self.always_on.contains(skill)) => Ending::OtherSkill,
            End::Loaded => Ending::Loaded { after: choice.other_calls },
            End::Answered => Ending::Answered,
            End::OutOfReplies => Ending::OutOfReplies,
        };
        (skills, ending)
    }
}

fn choice_in(reply: &Reply) -> Result<Choice, String> {
    let choice = reply.tool_calls.first().cloned().map(serde_json::from_value);
    choice.unwrap_or(Ok(Choice::default())).map_err(|error| error.to_string())
}

impl Router for Agent {
    fn prepare(&self, requests: &[Request<'_>], progress: &dyn Progress) -> Result<(), Error> {
        self.hook.iter().try_for_each(|hook| hook.router.prepare(requests, progress))?;
        let calls =
            self.client.pending(requests.iter().flat_map(|request| self.calls(request).unwrap_or_default()));
        progress.announce(&self.client.estimate(&calls, "to make"));
        self.client.make(&calls, progress)
    }

    fn route(&self, request: &Request<'_>, depth: usize) -> Result<Routing, RouterFailure> {
        let (mut attempts, mut endings, mut total) = (Vec::new(), Vec::new(), Duration::ZERO);
        for call in self.calls(request)? {
            let outcome = self.client.outcome(&call);
            let choice = outcome.verdict.map_err(|failure| RouterFailure(failure.reason))?;
            let (skills, ending) = self.vote(&choice);
            attempts.push(skills);
            endings.push(ending);
            total += Duration::from_micros(outcome.spent.microseconds);
        }
        Ok(Routing { endings, prepared_in: total / self.settings.repeats, ..majority(&attempts, depth) })
    }

    fn settings(&self) -> Value {
        let Settings { model, repeats, max_replies, .. } = &self.settings;
        recorded(
            self.kind,
            &json!({"model": model, "repeats": repeats, "max_replies": max_replies, "agent_version": self.version}),
        )
    }

    fn usage(&self) -> Option<Value> {
        let (mut models, mut other_skills, mut other_tools) = (BTreeMap::<_, usize>::new(), 0, 0);
        for outcome in self.client.outcomes() {
            let Ok(choice) = outcome.verdict else { continue };
            outcome.spent.model.into_iter().for_each(|model| *models.entry(model).or_default() += 1);
            match self.vote(&choice).1 {
                Ending::OtherSkill => other_skills += 1,
                Ending::OutOfReplies => other_tools += 1,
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
