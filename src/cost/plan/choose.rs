//! Picks tier A: the set with the fewest expected tokens per turn that fits a budget.
//!
//! A turn costs `listed(A) + (1 - share(A)) * rows(not A)`. The product makes this a quadratic
//! knapsack, so it is solved greedily and then improved by exchanges.

/// Above this many pairs, exchanges would take longer than their few tokens are worth.
const MOST_EXCHANGE_PAIRS: usize = 2_000_000;
const MOST_EXCHANGES: usize = 200;

/// A skill that can stand in either tier.
#[derive(Debug, Clone, Copy)]
pub(super) struct Item {
    /// Its tokens in the manifest.
    pub listed: f64,
    /// Its tokens in the resolver.
    pub row: f64,
    /// Its share of the turns.
    pub share: f64,
}

/// The state of a choice.
#[derive(Debug, Clone, Copy)]
pub(super) struct Totals {
    pub manifest: f64,
    pub resolver: f64,
    /// The share of turns that read the resolver.
    pub unanswered: f64,
}

impl Totals {
    pub(super) fn expected(self) -> f64 {
        self.manifest + self.unanswered * self.resolver
    }

    pub(super) fn with(self, Item { listed, row, share }: Item) -> Self {
        Self {
            manifest: self.manifest + listed,
            resolver: self.resolver - row,
            unanswered: self.unanswered - share,
        }
    }

    fn without(self, Item { listed, row, share }: Item) -> Self {
        self.with(Item { listed: -listed, row: -row, share: -share })
    }
}

/// The items to list, the most worthwhile first. `start` has them all in the resolver.
pub(super) fn cheapest(items: &[Item], start: Totals, budget: f64) -> Vec<usize> {
    let worth = |totals: Totals, index: usize| {
        (totals.expected() - totals.with(items[index]).expected()) / items[index].listed.max(1.0)
    };
    // Listing one skill only lowers the worth of the next, so the rest can never pay.
    let mut outside: Vec<_> = (0..items.len()).filter(|index| worth(start, *index) > 0.0).collect();
    outside.sort_by(|a, b| worth(start, *b).total_cmp(&worth(start, *a)));
    let (mut totals, mut inside) = (start, Vec::new());
    outside.retain(|index| {
        let pays = worth(totals, *index) > 0.0 && totals.with(items[*index]).manifest <= budget;
        if pays {
            totals = totals.with(items[*index]);
            inside.push(*index);
        }
        !pays
    });
    for _ in 0..if inside.len() * outside.len() <= MOST_EXCHANGE_PAIRS { MOST_EXCHANGES } else { 0 } {
        let places = |list: &[usize]| (0..list.len()).map(Some).chain([None]);
        let mut best = (totals, None, None);
        for leaves in places(&inside) {
            let rest = leaves.map_or(totals, |place| totals.without(items[inside[place]]));
            for enters in places(&outside) {
                let next = enters.map_or(rest, |place| rest.with(items[outside[place]]));
                if next.manifest <= budget && next.expected() < best.0.expected() - 1e-6 {
                    best = (next, leaves, enters);
                }
            }
        }
        if best.1.or(best.2).is_none() {
            break;
        }
        totals = best.0;
        let (left, entered) =
            (best.1.map(|place| inside.remove(place)), best.2.map(|place| outside.remove(place)));
        inside.extend(entered);
        outside.extend(left);
    }
    inside.sort_by(|a, b| worth(start, *b).total_cmp(&worth(start, *a)));
    inside
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comes_close_to_trying_every_subset() {
        let mut rng = fastrand::Rng::with_seed(7);
        let (mut exact, mut worst) = (0, 1.0_f64);
        for _ in 0..200 {
            let counts: Vec<_> = (0..10).map(|_| rng.f64().powi(3)).collect();
            let turns = counts.iter().sum::<f64>() * 1.1;
            let item = |count: &f64| Item {
                listed: rng.u8(40..200).into(),
                row: rng.u8(8..60).into(),
                share: count / turns,
            };
            let items: Vec<_> = counts.iter().map(item).collect();
            let resolver = items.iter().map(|item| item.row).sum::<f64>() + f64::from(rng.u16(..4000));
            let (start, budget) =
                (Totals { manifest: 130.0, resolver, unanswered: 1.0 }, rng.u16(200..1200).into());
            let totals = |chosen: Vec<usize>| {
                chosen.into_iter().fold(start, |totals, index| totals.with(items[index]))
            };
            let subsets = (0..1 << items.len())
                .map(|bits| totals((0..items.len()).filter(|i| bits >> i & 1 == 1).collect()));
            let best = subsets
                .filter(|totals| totals.manifest <= budget)
                .map(Totals::expected)
                .fold(f64::MAX, f64::min);
            let found = totals(cheapest(&items, start, budget));
            assert!(found.manifest <= budget);
            exact += usize::from(found.expected() < best + 1e-6);
            worst = worst.max(found.expected() / best);
        }
        assert!(exact >= 185 && worst < 1.15, "{exact} exact, worst {worst}");
    }
}
