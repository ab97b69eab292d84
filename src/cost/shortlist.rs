//! The price of the prompt hook: requests go through its own rule and text, and conversations are played out.

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use serde::Serialize;

use super::strategy::{Hooked, Load};
use super::turns::{Share, Turn};
use super::{TokenCounter, most_tokens};
use crate::Error;
use crate::catalog::{Catalog, SkillId};
use crate::progress::Progress;
use crate::router::examples::{Example, Others};
use crate::router::{Request, Router, shortlist};
use crate::runtime::hook::Offer;
use crate::runtime::{self, Cap, Listed, Listing, Standing, utf16_length};

/// Conversations are played until they hold this many turns, which steadies their mean to about 2%.
const TURNS_PLAYED: usize = 4000;

/// As many as `learned` has by default. With another number the figures hold, and only take longer.
const FOLDS: u64 = 5;

/// Builds the hook's router over a variant of the library, with examples numbered as in that variant.
pub(crate) type RouterBuilder<'a> = &'a dyn Fn(&Catalog, Vec<Example>) -> Result<Box<dyn Router>, Error>;

/// The router behind the hook, and what it learns from.
pub(crate) struct Shortlister<'a> {
    pub name: &'a str,
    pub build: RouterBuilder<'a>,
    /// The whole library, by which `examples` number their skills.
    pub library: &'a Catalog,
    pub examples: Vec<Example>,
    pub progress: &'a dyn Progress,
}

/// What the hook would offer for some turns of one library.
pub(super) struct Shortlists {
    pub turns: Vec<Turn>,
    /// For each turn, best first.
    offered: Vec<Vec<SkillId>>,
}

impl Shortlister<'_> {
    /// The examples that `variant` would have, had it never held the other skills.
    pub(super) fn examples_in(&self, variant: &Catalog) -> Vec<Example> {
        let moved = |id: &SkillId| {
            let name = &self.library.skill(*id).name;
            variant.find(name).filter(|found| variant.skill(*found).name == *name)
        };
        let kept = self.examples.iter().filter_map(|example| {
            let others = match &example.others {
                Others::WrongExcept(ids) => Others::WrongExcept(ids.iter().filter_map(moved).collect()),
                Others::Forbidden(ids) => Others::Forbidden(ids.iter().filter_map(moved).collect()),
            };
            Some(Example {
                expected: example.expected.iter().map(moved).collect::<Option<_>>()?,
                others,
                ..example.clone()
            })
        });
        kept.collect()
    }

    /// Routes all of `turns`, or a fair part of them that holds at least `enough`.
    pub(super) fn route(
        &self,
        counter: &TokenCounter<'_>,
        (catalog, examples): (&Catalog, Vec<Example>),
        turns: Vec<Turn>,
        enough: usize,
    ) -> Result<Shortlists, Error> {
        let turns = thinned(turns, &examples, enough);
        let standings = counter.runtime.standings(catalog);
        let router = (self.build)(&runtime::within_reach(catalog.clone(), &standings), examples)?;
        let texts: Vec<_> = turns.iter().map(|turn| turn.text.as_deref().map(shortlist::clip)).collect();
        // No router that sends anything is priced, and none should store a request either.
        let request = |text| Request { private: true, ..Request::new(text) };
        let requests: Vec<_> = texts.iter().map(|text| text.as_deref().map(request)).collect();
        router.prepare(&requests.iter().flatten().cloned().collect::<Vec<_>>(), self.progress)?;
        let offer = |request: &Option<Request<'_>>| {
            let Some(request) = request else { return Ok(Vec::new()) };
            shortlist::of(&*router, request, (shortlist::TOP, standings.len()), &|id| {
                standings[id.index()].may_offer
            })
            .map(|found| found.skills.iter().map(|candidate| candidate.skill).collect())
        };
        let offered =
            requests.par_iter().map(offer).collect::<Vec<_>>().into_iter().collect::<Result<_, _>>();
        let offered = offered
            .map_err(|failure| Error::router(self.name, failure.0, "Try another --shortlist-router."))?;
        Ok(Shortlists { turns, offered })
    }
}

