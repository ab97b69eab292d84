//! Is one router better than another, or one version of a library? Case by case, with the evidence.

pub(crate) mod hook;
mod pair;
mod side;
mod verdict;

use std::sync::Arc;

use foldhash::HashMap;
use serde::Serialize;

pub(crate) use pair::Pair;
pub(super) use side::distinct;
pub(crate) use side::{Contender, Side};
pub(crate) use verdict::{p_value, points};

use super::{Scored, proxy_note};
use crate::diagnostic::Code;
use crate::record::{Outcome, Record, StrategyCost};
use crate::text::count;

const VERSION: u32 = 1;

/// What `compare --format json` prints.
#[derive(Debug, Serialize)]
pub(crate) struct Comparison {
    version: u32,
    /// The distinct cases that every side has.
    pub cases: usize,
    /// Those of them that are an echo on some side.
    #[serde(skip)]
    echoes: usize,
    /// Empty when the routers share one record.
    pub records: Vec<Compared>,
    pub routers: Vec<Contender>,
    pub pairs: Vec<Pair>,
    /// Wins and losses first, then errors, then cases that both sides fail or pass in different ways.
    pub differences: Vec<Difference>,
    /// What a reader must know in order not to misread the figures.
    pub notes: Vec<String>,
    /// Null unless a side is a proxy.
    pub proxy_note: Option<&'static str>,
    /// What the agent pays, whichever of one record's routers is tested.
    #[serde(skip)]
    pub paid: Option<StrategyCost>,
    /// A sentence or two a line.
    pub verdict: String,
}

/// One of two records.
#[derive(Debug, Serialize)]
pub(crate) struct Compared {
    pub name: String,
    pub cases: usize,
    /// The cases that the other record lacks.
    pub unpaired: usize,
    pub tokens_per_turn: Option<usize>,
}

/// A case that the two sides of some pair decide differently.
#[derive(Debug, Serialize)]
pub(crate) struct Difference {
    pub id: String,
    pub file: Arc<str>,
    pub line: u32,
    pub intent: String,
    pub expected: String,
    /// Those of the pairs that differ.
    pub results: Vec<Decision>,
}

#[derive(Debug, Serialize)]
pub(crate) struct Decision {
    pub router: String,
    pub outcome: Outcome,
    pub fired: Vec<Arc<str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

impl Comparison {
    /// Every pair of `routers`, which are routers of `record`.
    pub(crate) fn of_routers(record: &Record, routers: &[&str]) -> Self {
        let sides: Vec<_> =
            routers.iter().map(|router| Side::new((*router).to_owned(), record, router)).collect();
        let pairs: Vec<_> =
            (0..sides.len()).flat_map(|a| (a + 1..sides.len()).map(move |b| (a, b))).collect();
        let mut comparison = Self::new(&sides, &pairs);
        comparison.notes.extend(caveats(record, comparison.cases));
        comparison.paid = record.cost.paid().cloned();
        comparison.verdict = verdict::on_leader(&comparison);
        comparison
    }

    /// Each router of the later record against its counterpart in the earlier; `None` when they share no case.
    pub(crate) fn of_records(records: [(&str, &Record); 2], routers: &[[&str; 2]]) -> Option<Self> {
        let sides = routers.iter().flat_map(|pair| records.iter().zip(pair));
        let sides: Vec<_> = sides
            .map(|((name, record), router)| Side::new(format!("{router} ({name})"), record, router))
            .collect();
        let pairs: Vec<_> = (0..routers.len()).map(|pair| (2 * pair + 1, 2 * pair)).collect();
        let mut comparison = Self::new(&sides, &pairs);
        for ((name, record), side) in records.into_iter().zip(&sides) {
            let cases = side.results.len();
            comparison.notes.extend(caveats(record, cases).map(|note| format!("{name}: {note}")));
            comparison.records.push(Compared {
                name: name.to_owned(),
                cases,
                unpaired: cases - comparison.cases,
                tokens_per_turn: side::library_tokens(record),
            });
        }
        let [before, after] = records.map(|(_, record)| (&record.cost.runtime, &record.cost.tokenizer));
        if before != after {
            let note = "The two sides count tokens for different agents or tokenizers, so their tokens cannot be compared.";
            comparison.notes.push(note.to_owned());
        }
        comparison.verdict = verdict::on_each_pair(&comparison);
        (comparison.cases > 0).then_some(comparison)
    }

    /// The pairs that a report shows. JSON has them all.
    pub(crate) fn shown(&self) -> impl Iterator<Item = &Pair> + Clone {
        self.pairs.iter().filter(|pair| pair.is_shown)
    }

    /// Whether the router of this name is a side of some shown pair.
    pub(crate) fn has_tested(&self, name: &str) -> bool {
        self.shown().any(|pair| pair.a == name || pair.b == name)
    }

