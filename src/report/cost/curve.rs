//! `routeval sweep` for a terminal: one row a size.

use super::offer::{hook_note, on_offer, on_offer_note, whole};
use super::{close, command, legend};
use crate::cost::sweep::{Curve, Point, RouterPoint};
use crate::cost::{Strategy, StrategyPoint};
use crate::privacy::Masked;
use crate::report::document::Document;
use crate::report::terminal::{BOLD, Terminal};
use crate::text::{count, percent, thousands};

pub(crate) fn curve(curve: &Masked<Curve>, terminal: Terminal) -> String {
    let mut document = Document::new(curve, terminal);
    headline(&mut document, curve);
    padding(curve).inspect(|padding| document.text(format!("* {padding}")));
    let routers = || curve.points.iter().flat_map(|point| &point.routers);
    if routers().next().is_none() {
        document.text("There are no cases, so there is no accuracy to show.");
    } else {
        let cases = |point: &Point| point.routers.first().map_or(0, |router| router.cases);
        rates(&mut document, curve, "Accuracy on the cases that expect a sampled skill", |router| {
            router.accuracy
        });
        let counts: Vec<_> = curve.points.iter().map(|point| thousands(cases(point))).collect();
        document.note(format!(
            "Cases in each row: {}. Offline routers are proxies: their accuracy is not the agent's.",
            counts.join("; ")
        ));
    }
    if routers().any(|router| router.false_positive_rate.is_some()) {
        rates(&mut document, curve, "Cases where a skill fires that should not", |router| {
            router.false_positive_rate
        });
    }
    let errors: usize = routers().map(|router| router.errors).sum();
    if errors > 0 {
        document.error(format!("A router failed on {}; `routeval run` says why.", count(errors, "case")));
    }
    let figures = |point: &Point| {
        point
            .strategies
            .iter()
            .map(|strategy| (strategy.name.to_owned(), thousands(strategy.tokens)))
            .collect()
    };
    by_size(&mut document, curve, "Tokens per turn, at the start of a conversation", figures);
    curve.points.first().inspect(|point| legend(&mut document, point.strategies.iter().map(|it| it.name)));
    offers(&mut document, curve);
    document.gap();
    document.note(method(curve));
    curve.notice.iter().chain(&curve.load_limit_warning).for_each(|warning| document.warning(warning));
    close(&mut document, &curve.basis, &curve.diagnostics, false);
    document.next(format!("{} shows which skills cost the most today.", command(&curve.basis, "cost", "")));
    document.finish()
}

fn headline(document: &mut Document, curve: &Curve) {
    let ends = curve.points.first().into_iter().chain(curve.points.iter().skip(1).next_back());
    let ends = ends.filter_map(|point| {
        let tokens = point.strategy(Strategy::Manifest)?.tokens;
        Some(format!("{} with {}", count(tokens, "token"), count(point.skills, "skill")))
    });
    let ends = ends.collect::<Vec<_>>().join(", and ");
    document.styled(0, BOLD, format!("On {}, the manifest costs {ends}.", curve.basis.runtime));
}

/// What to say of the sizes that the library does not reach.
pub(super) fn padding(curve: &Curve) -> Option<String> {
    curve.points.iter().any(|point| point.generated > 0).then(|| {
        format!(
            "Sizes above {} are filled up with generated skills, which are reworded copies of yours. Real ones may be easier or harder to tell apart.",
            thousands(curve.basis.skills)
        )
    })
}

fn offers(document: &mut Document, curve: &Curve) {
    let rivals = |point: &Point, figure: fn(&StrategyPoint) -> String| {
        let rivals = Strategy::RIVALS.into_iter().filter_map(|strategy| point.strategy(strategy));
        rivals.map(|strategy| (strategy.name.to_owned(), figure(strategy))).collect()
    };
    let turns = count(curve.turns.into(), "turn");
    by_size(document, curve, &format!("Tokens per turn, on average over {turns}"), |point| {
        rivals(point, |strategy| thousands(strategy.mean_turn_tokens))
    });
    document.note("A resolver that was read stays in the conversation, as do the hook's picks.");
    by_size(document, curve, "Requests whose skill was on offer", |point| {
        let mut cells: Vec<_> = rivals(point, on_offer);
        cells.push(("everyday".to_owned(), percent(point.hook.offers.everyday.rate)));
        cells
    });
    document.note(on_offer_note(curve.points.iter().flat_map(|point| &point.strategies)));
    document.note("Everyday is how often the hook offers a skill when none is needed. A dash means that there are no cases to measure on.");
    if curve.points.iter().flat_map(|point| &point.strategies).any(|strategy| strategy.overflows_window) {
        let window = thousands(curve.context_window);
        document.note(format!(
            "Of a text that outgrows the window of {window} tokens, only the part that fits counts."
        ));
    }
    by_size(
        document,
        curve,
        &format!("What the hook adds, with `{}`", curve.shortlist_router),
        |Point { hook, .. }| {
            vec![
                ("tokens a turn".to_owned(), whole(hook.tokens)),
                ("at most".to_owned(), thousands(hook.most_tokens)),
                (format!("after {turns}"), whole(hook.accumulated_tokens)),
                ("skills a turn".to_owned(), format!("{:.1}", hook.skills_offered)),
            ]
        },
    );
    if let Some(last) = curve.points.last() {
        document.note(format!(
            "The following holds at {}. {}",
            count(last.skills, "skill"),
            hook_note(&last.hook)
        ));
    }
}

fn method(curve: &Curve) -> String {
    let samples = count(curve.points.first().map_or(0, |point| point.samples), "sample");
    let drafts = match curve.drafted {
        0 => String::new(),
        drafted => {
            format!(" For the resolver, triggers are drafted for the {} with none.", count(drafted, "skill"))
        }
    };
    format!(
        "Each row is the mean of {samples} (seed {}). Under tiered and shortlist, the manifest lists the {} most used skills of a sample. Use is estimated from {}.{drafts}",
        curve.seed, curve.tier_a, curve.usage
    )
}

fn rates(document: &mut Document, curve: &Curve, title: &str, rate: fn(&RouterPoint) -> Option<f64>) {
    let names =
        || curve.points.first().into_iter().flat_map(|point| &point.routers).map(|router| &router.name);
    by_size(document, curve, title, |point| {
        names().map(|name| (name.to_string(), percent(point.router(name).and_then(rate)))).collect()
    });
}

/// `cells` gives a point's figures, each with its column's title.
fn by_size(
    document: &mut Document,
    curve: &Curve,
    title: &str,
    cells: impl Fn(&Point) -> Vec<(String, String)>,
) {
    let titles = curve.points.first().map(&cells).unwrap_or_default();
    let header: Vec<_> =
        ["skills"].into_iter().chain(titles.iter().map(|(title, _)| title.as_str())).collect();
    let row = |point: &Point| {
        [format!("{}{}", if point.generated > 0 { "*" } else { "" }, thousands(point.skills))]
            .into_iter()
            .chain(cells(point).into_iter().map(|(_, figure)| figure))
            .collect()
    };
    document.heading(title);
    document.table(&header, 0, curve.points.iter().map(row));
}