/// Keeps whole folds, since each one that is asked about takes a model of its own.
///
/// The turns that need the same skills keep their joint weight, so a rare skill counts no less for it.
fn thinned(turns: Vec<Turn>, examples: &[Example], enough: usize) -> Vec<Turn> {
    let families: HashMap<_, _> =
        examples.iter().map(|example| (&*example.identity, example.family)).collect();
    let fold = |turn: &Turn| {
        let text = turn.text.as_deref().filter(|_| turn.is_case)?;
        families.get(Request::new(text).normalized()).map(|family| family % FOLDS)
    };
    let folds: Vec<_> = turns.par_iter().map(fold).collect();
    let within = |count: u64| folds.iter().flatten().filter(|fold| **fold < count).count();
    let count = (1..FOLDS).find(|count| within(*count) >= enough).unwrap_or(FOLDS);
    let is_kept = |fold: &Option<u64>| fold.is_none_or(|fold| fold < count);
    let mut kept_share = HashMap::<_, Share>::default();
    for (turn, fold) in turns.iter().zip(&folds) {
        let share = kept_share.entry(turn.needs.clone()).or_default();
        share.whole += turn.weight;
        share.part += if is_kept(fold) { turn.weight } else { 0.0 };
    }
    let kept = turns.into_iter().zip(&folds).filter(|(_, fold)| is_kept(fold));
    let scaled = |(turn, _): (Turn, _)| Turn {
        weight: turn.weight / kept_share[&turn.needs].ratio().unwrap_or(1.0),
        ..turn
    };
    kept.map(scaled).collect()
}

/// The hook's own text, apart from the listing.
#[derive(Debug, Clone, Default, Serialize)]
pub(crate) struct HookCost {
    /// Expected on a first turn, when no skill has been offered yet.
    pub tokens: f64,
    /// Of the dearest request.
    pub most_tokens: usize,
    /// Expected in the context at the end of a conversation.
    pub accumulated_tokens: f64,
    /// Expected on a first turn.
    pub skills_offered: f64,
    /// How many cases were routed.
    pub cases: usize,
    /// The share of turns that have no case, for which a description stands in.
    pub assumed_share: f64,
}

impl HookCost {
    pub(super) fn mean(samples: &[&Self]) -> Self {
        let mean = |figure: fn(&Self) -> f64| {
            samples.iter().map(|sample| figure(sample)).sum::<f64>() / samples.len() as f64
        };
        Self {
            tokens: mean(|hook| hook.tokens),
            most_tokens: samples.iter().map(|hook| hook.most_tokens).max().unwrap_or(0),
            accumulated_tokens: mean(|hook| hook.accumulated_tokens),
            skills_offered: mean(|hook| hook.skills_offered),
            cases: samples.iter().map(|hook| hook.cases).sum(),
            assumed_share: mean(|hook| hook.assumed_share),
        }
    }
}

/// A library's listing with the hook beside it.
pub(super) struct Priced {
    pub load: Load,
    pub hook: HookCost,
    /// For each turn, the skills that the text names.
    pub named: Vec<Vec<SkillId>>,
    /// The listing, and the hook's longest text.
    pub text: String,
}

impl Shortlists {
    /// `catalog` is the library that was routed, under any tiers. A conversation has `length` turns.
    pub(super) fn price(&self, counter: &TokenCounter<'_>, catalog: &Catalog, length: u16) -> Priced {
        // A skill that only the hook leads to is in tier B all the same, where some agents keep its name.
        let catalog = &runtime::within_reach(catalog.clone(), &counter.runtime.standings(catalog));
        let manifest = counter.runtime.manifest(catalog, Cap::Budgeted);
        let standings = counter.runtime.standings_under(catalog, &manifest);
        let hook = Hook { counter, catalog, standings };
        let firsts: Vec<_> = self.offered.par_iter().map(|skills| hook.say(skills)).collect();
        let mean = |figure: &dyn Fn(&Said, &Turn) -> usize| {
            let each =
                firsts.iter().zip(&self.turns).map(|(said, turn)| (figure(said, turn) as f64, turn.weight));
            Share::of(each).ratio().unwrap_or(0.0)
        };
        let tokens = mean(&|said, _| said.tokens);
        // Only what repeats save is left to chance, so a conversation of one turn is exact.
        let added = self.kept_on_each_turn(&hook, &firsts, length).into_iter().map(|kept| kept * tokens);
        let (held, sent) = added.fold((0.0, 0.0), |(held, sent), added| (held + added, sent + held + added));
        let longest = firsts.iter().max_by_key(|said| said.text.len());
        let listed = counter.listing(&manifest);
        Priced {
            load: Load {
                hooked: Hooked { first: tokens, held, sent },
                chars: listed.chars + mean(&|said, _| utf16_length(&said.text)).round() as usize,
                skills: hook.reached(&manifest),
                ..listed
            },
            hook: HookCost {
                tokens,
                most_tokens: firsts.iter().map(|said| said.tokens).max().unwrap_or(0),
                accumulated_tokens: held,
                skills_offered: mean(&|said, _| said.named.len()),
                cases: self.turns.iter().filter(|turn| turn.is_case).count(),
                assumed_share: mean(&|_, turn| usize::from(!turn.is_case)),
            },
            text: [&*manifest.text, longest.map_or("", |said| &said.text)]
                .join("\n")
                .trim_matches('\n')
                .to_owned(),
            named: firsts.into_iter().map(|said| said.named).collect(),
        }
    }

