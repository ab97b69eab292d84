//! The user's own router: a long-lived program that speaks JSON Lines (docs/routers.md).

use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::build::BuildContext;
use super::kind::{Kind, factory};
use super::{Request, Router, RouterFailure, Routing, best_of_each, distinct, named_skill, recorded};
use crate::catalog::{Catalog, Skill, SkillId};
use crate::progress::Progress;
use crate::service::process::Process;
use crate::service::{Consent, MOST_FAULTS_IN_A_ROW, excerpt};
use crate::text::Redactor;
use crate::{Error, dry_run, file};

pub(super) const KIND: Kind = Kind::outside("exec", |table| factory(table, Exec::new));

const PROTOCOL_VERSION: u32 = 1;

/// How much of an answer's ranking is kept.
const KEPT: usize = 64;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    /// The program and its arguments. No shell reads them, and the record leaves them out.
    #[serde(skip_serializing)]
    command: Vec<String>,
    /// Seconds for one answer.
    timeout: f64,
    /// Seconds to get ready.
    start_timeout: f64,
    /// The score from which the best skill of a ranking fires. Without one it always does.
    threshold: Option<f32>,
}

impl Default for Settings {
    fn default() -> Self {
        Self { command: Vec::new(), timeout: 10.0, start_timeout: 60.0, threshold: None }
    }
}

#[derive(Deserialize)]
struct Answer {
    id: u64,
    ranking: Option<Vec<Scored>>,
    skills: Option<Vec<String>>,
    error: Option<String>,
}

#[derive(Deserialize)]
struct Scored {
    skill: String,
    score: f32,
}

struct Exec {
    name: String,
    settings: Settings,
    catalog: Catalog,
    /// The program may pass the skills on to a model.
    redactor: Redactor,
    consent: Consent,
    folder: PathBuf,
    conversation: Mutex<Conversation>,
}

#[derive(Default)]
struct Conversation {
    /// `None` before the first request and after a fault. A failed start is not tried again.
    process: Option<Result<Process, String>>,
    faults_in_a_row: usize,
    answers: HashMap<String, Result<Routing, RouterFailure>>,
}

