//! The best sums in a large library, without adding up every skill's: the MaxScore method.
//!
//! Rare words weigh most and have the shortest columns. Once they are added, the common words cannot lift a skill
//! that has none of them into the lead, and need only be looked up for the few that do.

use std::cell::RefCell;

use super::Column;
use crate::catalog::SkillId;

/// Columns are added until the rest can give only this share of what it takes to lead. Nearer to 1, fewer are
/// added, but more skills stay in the running.
const SAFE_SHARE: f32 = 0.75;

/// Sums in another order round differently.
const ROUNDING: f32 = 0.999;

/// Some skills, among which are the `depth` best and all that tie with them. `None` when too many are in the running.
pub(super) fn of(columns: &[&Column], skills: usize, depth: usize) -> Option<Vec<SkillId>> {
    let mut columns = columns.to_vec();
    columns.sort_by_key(|column| column.sparse().map_or(usize::MAX, <[_]>::len));
    let (mut running, rest) = by_rare_words(&columns, skills, depth)?;
    for (looked_up, column) in rest.iter().enumerate() {
        let (floor, reach) = (floor(&mut running, depth), reach(&rest[looked_up..]));
        running.retain(|(_, sum)| sum + reach >= floor);
        running.iter_mut().for_each(|(skill, sum)| *sum += column.score(*skill));
    }
    let floor = floor(&mut running, depth);
    Some(running.into_iter().filter(|(_, sum)| *sum >= floor).map(|(skill, _)| skill).collect())
}

type Running = Vec<(SkillId, f32)>;

/// The sums of the first columns, and the columns that are left.
fn by_rare_words<'a>(
    columns: &'a [&'a Column],
    skills: usize,
    depth: usize,
) -> Option<(Running, &'a [&'a Column])> {
    thread_local! {
        /// Zeros between calls.
        static TOTALS: RefCell<Vec<f32>> = const { RefCell::new(Vec::new()) };
    }
    TOTALS.with_borrow_mut(|totals| {
        totals.resize(skills, 0.0);
        let (mut running, mut rest) = (Running::new(), columns);
        let is_decided = loop {
            let [next, later @ ..] = rest else { break true };
            let scores = next.sparse();
            // Asking takes about as long as adding a column of this length.
            if scores.is_none_or(|scores| 2 * scores.len() > running.len()) {
                running.iter_mut().for_each(|(skill, sum)| *sum = totals[skill.index()]);
                if reach(rest) < SAFE_SHARE * floor(&mut running, depth) {
                    break true;
                }
            }
            let Some(scores) = scores else { break false };
            for (skill, score) in scores.iter().filter(|(_, score)| *score > 0.0) {
                if totals[skill.index()] == 0.0 {
                    running.push((*skill, 0.0));
                }
                totals[skill.index()] += score;
            }
            rest = later;
        };
        running.iter_mut().for_each(|(skill, sum)| *sum = std::mem::take(&mut totals[skill.index()]));
        is_decided.then_some((running, rest))
    })
}

/// The most that `columns` can add to a skill.
fn reach(columns: &[&Column]) -> f32 {
    columns.iter().map(|column| column.most()).sum()
}

/// What `depth` skills have reached already, less a margin.
fn floor(running: &mut Running, depth: usize) -> f32 {
    if depth == 0 || running.len() < depth {
        return 0.0;
    }
    // Moves the best to the front, where they will mostly be again next time.
    let lowest =
        |best: &[(SkillId, f32)]| (0..depth).min_by(|a, b| best[*a].1.total_cmp(&best[*b].1)).unwrap_or(0);
    let mut last = lowest(running);
    for place in depth..running.len() {
        if running[place].1 > running[last].1 {
            running.swap(place, last);
            last = lowest(running);
        }
    }
    running[last].1 * ROUNDING
}