    /// For each turn of a conversation, the share of a first turn's text that is left once repeats are dropped.
    ///
    /// Each turn is a request drawn afresh. Real conversations stay on a subject, and so repeat more.
    fn kept_on_each_turn(&self, hook: &Hook<'_>, firsts: &[Said], length: u16) -> Vec<f64> {
        let length = usize::from(length);
        let running = |sum: &mut f64, turn: &Turn| Some(*sum + turn.weight).inspect(|next| *sum = *next);
        let ends: Vec<_> = self.turns.iter().scan(0.0, running).collect();
        let Some(total) = ends.last() else { return vec![0.0; length] };
        let play = |seed: usize| {
            let (mut rng, mut seen) = (fastrand::Rng::with_seed(seed as u64), HashSet::default());
            let turn = |_| {
                let drawn = rng.f64() * total;
                let drawn = ends.partition_point(|end| *end <= drawn).min(ends.len() - 1);
                let (offered, first) = (&self.offered[drawn], &firsts[drawn]);
                let new: Vec<_> = offered.iter().copied().filter(|skill| !seen.contains(skill)).collect();
                let shorter = (new.len() < offered.len()).then(|| hook.say(&new));
                let said = shorter.as_ref().unwrap_or(first);
                seen.extend(said.named.iter().copied());
                Share { part: said.tokens as f64, whole: first.tokens as f64 }
            };
            (0..length).map(turn).collect::<Vec<_>>()
        };
        let played: Vec<_> = (0..TURNS_PLAYED.div_ceil(length)).into_par_iter().map(play).collect();
        let kept = |turn: usize| played.iter().map(|turns| turns[turn]).sum::<Share>().ratio();
        // Where no drawn request got any text, the turn before is the best guess.
        (0..length)
            .scan(1.0, |last, turn| Some(kept(turn).unwrap_or(*last)).inspect(|now| *last = *now))
            .collect()
    }
}

struct Hook<'a> {
    counter: &'a TokenCounter<'a>,
    catalog: &'a Catalog,
    standings: Vec<Standing>,
}

struct Said {
    text: String,
    tokens: usize,
    named: Vec<SkillId>,
}

impl Hook<'_> {
    fn say(&self, skills: &[SkillId]) -> Said {
        let standings = || skills.iter().map(|id| &self.standings[id.index()]);
        let summary = |(id, standing): (&SkillId, &Standing)| match standing.listed {
            Listed::Described => String::new(),
            Listed::NameOnly | Listed::Unlisted => self.catalog.skill(*id).summary(),
        };
        let summaries: Vec<_> = skills.iter().zip(standings()).map(summary).collect();
        let offers = standings().zip(&summaries).map(|(standing, summary)| Offer {
            name: &standing.name,
            summary,
            path: &standing.location,
            is_installed: standing.listed != Listed::Unlisted,
        });
        let said = self.counter.runtime.hook_text(&offers.collect::<Vec<_>>(), most_tokens);
        let named = said.named.iter().map(|place| skills[*place]).collect();
        Said { tokens: self.counter.tokenizer.count(&said.text), text: said.text, named }
    }

    /// How many skills the listing or the hook can tell of.
    fn reached(&self, manifest: &Listing<'_>) -> usize {
        let unlisted = self.standings.iter().filter(|it| it.may_offer && it.listed == Listed::Unlisted);
        manifest.entries.len() + unlisted.count()
    }
}
