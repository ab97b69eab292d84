//! Generated skills, to see a library at a size that it does not have.
//!
//! Each is a sibling of a real skill: its name, description, triggers and some of its examples, with most topic words
//! swapped for other skills' words. So it is as long as a real one, and competes with its parent and with the lenders.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use serde_json::Value;

use crate::catalog::{Catalog, Skill, SkillId, skill_file};
use crate::router::examples::{Example, Others};

/// A sibling keeps between none and this share of its parent's topic words.
const MOST_KEPT: f64 = 0.5;

/// A sibling has at most this many examples. Without any it would be a weaker rival than a real skill.
const MOST_EXAMPLES: usize = 3;

/// A word that more than this share of the descriptions have is the library's way of speaking, and no topic.
const COMMON: f64 = 0.2;

/// In bytes. Shorter words are mostly grammar.
const SHORTEST_TOPIC: usize = 4;

pub(super) struct Padded {
    pub catalog: Catalog,
    /// For each skill.
    pub is_generated: Vec<bool>,
    /// Those of the generated skills.
    pub examples: Vec<Example>,
}

/// `library` with `size` skills. A smaller size is a part of a larger one with the same `seed`.
///
/// Only the skills in `parents` have siblings. `examples` number their skills as `library` does.
pub(super) fn pad(
    library: &Catalog,
    parents: &[SkillId],
    examples: &[Example],
    size: usize,
    seed: u64,
) -> Padded {
    let (words, mut rng) = (Words::of(library), fastrand::Rng::with_seed(seed));
    let mut examples_of = vec![Vec::new(); library.skills.len()];
    for example in examples {
        if let [skill] = example.expected[..] {
            examples_of[skill.index()].push(example);
        }
    }
    let mut parents = parents.to_vec();
    rng.shuffle(&mut parents);
    let (mut skills, mut taken, mut generated) = (library.skills.clone(), HashSet::default(), Vec::new());
    for (number, id) in parents.iter().cycle().take(size - skills.len()).enumerate() {
        let parent = library.skill(*id);
        let mut swap =
            Swap { words: &words, kept: rng.f64() * MOST_KEPT, rng: rng.fork(), chosen: HashMap::default() };
        let mut name = swap.reworded(parent.bare_name()).to_lowercase();
        while library.find(&name).is_some() || !taken.insert(crate::text::normalize(&name)) {
            name = format!("{name}-{number}");
        }
        let Some(skill) = sibling(library, parent, &name, &mut swap) else { continue };
        for example in rng.choose_multiple(&examples_of[id.index()], MOST_EXAMPLES) {
            generated.push((Arc::clone(&skill.name), swap.reworded(&example.text), *example));
        }
        skills.push(skill);
    }
    let catalog = library.with_skills(skills);
    let is_real = |skill: &Skill| library.skills.binary_search_by(|real| real.name.cmp(&skill.name)).is_ok();
    let example = |(name, text, source): (Arc<str>, String, &Example)| Example {
        identity: format!("{name}: {text}"),
        text,
        // It leaves the model together with the request that it was made from.
        cluster: source.cluster,
        expected: catalog.find(&name).into_iter().collect(),
        others: Others::WrongExcept(Vec::new()),
        source: source.source.clone(),
    };
    Padded {
        is_generated: catalog.skills.iter().map(|skill| !is_real(skill)).collect(),
        examples: generated.into_iter().map(example).collect(),
        catalog,
    }
}

fn sibling(library: &Catalog, parent: &Skill, name: &str, swap: &mut Swap<'_>) -> Option<Skill> {
    let mut text = format!("---\nname: {}\n", Value::from(name));
    for (key, prose) in [("description", &parent.description), ("when_to_use", &parent.when_to_use)] {
        if !prose.is_empty() {
            text += &format!("{key}: {}\n", Value::from(swap.reworded(prose)));
        }
    }
    let triggers: Value = parent.triggers().map(|trigger| swap.reworded(trigger)).collect();
    text += &format!("triggers: {triggers}\n---\n");
    let root = library.layout.roots.get(parent.root).map_or(&library.layout.path, |root| &root.folder);
    let skill = skill_file::parse(text, root.join(name).join("SKILL.md"), parent.root).0?;
    Some(Skill {
        name: parent.plugin.as_ref().map_or(name.into(), |plugin| format!("{plugin}:{name}").into()),
        plugin: parent.plugin.clone(),
        library_names: Arc::clone(&parent.library_names),
        ..skill
    })
}

/// Runs of letters, and the runs between them.
fn pieces(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        let is_word = rest.chars().next()?.is_alphabetic();
        let piece;
        (piece, rest) =
            rest.split_at(rest.find(|c: char| c.is_alphabetic() != is_word).unwrap_or(rest.len()));
        Some(piece)
    })
}

fn long_word(piece: &str) -> Option<String> {
    (piece.len() >= SHORTEST_TOPIC && piece.starts_with(char::is_alphabetic)).then(|| piece.to_lowercase())
}

struct Words {
    /// Each once for every skill that has it.
    topics: Vec<String>,
    common: HashSet<String>,
}

impl Words {
    fn of(library: &Catalog) -> Self {
        let of_skill = |skill: &Skill| {
            let texts = [skill.bare_name(), skill.description()].into_iter().chain(skill.triggers());
            texts.flat_map(pieces).filter_map(long_word).collect::<BTreeSet<_>>()
        };
        let mut topics: Vec<_> = library.skills.iter().flat_map(of_skill).collect();
        let most = (COMMON * library.skills.len() as f64).max(2.0) as usize;
        let mut holders = HashMap::<_, usize>::default();
        topics.iter().for_each(|word| *holders.entry(word).or_default() += 1);
        let common: HashSet<_> =
            holders.into_iter().filter(|(_, count)| *count > most).map(|(word, _)| word.clone()).collect();
        topics.retain(|word| !common.contains(word));
        Self { topics, common }
    }
}

/// One sibling's words for its parent's. A word is swapped the same way in all its texts.
struct Swap<'a> {
    words: &'a Words,
    kept: f64,
    rng: fastrand::Rng,
    chosen: HashMap<String, Option<&'a str>>,
}

impl Swap<'_> {
    fn reworded(&mut self, text: &str) -> String {
        let (words, Self { kept, rng, chosen, .. }) = (self.words, self);
        let mut draw = || rng.choice(&words.topics).filter(|_| rng.f64() >= *kept).map(String::as_str);
        let swapped = pieces(text).map(|piece| {
            let topic = long_word(piece).filter(|word| !words.common.contains(word));
            topic.and_then(|word| *chosen.entry(word).or_insert_with(&mut draw)).unwrap_or(piece)
        });
        swapped.collect()
    }
}
