//! The order that words such as "then" give to the steps of a compound request.

use crate::catalog::SkillId;
use crate::text;

/// What follows one of these comes later than what stands before it, or earlier.
const LATER: [&str; 9] =
    ["then", "afterward", "after that", "before you", "followed by", "然后", "然後", "接着", "それから"];
const EARLIER: [&str; 2] = ["after you", "once you"];

#[derive(Debug, Clone, Default)]
pub(crate) struct Phases {
    of_skills: Vec<(SkillId, i32)>,
    current: i32,
    /// Where the latest part ended.
    end: Option<usize>,
}

impl Phases {
    /// Notes what the next `part` of `request` asks for.
    pub(super) fn add(&mut self, request: &str, part: &str, skills: impl IntoIterator<Item = SkillId>) {
        let start = text::offset_in(request, part);
        let joint = self.end.map(|end| request[end..start].to_lowercase()).unwrap_or_default();
        let has = |words: &[&str]| i32::from(words.iter().any(|word| joint.contains(word)));
        self.current += has(&LATER) - has(&EARLIER);
        self.end = Some(start + part.len());
        self.of_skills.extend(skills.into_iter().map(|skill| (skill, self.current)));
    }

    /// A skill with a lower number goes first. `None` for one that no part asks for.
    pub(crate) fn of(&self, skill: SkillId) -> Option<i32> {
        self.of_skills.iter().find(|(own, _)| *own == skill).map(|(_, phase)| *phase)
    }
}
