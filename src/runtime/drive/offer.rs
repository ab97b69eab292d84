//! What routeval's prompt hook tells an agent whose skills are in a scratch folder.

use super::Copied;
use crate::Error;
use crate::catalog::{Catalog, SkillId};
use crate::runtime::hook::{Hooked, Offer};
use crate::runtime::{Runtime, within_reach};
use crate::service::agent::{PROJECT, SCRATCH};
use crate::text::Redactor;

/// The whole library as the hook sees it, with the skills that the listing leaves out.
pub(crate) struct Offers {
    agent: Hooked,
    /// For the hook's router. It numbers its skills in its own way.
    pub catalog: Catalog,
    /// `None` for a skill that the hook never offers.
    cards: Vec<Option<Card>>,
}

struct Card {
    name: String,
    summary: String,
    /// From the top of the scratch folder. Only a listed skill's is there, since no read is ever run.
    file: String,
    is_installed: bool,
}

impl Offers {
    pub(super) fn new(
        runtime: &Runtime,
        catalog: &Catalog,
        copies: &[Copied<'_>],
        redactor: &Redactor,
    ) -> Result<Self, Error> {
        let catalog = &catalog.skills_alone();
        let availabilities = runtime.availabilities(catalog);
        let copied: foldhash::HashMap<_, _> =
            copies.iter().map(|copy| (&copy.entry.skill.path, &copy.file)).collect();
        let cards = catalog.skills.iter().zip(&availabilities).map(|(skill, availability)| {
            let copy = copied.get(&skill.path).filter(|file| !file.is_empty());
            let is_installed = availability.visibility.is_listed();
            let is_described = availability.visibility.is_described();
            let elsewhere = || Copied::path([PROJECT, "library", skill.name(), "SKILL.md"]);
            availability.may_offer.then(|| Card {
                name: availability.name.clone(),
                summary: if is_described {
                    String::new()
                } else {
                    redactor.text(&skill.summary()).into_owned()
                },
                file: copy.map_or_else(elsewhere, |file| (*file).clone()),
                is_installed,
            })
        });
        Ok(Self {
            agent: Hooked::named(runtime.profile.name)?,
            cards: cards.collect(),
            catalog: within_reach(catalog.clone(), &availabilities),
        })
    }

    /// The file of a skill that may be offered.
    pub(crate) fn file(&self, skill: SkillId) -> Option<&str> {
        self.cards[skill.index()].as_ref().map(|card| card.file.as_str())
    }

    /// What the hook prints to offer `skills`, if anything.
    pub(crate) fn output(&self, skills: &[SkillId], tokens: fn(&str) -> usize) -> Option<String> {
        let cards: Vec<_> = skills.iter().filter_map(|skill| self.cards[skill.index()].as_ref()).collect();
        let paths: Vec<_> = cards.iter().map(|card| format!("{SCRATCH}/{}", card.file)).collect();
        let offers = cards.iter().zip(&paths).map(|(card, path)| Offer {
            name: &card.name,
            summary: &card.summary,
            path,
            is_installed: card.is_installed,
        });
        let written = self.agent.text(&offers.collect::<Vec<_>>(), tokens);
        let names: Vec<_> = written.named.iter().map(|place| cards[*place].name.clone()).collect();
        (!names.is_empty()).then(|| self.agent.reply(&written.text, &names))
    }
}
