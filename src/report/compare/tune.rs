//! Fitted thresholds beside the current ones, for a terminal.

use crate::app::tune::Report;
use crate::privacy::Masked;
use crate::report::document::Document;
use crate::report::terminal::{BOLD, GREEN, PLAIN, Terminal};
use crate::score::compare::points;
use crate::score::tune::{Rates, Tuned};
use crate::text::{count, percent};

pub(crate) fn render(report: &Masked<Report>, terminal: Terminal) -> String {
    let Report { tuning, fitted_to, config: settings, file, written } = &**report;
    let written = written.is_some();
    let mut document = Document::new(report, terminal);
    tuning.routers.iter().for_each(|router| document.styled(0, BOLD, advice(router)));
    fitted_to.iter().for_each(|router| {
        document.text(format!(
            "Fitted to what {router} answered, right or wrong: a pass here is agreement with it."
        ))
    });
    document.heading(format!(
        "{} and {}, in {} (seed {})",
        count(tuning.positive_cases, "positive case"),
        count(tuning.null_cases, "null case"),
        count(tuning.split.folds, "fold"),
        tuning.split.seed
    ));
    document.gap();
    let titles = ["router", "", "threshold", "mean", "positive", "null", "accuracy"];
    document.table(&titles, 2, tuning.routers.iter().flat_map(rows));
    document.note(
        "A skill fires when its score reaches the threshold. Positive cases need a skill and null cases need \
         none; the mean is of their two pass rates. Held out, each case is judged by a threshold that was fitted \
         on the other folds.",
    );
    tuning.proxy_note.inspect(|note| document.note(note));
    document.gap();
    tuning
        .skipped
        .iter()
        .for_each(|router| document.text(format!("{}: skipped, as {}.", router.name, router.reason)));
    super::notes(&mut document, &tuning.notes);
    document.gap();
    let improves = tuning.routers.iter().any(|router| router.improves);
    if written {
        document.labelled(GREEN, "Wrote", format!("to {file}:"));
    } else if improves {
        document.text(format!("For {file}:"));
    }
    if written || improves {
        document.gap();
        settings.lines().for_each(|line| document.verbatim(PLAIN, line));
        document.gap();
    }
    document.next(match (improves, written) {
        (true, true) => "`routeval run` shows the cases that change.",
        (true, false) => "add --write to save these thresholds.",
        (false, _) => "keep the thresholds; `routeval suggest` proposes edits for the cases that fail.",
    });
    document.finish()
}

fn rows(router: &Tuned) -> [Vec<String>; 2] {
    let row = |name: &str, label: &str, threshold: String, rates: Rates| {
        let shares = [rates.mean, rates.positive, rates.null, rates.accuracy].map(percent);
        [name.to_owned(), label.to_owned(), threshold].into_iter().chain(shares).collect()
    };
    [
        row(&router.name, "current", router.current_threshold.to_string(), router.current),
        row("", "fitted, held out", router.fitted_threshold.to_string(), router.held_out),
    ]
}

fn advice(router: &Tuned) -> String {
    let Tuned { name, threshold, current, held_out, .. } = router;
    if !router.improves {
        return format!("{name}: keep {threshold}, as fitting does no better on held-out cases.");
    }
    let change = |rate: fn(&Rates) -> Option<f64>| {
        rate(held_out).unwrap_or_default() - rate(current).unwrap_or_default()
    };
    let price = match change(|rates| rates.accuracy) {
        loss if loss < 0.0 => format!(" Accuracy, which `run` gates on, moves by {}.", points(loss)),
        _ => String::new(),
    };
    let gain = change(|rates| rates.mean);
    let doubt = if gain <= router.noise { ", which could be chance" } else { "" };
    format!("{name}: fitted {threshold}. Held out, the mean moves by {} points{doubt}.{price}", points(gain))
}
