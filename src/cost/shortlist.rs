//! The price of the prompt hook: requests go through its own rule and text, and conversations are played out.

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::figures::{HookCost, Measure};
use super::most_tokens;
use super::turns::{self, Share, Turn};
use super::view::PricedView;
use crate::Error;
use crate::catalog::{Catalog, SkillId};
use crate::progress::Progress;
use crate::router::examples::Example;
use crate::router::{Request, Router, shortlist};
use crate::runtime::hook::Offer;
use crate::runtime::{self, Availability, Cap, utf16_length};

/// The cases behind a share. With as many, it is known to about three points.
pub(super) const ENOUGH_FOR_A_SHARE: usize = 1000;

/// Conversations are played until they hold this many turns, which steadies their mean to about 2%.
const TURNS_PLAYED: usize = 4000;

/// As many as `learned` has by default. With another number the figures hold, and only take longer.
const FOLDS: u64 = 5;

/// Builds the hook's router over a variant of the library, with examples numbered as in that variant.
pub(crate) type RouterBuilder<'a> =
    Box<dyn Fn(&Catalog, Vec<Example>) -> Result<Box<dyn Router>, Error> + 'a>;

/// The router behind the hook, and what it learns from.
pub(crate) struct Shortlister<'a> {
    pub name: &'a str,
    pub build: RouterBuilder<'a>,
    /// The most skills in an offer.
    pub top: usize,
    /// They number their skills as the whole library does.
    pub examples: Vec<Example>,
    pub progress: &'a dyn Progress,
}

impl Shortlister<'_> {
    /// Routes all of the view's turns, or a fair part of them that holds at least `enough`.
    pub(super) fn route(
        &self,
        view: PricedView<'_>,
        examples: Vec<Example>,
        enough: usize,
    ) -> Result<Vec<Turn>, Error> {
        let (catalog, top) = (view.catalog, self.top);
        let turns = thinned(turns::of(catalog, view.cases, view.usage), &examples, enough);
        let availabilities = view.runtime.availabilities(catalog);
        let router = (self.build)(&runtime::within_reach(catalog.clone(), &availabilities), examples)?;
        // No router that sends anything is priced, and none should store a request either.
        let request = |text| Request { private: true, ..Request::new(text) };
        // The texts stay whole: a clipped one would not be known for the example that it is.
        let requests: Vec<_> = turns.iter().map(|turn| turn.text.as_deref().map(request)).collect();
        router.prepare(&requests.iter().flatten().cloned().collect::<Vec<_>>(), self.progress)?;
        let offer = |request: &Option<Request<'_>>| {
            let Some(request) = request else { return Ok(Vec::new()) };
            let may_offer = |id: SkillId| availabilities[id.index()].may_offer;
            shortlist::of(&*router, request, top, availabilities.len(), &may_offer)
                .map(|found| found.skills.iter().map(|candidate| candidate.skill).collect())
        };
        // In order, so that the same error is reported every time.
        let offered: Result<Vec<Vec<SkillId>>, _> =
            requests.par_iter().map(offer).collect::<Vec<_>>().into_iter().collect();
        let offered =
            offered.map_err(|failure| Error::router(self.name, failure.0, "Try another router."))?;
        Ok(turns.iter().zip(offered).map(|(turn, offered)| Turn { offered, ..turn.clone() }).collect())
    }
}

