//! Triggers for a skill that has none, taken from its own words. They are a start, not a result.

use foldhash::HashSet;

use crate::catalog::{Catalog, Field, Origin, Skill, Trigger};
use crate::text::{self, Redactor, WordList};

const MOST_DRAFTS: usize = 5;
const MOST_WORDS: usize = 6;
const MOST_CHARS: usize = 60;

/// Words that start an aside, at which a long clause can be cut.
const JOINS: &str = "a an and as at based by for from in including into of on or so that the their to using via when where which with your";

/// Gives drafts to every skill that no resolver could lead to. Returns which skills got any.
pub(in crate::cost) fn add_drafts(catalog: &mut Catalog, redactor: &Redactor) -> Vec<bool> {
    let written = catalog.skills.iter().flat_map(|skill| &skill.triggers);
    let mut taken: HashSet<_> = written.map(|trigger| trigger.normalized.clone()).collect();
    let draft = |skill: &mut Skill| {
        if skill.is_resolvable() {
            return false;
        }
        let source = skill.source_of("description");
        let drafts = phrases(skill, redactor)
            .into_iter()
            .map(|phrase| Trigger::new(&phrase, Origin::Resolver, source.clone()));
        let mut drafts = drafts.filter(|draft| !draft.normalized.is_empty()).peekable();
        let first = drafts.peek().cloned();
        skill.triggers =
            drafts.filter(|draft| taken.insert(draft.normalized.clone())).take(MOST_DRAFTS).collect();
        // A shared phrase is better than no way in.
        if skill.triggers.is_empty() {
            skill.triggers.extend(first);
        }
        !skill.triggers.is_empty()
    };
    catalog.skills.iter_mut().map(draft).collect()
}

/// The best first: what the author quotes, the name, and then the start of each clause.
fn phrases(skill: &Skill, redactor: &Redactor) -> Vec<String> {
    let passages = skill.passages();
    let prose =
        passages.iter().filter(|passage| matches!(passage.field, Field::Description | Field::WhenToUse));
    let prose = prose.map(|passage| passage.text.replace('\n', " ")).collect::<Vec<_>>().join(". ") + " ";
    let (prose, is_public) = (redactor.text(&prose), |part: &&str| !text::has_redaction_mark(part));
    let quoted = prose.split(['"', '“', '”', '「', '」']).skip(1).step_by(2).filter(is_public);
    let quoted = quoted.map(|quote| quote.trim_matches([' ', ',', '.']).to_owned());
    let sentences = text::sentences(&prose).flat_map(|sentence| sentence.split(" - "));
    let clauses =
        sentences.flat_map(|sentence| sentence.split(|c| ",;:()!?—|\"“”。，、；：（）！？".contains(c)));
    let name = skill.bare_name().replace(['-', '_'], " ");
    let is_short = |phrase: &String| phrase.chars().count() <= MOST_CHARS;
    quoted
        .filter(is_short)
        .take(MOST_DRAFTS - 1)
        .chain([name])
        .chain(clauses.filter(is_public).filter_map(core_of).filter(is_short))
        .collect()
}

fn core_of(clause: &str) -> Option<String> {
    let (clause, is_join) = (clause.to_lowercase(), |word: &str| text::is_among(word, JOINS));
    let words = clause.split_whitespace().map(|word| word.trim_matches(|c: char| !c.is_alphanumeric()));
    let mut words: Vec<_> =
        words.filter(|word| !word.is_empty()).skip_while(|word| WordList::LeadIn.has(word)).collect();
    if words.len() > MOST_WORDS {
        words.truncate((2..=MOST_WORDS).rev().find(|end| is_join(words[*end])).unwrap_or(MOST_WORDS));
    }
    while words.pop_if(|word| is_join(word) || WordList::LeadIn.has(word)).is_some() {}
    // One word alone would fire on too much, unless its script runs words together.
    let is_specific = words.len() > 1 || words.first()?.chars().filter(|c| text::is_unspaced(*c)).count() > 2;
    is_specific.then(|| words.join(" "))
}
