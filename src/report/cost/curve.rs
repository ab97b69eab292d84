//! `routeval sweep` for a terminal: one row a size.

use super::{close, open};
use crate::cost::sweep::{Curve, Point, RouterPoint};
use crate::privacy::Masked;
use crate::report::terminal::{DIM, Page, RED, Terminal};
use crate::text::{count, percent, thousands};

pub(crate) fn curve(curve: &Masked<Curve>, terminal: Terminal) -> String {
    let mut page = terminal.page();
    open(&mut page, &curve.basis);
    let routers = || curve.points.iter().flat_map(|point| &point.routers);
    if routers().next().is_none() {
        page.line(0, "There are no fixtures, so there is no accuracy to show.");
    } else {
        let cases = |point: &Point| point.routers.first().map_or(0, |router| router.cases);
        rates(&mut page, curve, "Accuracy on the cases that expect a sampled skill", |router| {
            router.accuracy
        });
        let counts: Vec<_> = curve.points.iter().map(|point| thousands(cases(point))).collect();
        page.styled(
            0,
            DIM,
            &format!(
                "Cases by row: {}. Offline routers are proxies: their accuracy is not the agent's.",
                counts.join("; ")
            ),
        );
    }
    if routers().any(|router| router.false_positive_rate.is_some()) {
        rates(&mut page, curve, "False positives on null and not_skills cases", |router| {
            router.false_positive_rate
        });
    }
    let errors: usize = routers().map(|router| router.errors).sum();
    if errors > 0 {
        page.styled(
            0,
            RED,
            &format!("A router failed on {}; `routeval run` says why.", count(errors, "case")),
        );
    }
    let figures = |point: &Point| {
        point
            .strategies
            .iter()
            .map(|strategy| (strategy.name.to_owned(), thousands(strategy.tokens)))
            .collect()
    };
    by_size(&mut page, curve, "Tokens per turn", figures);
    page.styled(0, DIM, &method(curve));
    close(&mut page, &curve.basis, &curve.diagnostics, false);
    page.finish()
}

fn method(curve: &Curve) -> String {
    let samples = count(curve.points.first().map_or(0, |point| point.samples), "sample");
    let drafts = match curve.drafted {
        0 => String::new(),
        drafted => format!(" Resolver rows are drafted for the {} with no trigger.", count(drafted, "skill")),
    };
    format!(
        "{samples} a size, seed {}. Tiered lists the {} most used skills, by {}.{drafts}",
        curve.seed, curve.tier_a, curve.usage
    )
}

fn rates(page: &mut Page, curve: &Curve, title: &str, rate: fn(&RouterPoint) -> Option<f64>) {
    by_size(page, curve, title, |point| {
        point.routers.iter().map(|router| (router.name.to_string(), percent(rate(router)))).collect()
    });
}

/// `cells` gives a point's figures, each with its column's title.
fn by_size(page: &mut Page, curve: &Curve, title: &str, cells: impl Fn(&Point) -> Vec<(String, String)>) {
    let titles = curve.points.first().map(&cells).unwrap_or_default();
    let header: Vec<_> =
        ["skills"].into_iter().chain(titles.iter().map(|(title, _)| title.as_str())).collect();
    let row = |point: &Point| {
        [thousands(point.skills)]
            .into_iter()
            .chain(cells(point).into_iter().map(|(_, figure)| figure))
            .collect()
    };
    page.heading(title);
    page.table(&header, 0, curve.points.iter().map(row));
}
