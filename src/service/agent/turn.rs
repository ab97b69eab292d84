//! One turn of an agent: what its model loaded, and when the turn is over. The rule is the same for every agent.

use serde::{Deserialize, Serialize};

use crate::service::client::{Spent, Tokens};

/// What a model is told of each of its calls.
pub(crate) const REFUSAL: &str = "This call was not run. Go on without its result.";

/// What ends a turn.
pub(crate) struct Rules {
    pub max_replies: u32,
    /// The files of the skills whose load does not end it.
    pub always_on: Vec<String>,
    pub load_of: LoadOf,
}

/// The skill that a path, as the model wrote it, leads to.
type LoadOf = Box<dyn Fn(&str) -> Option<Load> + Send + Sync>;

impl Rules {
    /// For a model that is only to write.
    pub(super) fn one_reply() -> Self {
        Self { max_replies: 1, always_on: Vec::new(), load_of: Box::new(|_| None) }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Load {
    /// By its file in the scratch folder.
    Skill(String),
    /// One that the agent ships with.
    Bundled,
}

/// What a turn came to. It holds none of the model's words, which could repeat the intent.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Choice {
    /// The files of the loaded skills, in order.
    pub skills: Vec<String>,
    /// The calls that loaded nothing, up to the load that ended the turn.
    pub other_calls: u32,
    pub end: End,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum End {
    #[default]
    Answered,
    Loaded,
    OutOfReplies,
}

/// What is known of a turn so far.
pub(crate) struct Turn<'a> {
    rules: &'a Rules,
    choice: Choice,
    is_over: bool,
    /// The reply that is coming in has called a tool.
    is_calling: bool,
    replies: u32,
    /// The model's last message.
    pub words: String,
    /// The latest complaint. A finished turn outweighs it, since agents try again.
    pub complaint: Option<String>,
    pub spent: Spent,
}

impl<'a> Turn<'a> {
    pub(super) fn new(rules: &'a Rules) -> Self {
        let (choice, words, spent) = Default::default();
        Self { rules, choice, is_over: false, is_calling: false, replies: 0, words, complaint: None, spent }
    }

    /// Counts one request to the model, answered or not.
    pub(crate) fn request(&mut self, tokens: Option<Tokens>, cost_usd: Option<f64>) {
        // A server that does not count says 0.
        let tokens = tokens.filter(|tokens| tokens.input > 0);
        self.spent.replies += 1;
        self.spent.first_input = self.spent.first_input.or(tokens.map(|tokens| tokens.input));
        self.spent.add(tokens, cost_usd);
    }

    /// Notes one tool call, with what it would load.
    pub(crate) fn call(&mut self, loads: impl IntoIterator<Item = Load>) {
        if self.is_over {
            return;
        }
        let (choice, mut loads) = (&mut self.choice, loads.into_iter().peekable());
        self.is_calling = true;
        choice.other_calls += u32::from(loads.peek().is_none() && choice.end != End::Loaded);
        for load in loads {
            if !matches!(&load, Load::Skill(file) if self.rules.always_on.contains(file)) {
                choice.end = End::Loaded;
            }
            match load {
                Load::Skill(file) if !choice.skills.contains(&file) => choice.skills.push(file),
                _ => {}
            }
        }
    }

    /// Notes one tool call, which would show these skill files.
    pub(crate) fn read(&mut self, paths: &[String]) {
        let load_of = &self.rules.load_of;
        self.call(paths.iter().filter_map(|path| load_of(path)));
    }

    pub(crate) fn has_load(&self) -> bool {
        self.choice.end == End::Loaded
    }

    /// Notes that every call of a reply is in, and says whether the turn is over.
    pub(crate) fn end_reply(&mut self) -> bool {
        if std::mem::take(&mut self.is_calling) {
            self.replies += 1;
            if !self.has_load() && self.replies >= self.rules.max_replies {
                self.choice.end = End::OutOfReplies;
            }
            self.is_over = self.choice.end != End::Answered;
        }
        self.is_over
    }

    /// Notes that the model has no more to say.
    pub(crate) fn finish(&mut self) {
        self.end_reply();
        self.is_over = true;
    }

    /// `None` if the turn broke off.
    pub(super) fn choice(&self) -> Option<&Choice> {
        self.is_over.then_some(&self.choice)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_turn_ends_at_the_reply_that_loads_a_skill() {
        let load_of = |path: &str| (path != "-").then(|| Load::Skill(path.to_owned()));
        let rules = Rules { max_replies: 3, always_on: vec!["on".to_owned()], load_of: Box::new(load_of) };
        // Replies are parted by `;`, and `-` is a call that loads nothing.
        for (replies, skills, other_calls, end) in [
            ("", "", 0, End::Answered),
            ("-", "", 1, End::Answered),
            ("a b a;c", "a b", 0, End::Loaded),
            ("- -;- a -;b", "a", 3, End::Loaded),
            ("on;-;a", "on a", 1, End::Loaded),
            ("on", "on", 0, End::Answered),
            ("-;on;-;a", "on", 2, End::OutOfReplies),
        ] {
            let mut turn = Turn::new(&rules);
            for reply in replies.split(';') {
                reply.split_whitespace().for_each(|path| turn.read(&[path.to_owned()]));
                turn.end_reply();
            }
            turn.finish();
            let skills = skills.split_whitespace().map(str::to_owned).collect();
            assert_eq!(turn.choice(), Some(&Choice { skills, other_calls, end }), "{replies}");
        }
    }
}