    fn new(sides: &[Side<'_>], pairs: &[(usize, usize)]) -> Self {
        let rows = shared_cases(sides);
        let ids = rows.iter().map(|row| &*row[0].0.id).collect();
        // To beat a router that finds nothing is no news.
        let is_idle: Vec<_> = sides.iter().map(Side::is_idle).collect();
        let is_telling = |&(a, b): &(usize, usize)| match sides[a].router == sides[b].router {
            true => !(is_idle[a] && is_idle[b]),
            false => !(is_idle[a] || is_idle[b]),
        };
        let telling: Vec<_> = pairs.iter().copied().filter(is_telling).collect();
        let shown = if telling.is_empty() { pairs } else { &telling };
        let is_left_out = |side: &usize| shown.iter().all(|(a, b)| a != side && b != side);
        let left_out = (0..sides.len()).filter(is_left_out).filter(|_| !pairs.is_empty());
        let mut notes: Vec<_> = left_out
            .map(|side| format!("{} is not shown, because no request holds a trigger.", sides[side].router))
            .collect();
        notes.dedup();
        let column = |side: usize| rows.iter().map(move |row| row[side]);
        let mut tested: Vec<_> = pairs
            .iter()
            .map(|&(a, b)| Pair {
                is_shown: shown.contains(&(a, b)),
                ..Pair::new([&sides[a].name, &sides[b].name], column(a).zip(column(b)))
            })
            .collect();
        pair::conclude(&mut tested);
        let mut differences: Vec<_> = rows.iter().filter_map(|row| difference(row, sides, shown)).collect();
        differences.sort_by_key(|(weight, _)| *weight);
        Self {
            version: VERSION,
            cases: rows.len(),
            echoes: rows.iter().filter(|row| pair::is_echo(row)).count(),
            records: Vec::new(),
            routers: sides.iter().map(|side| side.contender(&ids)).collect(),
            pairs: tested,
            differences: differences.into_iter().map(|(_, difference)| difference).collect(),
            notes,
            proxy_note: proxy_note(sides.iter().filter_map(|side| side.record.router(side.router))),
            paid: None,
            verdict: String::new(),
        }
    }
}

/// For each case that all sides have, its result on each side; in the last side's order.
fn shared_cases<'a>(sides: &[Side<'a>]) -> Vec<Vec<Scored<'a>>> {
    let by_id: Vec<HashMap<&str, Scored<'a>>> = sides
        .iter()
        .map(|side| side.results.iter().map(|scored| (&*scored.0.id, *scored)).collect())
        .collect();
    let cases = sides.last().into_iter().flat_map(|side| &side.results);
    cases.filter_map(|(case, _)| by_id.iter().map(|side| side.get(&*case.id).copied()).collect()).collect()
}

/// The case with its place in the list, if some pair differs on it.
fn difference(row: &[Scored<'_>], sides: &[Side<'_>], pairs: &[(usize, usize)]) -> Option<(u8, Difference)> {
    let weight = |&(a, b): &(usize, usize)| {
        let (a, b) = (row[a].1, row[b].1);
        match (a.outcome == Outcome::Error, b.outcome == Outcome::Error) {
            (false, false) if a.outcome.passed() != b.outcome.passed() => Some(0),
            (false, false) => (pair::decision(a) != pair::decision(b)).then_some(2),
            _ => Some(1),
        }
    };
    let lightest = pairs.iter().filter_map(weight).min()?;
    let takes_part = |side: &usize| {
        pairs.iter().any(|pair| (pair.0 == *side || pair.1 == *side) && weight(pair).is_some())
    };
    let results = (0..sides.len()).filter(takes_part).map(|side| Decision {
        router: sides[side].name.clone(),
        outcome: row[side].1.outcome,
        fired: row[side].1.fired.clone(),
        error: row[side].1.error.clone(),
    });
    let (case, _) = row.last()?;
    let difference = Difference {
        id: case.id.clone(),
        file: Arc::clone(&case.file),
        line: case.line,
        intent: case.intent.clone(),
        expected: case.expectation(),
        results: results.collect(),
    };
    Some((lightest, difference))
}

/// What the figures leave out of a record that has `distinct` different cases.
pub(super) fn caveats(record: &Record, distinct: usize) -> impl Iterator<Item = String> {
    let repeats = record.cases.len().saturating_sub(distinct);
    let mut faults =
        record.diagnostics.iter().filter(|found| found.is_error() && found.code != Code::Privacy);
    let repeats = (repeats > 0).then(|| {
        format!(
            "The fixtures hold {} of other cases. Repeats count towards accuracy, as in `routeval run`, but are no new evidence.",
            count(repeats, "repeat")
        )
    });
    let faults = faults.next().map(|first| {
        format!(
            "The library has errors, so these figures may leave out a skill or a case. The first is at {}, and `routeval lint` lists them.",
            first.source
        )
    });
    repeats.into_iter().chain(faults)
}
