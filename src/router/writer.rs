//! Has the model behind a router write text: within its cap on calls, and from the cache where it can.

pub(crate) mod reply;

use foldhash::HashSet;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::Error;
use crate::progress::Progress;
use crate::service::agent;
#[cfg(feature = "llm")]
use crate::service::llm;

/// What to do when no model is named.
pub(crate) const REMEDY: &str = "Pass --router claude-code, codex or pi to use an installed agent, which needs no key, \
    or --router llm with `url` and `model` under [router.llm] in routeval.toml.";

/// The caller sees to it that no intent with a real name is in it.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Prompt {
    /// The system prompt. It must start with routeval's own words: an agent takes a leading `/` for a command.
    pub instructions: String,
    pub message: String,
}

/// What a reply meant, or why there is none. The reason completes "nothing was written: ...".
pub(crate) type Written<T> = Result<T, String>;

/// Whether the call behind such a reason was made, and not held back by the cap or by earlier faults.
pub(crate) fn was_asked(reason: &str) -> bool {
    !reason.starts_with("not asked")
}

/// Reads the reply to the prompt at this place in the batch.
type Read<'a> = &'a (dyn Fn(usize, &str) -> Written<Value> + Sync);

pub(crate) struct Writer {
    name: String,
    model: Model,
}

enum Model {
    #[cfg(feature = "llm")]
    Endpoint(Box<llm::Client<Value>>),
    Agent(Box<agent::Client>),
}

impl Writer {
    #[cfg(feature = "llm")]
    pub(super) fn of_endpoint(name: &str, client: llm::Client<Value>) -> Self {
        Self { name: name.to_owned(), model: Model::Endpoint(Box::new(client)) }
    }

    pub(super) fn of_agent(name: &str, client: agent::Client) -> Self {
        Self { name: name.to_owned(), model: Model::Agent(Box::new(client)) }
    }

    /// How many more calls `max_calls` lets through.
    pub(crate) fn calls_left(&self) -> usize {
        match &self.model {
            #[cfg(feature = "llm")]
            Model::Endpoint(client) => client.calls_left(),
            Model::Agent(client) => client.calls_left(),
        }
    }

    /// How many calls `prompts` would take: the distinct ones that are not cached. It makes none.
    pub(crate) fn uncached(&self, prompts: &[Prompt]) -> usize {
        let mut seen = HashSet::default();
        prompts.iter().filter(|prompt| seen.insert(*prompt) && self.recall(prompt).is_none()).count()
    }

    /// For each of `prompts`, what `read` made of its reply, or why there is nothing.
    ///
    /// `read` gets the prompt's place and the reply without its thinking. What it returns is cached at once,
    /// never the reply itself; a reply that it refuses is asked for again by the next run. The `Error` is
    /// for a fault that would befall every call, such as a missing login.
    pub(crate) fn write<T: Serialize + DeserializeOwned>(
        &self,
        prompts: &[Prompt],
        read: impl Fn(usize, &str) -> Written<T> + Sync,
        progress: &dyn Progress,
    ) -> Result<Vec<Written<T>>, Error> {
        let read = |place: usize, reply: &str| {
            serde_json::to_value(read(place, reply::without_thinking(reply))?)
                .map_err(|error| error.to_string())
        };
        let mut seen = HashSet::default();
        let due = prompts.iter().enumerate();
        let due: Vec<_> =
            due.filter(|(_, prompt)| seen.insert(*prompt) && self.recall(prompt).is_none()).collect();
        progress.start(&self.name, due.len().min(self.calls_left()) as u64);
        if let Some(fault) = self.ask(&due, &read, progress) {
            return Err(Error::router(&self.name, fault.problem, fault.remedy));
        }
        let written = |prompt| {
            let meaning = self.recall(prompt).unwrap_or_else(|| Err("not asked".to_owned()))?;
            serde_json::from_value(meaning)
                .map_err(|error| format!("the cached reply is of another form: {error}"))
        };
        Ok(prompts.iter().map(written).collect())
    }

    /// `None` for a prompt that is yet to be asked.
    fn recall(&self, prompt: &Prompt) -> Option<Written<Value>> {
        match &self.model {
            #[cfg(feature = "llm")]
            Model::Endpoint(client) => {
                let call = endpoint_call(client, prompt, 0, &|_, _| Ok(Value::Null));
                Some(client.recall(&call)?.and_then(|answer| answer.verdict))
            }
            Model::Agent(client) => {
                let outcome = client.recall(&client.call(&prompt.as_one(), 0, 0))?;
                outcome.map_or_else(|reason| Some(Err(reason)), |answer| answer.meaning)
            }
        }
    }

    /// Leaves an outcome to recall for each, and gives the fault that stopped the calls, if one did.
    fn ask(
        &self,
        due: &[(usize, &Prompt)],
        read: Read<'_>,
        progress: &dyn Progress,
    ) -> Option<crate::service::Error> {
        match &self.model {
            #[cfg(feature = "llm")]
            Model::Endpoint(client) => {
                let calls: Vec<_> =
                    due.iter().map(|(place, prompt)| endpoint_call(client, prompt, *place, read)).collect();
                client.make(&calls, progress);
                client.fatal()
            }
            Model::Agent(client) => {
                let texts: Vec<_> = due.iter().map(|(place, prompt)| (*place, prompt.as_one())).collect();
                let calls = texts.iter().map(|(place, text)| {
                    client.call(text, 0, 0).read_by(Box::new(move |reply| read(*place, reply)))
                });
                let calls: Vec<_> = calls.collect();
                client.make(&calls, progress);
                client.bill(&calls).inspect(|bill| progress.announce(bill));
                client.fatal()
            }
        }
    }
}

impl Prompt {
    /// An agent takes one message.
    fn as_one(&self) -> String {
        format!("{}\n\n{}", self.instructions, self.message)
    }
}

#[cfg(feature = "llm")]
fn endpoint_call<'a>(
    client: &llm::Client<Value>,
    prompt: &'a Prompt,
    place: usize,
    read: Read<'a>,
) -> llm::Call<'a, Value> {
    let read = move |reply: &llm::Completion| match reply.cut_off {
        true => Err("the model reached `max_tokens` before it finished".to_owned()),
        false => read(place, &reply.text),
    };
    client.call(llm::Prompt::new(prompt.instructions.clone(), None, Box::new(read)), &prompt.message, 0, 0)
}
