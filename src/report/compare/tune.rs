//! What to do with each router's threshold, for a terminal.

use crate::app::tune::Report;
use crate::privacy::Masked;
use crate::report::document::Document;
use crate::report::terminal::{BOLD, GREEN, PLAIN, Terminal};
use crate::score::tune::{Rates, Tuned};
use crate::text::{count, percent, thousands};

pub(crate) fn render(report: &Masked<Report>, terminal: Terminal) -> String {
    let Report { tuning, fitted_to, config: settings, file, written } = &**report;
    let mut document = Document::new(report, terminal);
    for router in &tuning.routers {
        let (advice, effect) = advice(router);
        document.labelled(BOLD, &advice, effect);
    }
    for router in &tuning.skipped {
        document.text(format!("{} cannot be tuned, because {}.", router.name, router.reason));
    }
    document.note(format!(
        "A skill fires when its score reaches the threshold. The best threshold gives equal weight to two kinds of \
         case: those that expect a skill ({} here), and those that expect none ({}).",
        thousands(tuning.positive_cases),
        thousands(tuning.null_cases)
    ));
    if let Some(router) = fitted_to {
        document.text(format!("Here a case expects what {router} answered, whether or not that was right."));
    }
    let rows: Vec<_> = tuning.routers.iter().flat_map(rows).collect();
    if !rows.is_empty() {
        document.table(&["router", "threshold", "expect a skill", "expect none", "all cases"], 2, rows);
        document.note(format!(
            "Each figure is the share of cases that pass. The row of a best threshold is an estimate for new \
             requests: the cases were split into {}, and each part was scored with the best threshold for the rest.",
            count(tuning.split.folds, "part")
        ));
        tuning.proxy_note.inspect(|note| document.note(note));
    }
    super::notes(&mut document, &tuning.notes);
    document.gap();
    let improves = tuning.routers.iter().any(|router| router.improves);
    if written.is_some() {
        document.labelled(GREEN, "Wrote", format!("to {file}:"));
    } else if improves {
        document.text(format!("--write would put this in {file}:"));
    }
    if written.is_some() || improves {
        document.gap();
        settings.lines().for_each(|line| document.verbatim(PLAIN, line));
        document.gap();
    }
    document.next(match (improves, written.is_some()) {
        (true, true) => "`routeval run` replays the cases with these thresholds.",
        (true, false) if tuning.routers.iter().any(is_sure) => "repeat the command with --write.",
        (true, false) => "add cases and tune again to be sure, or repeat the command with --write.",
        (false, _) => "`routeval suggest` says what to change for the cases that still fail.",
    });
    document.finish()
}

fn change(router: &Tuned, rate: fn(&Rates) -> Option<f64>) -> f64 {
    rate(&router.held_out).unwrap_or_default() - rate(&router.current).unwrap_or_default()
}

fn is_sure(router: &Tuned) -> bool {
    router.improves && change(router, |rates| rates.mean) > router.noise
}

fn is_fitted(router: &Tuned) -> bool {
    router.current_threshold == router.fitted_threshold as f32
}

/// The current threshold may have been fitted to these cases, so its rates show only where another beats them.
fn rows(router: &Tuned) -> Vec<Vec<String>> {
    let row = |threshold: String, rates: Rates| {
        let shares = [rates.positive, rates.null, rates.accuracy].map(percent);
        [router.name.to_string(), threshold].into_iter().chain(shares).collect()
    };
    let best = row(format!("{} (best)", router.fitted_threshold), router.held_out);
    match (router.improves, is_fitted(router)) {
        (_, true) => vec![best],
        (true, _) => vec![row(format!("{} (current)", router.current_threshold), router.current), best],
        _ => Vec::new(),
    }
}

/// What to do, and what comes of it.
fn advice(router: &Tuned) -> (String, String) {
    let Tuned { name, threshold, current_threshold: current, .. } = router;
    if !router.improves {
        let why = match is_fitted(router) {
            true => "It is already the best for these cases.",
            false => "No other is likely to do better on new requests.",
        };
        return (format!("Keep the threshold of {name} at {threshold}."), why.to_owned());
    }
    let effects = [
        (change(router, |rates| rates.null), "fire on {} requests that need no skill"),
        (change(router, |rates| rates.positive), "miss {} requests that need a skill"),
    ];
    let say = |is_gain: bool, amount: &str| {
        let found = effects.iter().filter(|(change, _)| *change != 0.0 && (*change > 0.0) == is_gain);
        found.map(|(_, effect)| effect.replace("{}", amount)).collect::<Vec<_>>().join(", and ")
    };
    let mut effect = match (say(true, "fewer"), say(false, "more")) {
        (gain, price) if price.is_empty() => format!("It will {gain}."),
        (gain, price) => format!("It will {gain}, but {price}."),
    };
    if change(router, |rates| rates.accuracy) < 0.0 {
        effect += " Its accuracy in `routeval run` is likely to fall.";
    }
    if !is_sure(router) {
        effect += " The gain could be chance.";
    }
    let verb = if *threshold > f64::from(*current) { "Raise" } else { "Lower" };
    (format!("{verb} the threshold of {name} from {current} to {threshold}."), effect)
}
