//! Asks the user's installed agent, and sees which skill it loads first.

use std::collections::BTreeMap;
use std::time::Duration;

use foldhash::HashSet;
use serde_json::{Value, json};

use super::build::BuildContext;
use super::kind::{Kind, model_factory};
use super::writer::Writer;
use super::{Request, Router, RouterFailure, Routing, majority, recorded};
use crate::catalog::SkillId;
use crate::progress::{Progress, Silent};
use crate::runtime::drive::{self, DRIVEN, Stage};
use crate::service::Consent;
use crate::service::agent::{Answer, Call, Choice, Client, Launch, Settings, Tokens};
use crate::{Error, text};

/// The router of the runtime at this place in [`DRIVEN`].
pub(super) const fn kind<const PLACE: usize>() -> Kind {
    Kind::model(DRIVEN[PLACE], |table| {
        model_factory(
            table,
            |site, settings| Agent::new(DRIVEN[PLACE], site, settings),
            Some(|site, settings| writer(DRIVEN[PLACE], site, settings)),
        )
    })
}

fn permit(kind: &str, site: BuildContext<'_>, settings: &Settings) -> Result<Consent, Error> {
    settings.check().map_err(|error| site.failed(error))?;
    site.require_consent(&format!("run {kind} on your account"))
}

fn connect(
    consent: Consent,
    site: BuildContext<'_>,
    settings: Settings,
    title: &str,
    launch: Launch,
) -> Result<Client, Error> {
    let client = Client::new(consent, site.name, settings, launch).map_err(|error| site.failed(error))?;
    let (name, version) = (site.name, client.version());
    let model = client.settings.model.as_deref().unwrap_or("its usual model");
    site.context
        .progress
        .announce(&format!("{name}: will ask {title} {version}, with your login and {model}"));
    Ok(client)
}

fn writer(kind: &str, site: BuildContext<'_>, settings: Settings) -> Result<Writer, Error> {
    let (consent, context) = (permit(kind, site, &settings)?, site.context);
    let (title, launch) =
        drive::bare(kind, &context.catalog.layout, context.runtime, settings.model.as_deref())?;
    Ok(Writer::of_agent(site.name, connect(consent, site, settings, title, launch)?))
}

struct Agent {
    kind: &'static str,
    name: String,
    stage: Stage,
    client: Client,
}

impl Agent {
    fn new(kind: &'static str, site: BuildContext<'_>, settings: Settings) -> Result<Self, Error> {
        let consent = permit(kind, site, &settings)?;
        let (name, context) = (site.name, site.context);
        let (stage, launch) =
            drive::stage(kind, context.catalog, context.runtime, settings.model.as_deref())?;
        let client = connect(consent, site, settings, stage.title, launch)?;
        if stage.unlisted > 0 {
            let (title, skills) = (stage.title, text::count(stage.unlisted, "skill"));
            let remedy = format!("`routeval list --runtime {kind}` says why.");
            context
                .progress
                .announce(&format!("{name}: {title} will not list {skills} of this library. {remedy}"));
        }
        Ok(Self { kind, name: name.to_owned(), stage, client })
    }

    /// One for each repeat.
    fn calls<'a>(&self, request: &Request<'a>) -> Result<Vec<Call<'a>>, RouterFailure> {
        let intent = request.text_to_send()?;
        if let Some(reason) = self.stage.refusal(intent) {
            return Err(RouterFailure(format!("not sent: {reason}")));
        }
        Ok((0..self.client.settings.repeats)
            .map(|repeat| self.client.call(intent, repeat, request.round))
            .collect())
    }

    fn answer(&self, call: &Call<'_>) -> Result<Answer, RouterFailure> {
        loop {
            match self.client.recall(call) {
                Some(outcome) => return outcome.map_err(RouterFailure),
                None => self.client.make(std::slice::from_ref(call), &Silent),
            }
        }
    }

    fn skill(&self, answer: &Answer) -> Option<SkillId> {
        if let Choice::Skill(file) = &answer.choice { self.stage.skill(file) } else { None }
    }
}

impl Router for Agent {
    fn prepare(&self, requests: &[Request<'_>], progress: &dyn Progress) -> Result<(), Error> {
        let mut seen = HashSet::default();
        let calls = requests.iter().flat_map(|request| self.calls(request).unwrap_or_default());
        let calls: Vec<_> =
            calls.filter(|call| seen.insert(call.key) && self.client.recall(call).is_none()).collect();
        progress.announce(&self.client.estimate(&calls));
        progress.start(&self.name, calls.len() as u64);
        self.client.make(&calls, progress);
        self.client.bill(&calls).inspect(|bill| progress.announce(bill));
        self.client
            .fatal()
            .map_or(Ok(()), |error| Err(Error::router(&self.name, error.problem, error.remedy)))
    }

    fn route(&self, request: &Request<'_>, depth: usize) -> Result<Routing, RouterFailure> {
        let answers: Vec<_> =
            self.calls(request)?.iter().map(|call| self.answer(call)).collect::<Result<_, _>>()?;
        let attempts: Vec<_> = answers.iter().map(|answer| Vec::from_iter(self.skill(answer))).collect();
        let total: Duration = answers.iter().map(|answer| Duration::from_micros(answer.microseconds)).sum();
        Ok(Routing { prepared_in: total / self.client.settings.repeats, ..majority(&attempts, depth) })
    }

    fn settings(&self) -> Value {
        let Settings { model, repeats, .. } = &self.client.settings;
        recorded(
            self.kind,
            &json!({"model": model, "repeats": repeats, "agent_version": self.client.version()}),
        )
    }

    /// Of every answer used, from the cache or not, so that a resumed run has the same record.
    fn usage(&self) -> Option<Value> {
        let answers = self.client.answers();
        let counted: Vec<_> = answers.iter().filter_map(|answer| answer.tokens).collect();
        let sum =
            |part: fn(&Tokens) -> u64| (!counted.is_empty()).then(|| counted.iter().map(part).sum::<u64>());
        let (calls, input) = (answers.len(), sum(|tokens| tokens.input));
        let cost = answers.iter().filter_map(|answer| answer.cost_usd).reduce(|sum, cost| sum + cost);
        let mut models = BTreeMap::<_, usize>::new();
        answers
            .iter()
            .filter_map(|answer| answer.model.as_deref())
            .for_each(|model| *models.entry(model).or_default() += 1);
        let is_foreign = |answer: &&Answer| {
            matches!(answer.choice, Choice::Skill(_) | Choice::OtherSkill) && self.skill(answer).is_none()
        };
        Some(json!({
            "calls": calls,
            "calls_without_usage": calls - counted.len(),
            "prompt_tokens_per_request": input.filter(|_| calls == counted.len()).map(|input| input as f64 / calls as f64),
            "input_tokens": input,
            "cached_input_tokens": sum(|tokens| tokens.cached_input),
            "output_tokens": sum(|tokens| tokens.output),
            "cost_usd": cost.map(|cost| (cost * 1e6).round() / 1e6),
            "model": models.into_iter().max_by_key(|(_, calls)| *calls).map(|(model, _)| model),
            "chose_other_skill": answers.iter().filter(is_foreign).count(),
            "chose_other_tool": answers.iter().filter(|answer| answer.choice == Choice::OtherTool).count(),
        }))
    }
}