impl Exec {
    fn new(site: BuildContext<'_>, settings: Settings) -> Result<Self, Error> {
        if settings.command.is_empty() {
            return Err(site.missing("command", r#"["python3", "my_router.py"]"#));
        }
        site.check("timeout", settings.timeout, 0.001..=86_400.0)?;
        site.check("start_timeout", settings.start_timeout, 0.001..=86_400.0)?;
        site.check("threshold", settings.threshold.unwrap_or(0.0), -1e9..=1e9)?;
        let action = format!("start {:?}", settings.command);
        let consent = site.require_consent(&action)?;
        let folder = site.context.config_folder;
        let folder = std::path::absolute(folder).unwrap_or_else(|_| folder.to_owned());
        site.context.progress.announce(&format!(
            "{}: will {action} in {}",
            site.name,
            file::display(&folder)
        ));
        site.warn_of_redaction();
        Ok(Self {
            name: site.name.to_owned(),
            catalog: site.context.catalog.clone(),
            redactor: site.context.redactor.clone(),
            consent,
            folder,
            settings,
            conversation: Mutex::default(),
        })
    }

    fn conversation(&self) -> MutexGuard<'_, Conversation> {
        self.conversation.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn start(&self) -> Result<Process, String> {
        if dry_run::is_on() {
            return Err(dry_run::NOT_ASKED.to_owned());
        }
        let mut process = Process::start(self.consent, &self.settings.command, &self.folder)
            .map_err(|error| format!("cannot start `{}`: {error}", self.settings.command[0]))?;
        let masked = |text: &str| self.redactor.text(text).into_owned();
        let entry = |skill: &Skill| {
            json!({
                "name": skill.name(),
                "description": masked(skill.description()),
                "when_to_use": masked(&skill.when_to_use),
                "triggers": skill.triggers().map(masked).collect::<Vec<_>>(),
                "tier": skill.tier,
                "path": std::path::absolute(&skill.path).unwrap_or_default().to_string_lossy(),
            })
        };
        let all = |skills: &[Skill]| Value::from_iter(skills.iter().map(entry));
        let mut library =
            json!({"version": PROTOCOL_VERSION, "skills": all(self.catalog.without_subagents())});
        if !self.catalog.subagents().is_empty() {
            library["subagents"] = all(self.catalog.subagents());
        }
        let line = process
            .exchange(&library, Duration::from_secs_f64(self.settings.start_timeout))
            .map_err(|fault| format!("before it was ready, {fault}"))?;
        match serde_json::from_str::<Value>(&line) {
            Ok(greeting) if greeting["ready"] == true => Ok(process),
            _ => {
                Err(format!("the program's first line must be {{\"ready\": true}}, not: {}", excerpt(&line)))
            }
        }
    }

    fn ask(&self, conversation: &mut Conversation, intent: &str) -> Result<Routing, RouterFailure> {
        let id = conversation.answers.len() as u64 + 1;
        let process = conversation.process.get_or_insert_with(|| self.start());
        let process = process.as_mut().map_err(|problem| RouterFailure(problem.clone()))?;
        let started = Instant::now();
        let timeout = Duration::from_secs_f64(self.settings.timeout);
        match process
            .exchange(&json!({"id": id, "intent": intent}), timeout)
            .and_then(|line| parse(&line, id))
        {
            Ok(answer) => {
                conversation.faults_in_a_row = 0;
                Ok(Routing { prepared_in: started.elapsed(), ..self.routing(answer)? })
            }
            Err(fault) => {
                // It may be out of step now, so the next request gets a new process.
                process.kill();
                conversation.faults_in_a_row += 1;
                conversation.process = (conversation.faults_in_a_row >= MOST_FAULTS_IN_A_ROW).then(|| {
                    Err(format!("not asked, after {MOST_FAULTS_IN_A_ROW} faults in a row: {fault}"))
                });
                Err(RouterFailure(fault))
            }
        }
    }

    fn routing(&self, answer: Answer) -> Result<Routing, RouterFailure> {
        if let Some(error) = answer.error {
            return Err(RouterFailure(format!("the program reports: {}", excerpt(&error))));
        }
        let find = |label: &String| named_skill(&self.catalog, label);
        let plan: Option<Vec<SkillId>> =
            answer.skills.map(|skills| skills.iter().map(find).collect()).transpose()?;
        let Some(ranking) = answer.ranking else {
            let reason = "the answer has none of `skills`, `ranking` and `error`";
            return plan
                .map(|plan| Routing::decided(&plan, KEPT))
                .ok_or_else(|| RouterFailure(reason.to_owned()));
        };
        let mut scores = Vec::new();
        for Scored { skill, score } in ranking {
            if !score.is_finite() {
                return Err(RouterFailure(format!("the score of `{}` is too large", excerpt(&skill))));
            }
            scores.push((find(&skill)?, score));
        }
        let clears = |score| self.settings.threshold.is_none_or(|threshold| score >= threshold);
        Ok(Routing { plan: plan.map(distinct), ..Routing::ranked(best_of_each(scores, clears), KEPT) })
    }
}

fn parse(line: &str, id: u64) -> Result<Answer, String> {
    match serde_json::from_str::<Answer>(line) {
        Ok(answer) if answer.id == id => Ok(answer),
        Ok(answer) => Err(format!("the program answered request {} when asked for {id}", answer.id)),
        Err(error) if error.is_data() => {
            Err(format!("the answer is malformed: {}", excerpt(&error.to_string())))
        }
        Err(_) => {
            Err(format!("the program printed a line that is not JSON (log to stderr): {}", excerpt(line)))
        }
    }
}

impl Router for Exec {
    /// Asks in file order, so that even a program with a memory answers alike on any number of threads.
    fn prepare(&self, requests: &[Request<'_>], progress: &dyn Progress) -> Result<(), Error> {
        if dry_run::is_on() {
            return Ok(());
        }
        if let Err(problem) = self.conversation().process.get_or_insert_with(|| self.start()) {
            let remedy = "Check `command`, and that the program follows docs/routers.md. \
                          Raise `start_timeout` if it is slow to load.";
            return Err(Error::router(&self.name, problem.as_str(), remedy));
        }
        progress.start(&self.name, requests.len() as u64);
        for request in requests {
            // The answer is kept, a failure included, for when the request is routed.
            let _ = self.route(request, 0);
            progress.advance(1);
        }
        Ok(())
    }

    fn route(&self, request: &Request<'_>, depth: usize) -> Result<Routing, RouterFailure> {
        let intent = request.text_to_send()?;
        let mut conversation = self.conversation();
        if !conversation.answers.contains_key(intent) {
            let answer = self.ask(&mut conversation, intent);
            conversation.answers.insert(intent.to_owned(), answer);
        }
        let mut routing = conversation.answers[intent].clone()?;
        routing.candidates.truncate(depth);
        Ok(routing)
    }

    /// A threshold says nothing about a program that decides for itself.
    fn threshold(&self) -> Option<f32> {
        let decides = self.conversation().answers.values().flatten().any(|routing| routing.plan.is_some());
        self.settings.threshold.filter(|_| !decides)
    }

    fn settings(&self) -> Value {
        recorded(KIND.name, &self.settings)
    }
}