/// Keeps whole folds, since each one that is asked about takes a model of its own.
///
/// The turns that need the same skills keep their joint weight, so a rare skill counts no less for it.
fn thinned(turns: Vec<Turn>, examples: &[Example], enough: usize) -> Vec<Turn> {
    let clusters: HashMap<_, _> =
        examples.iter().map(|example| (&*example.identity, example.cluster)).collect();
    let fold = |turn: &Turn| {
        let text = turn.text.as_deref().filter(|_| turn.is_case)?;
        clusters.get(Request::new(text).normalized()).map(|cluster| cluster % FOLDS)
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

/// The listing with the hook beside it, and for each routed turn the skills that the hook's text names.
pub(super) fn price(view: PricedView<'_>) -> (Measure, Vec<Vec<SkillId>>) {
    // A skill that only the hook leads to is in tier B all the same, where some agents keep its name.
    let catalog = &runtime::within_reach(view.catalog.clone(), &view.runtime.availabilities(view.catalog));
    let view = PricedView { catalog, ..view };
    let manifest = view.manifest(Cap::Budgeted);
    let hook = Hook { view, availabilities: view.runtime.availabilities_under(catalog, &manifest) };
    let firsts: Vec<_> = view.routed.par_iter().map(|turn| hook.text(&turn.offered)).collect();
    let mean = |figure: &dyn Fn(&HookText, &Turn) -> usize| {
        let each =
            firsts.iter().zip(view.routed).map(|(first, turn)| (figure(first, turn) as f64, turn.weight));
        Share::of(each).ratio().unwrap_or(0.0)
    };
    let tokens = mean(&|first, _| first.tokens);
    // Only what repeats save is left to chance, so a conversation of one turn is exact.
    let added = hook.kept_on_each_turn(&firsts).into_iter().map(|kept| kept * tokens);
    let (held, sent) = added.fold((0.0, 0.0), |(held, sent), added| (held + added, sent + held + added));
    let longest = firsts.iter().max_by_key(|first| first.text.len()).map_or("", |first| &first.text);
    let unlisted = hook.availabilities.iter().filter(|it| it.may_offer && !it.visibility.is_listed());
    let listed = Measure::of_listing(view, &manifest);
    let priced = Measure {
        text: [&*listed.text, longest].join("\n").trim_matches('\n').to_owned(),
        chars: listed.chars + mean(&|first, _| utf16_length(&first.text)).round() as usize,
        skills: manifest.entries.len() + unlisted.count(),
        hook: HookCost {
            tokens,
            most_tokens: firsts.iter().map(|first| first.tokens).max().unwrap_or(0),
            accumulated_tokens: held,
            sent_tokens: sent,
            skills_offered: mean(&|first, _| first.named.len()),
            cases: view.routed.iter().filter(|turn| turn.is_case).count(),
            assumed_share: mean(&|_, turn| usize::from(!turn.is_case)),
            skill_share: mean(&|_, turn| usize::from(!turn.needs.is_empty())),
            offers: turns::offers(view.routed),
        },
        ..listed
    };
    (priced, firsts.into_iter().map(|first| first.named).collect())
}

struct Hook<'a> {
    view: PricedView<'a>,
    availabilities: Vec<Availability>,
}

struct HookText {
    text: String,
    tokens: usize,
    named: Vec<SkillId>,
}

impl Hook<'_> {
    /// For each turn of a conversation, the share of a first turn's text that is left once repeats are dropped.
    ///
    /// Each turn is a request drawn afresh. Real conversations stay on a subject, and so repeat more.
    fn kept_on_each_turn(&self, firsts: &[HookText]) -> Vec<f64> {
        let length = usize::from(self.view.settings.turns());
        let running = |sum: &mut f64, turn: &Turn| Some(*sum + turn.weight).inspect(|next| *sum = *next);
        let ends: Vec<_> = self.view.routed.iter().scan(0.0, running).collect();
        let Some(total) = ends.last() else { return vec![0.0; length] };
        let play = |seed: usize| {
            let (mut rng, mut seen) = (fastrand::Rng::with_seed(seed as u64), HashSet::default());
            let turn = |_| {
                let drawn = rng.f64() * total;
                let drawn = ends.partition_point(|end| *end <= drawn).min(ends.len() - 1);
                let (offered, first) = (&self.view.routed[drawn].offered, &firsts[drawn]);
                let new: Vec<_> = offered.iter().copied().filter(|skill| !seen.contains(skill)).collect();
                let shorter = (new.len() < offered.len()).then(|| self.text(&new));
                let written = shorter.as_ref().unwrap_or(first);
                seen.extend(written.named.iter().copied());
                Share { part: written.tokens as f64, whole: first.tokens as f64 }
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

    fn text(&self, skills: &[SkillId]) -> HookText {
        let availabilities = || skills.iter().map(|id| &self.availabilities[id.index()]);
        let summary =
            |(id, availability): (&SkillId, &Availability)| match availability.visibility.is_described() {
                true => String::new(),
                false => self.view.catalog.skill(*id).summary(),
            };
        let summaries: Vec<_> = skills.iter().zip(availabilities()).map(summary).collect();
        let offers = availabilities().zip(&summaries).map(|(availability, summary)| Offer {
            name: &availability.name,
            summary,
            path: &availability.location,
            is_installed: availability.visibility.is_listed(),
        });
        let written = self.view.runtime.hook_text(&offers.collect::<Vec<_>>(), most_tokens);
        let named = written.named.iter().map(|place| skills[*place]).collect();
        HookText { tokens: self.view.count(&written.text), text: written.text, named }
    }
}
