//! Which cases a proposer may see. Only the others can show that its edits carry over.

use foldhash::HashMap;

const MOST_EXAMPLES: usize = 8;

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Shown,
    /// Held out, and not to be shown later either.
    Reserved,
    Free,
}

#[derive(Clone)]
pub(super) struct Holdout(Vec<Side>);

impl Holdout {
    pub(super) fn none_shown(cases: usize) -> Self {
        Self(vec![Side::Free; cases])
    }

    pub(super) fn all_shown(cases: usize) -> Self {
        Self(vec![Side::Shown; cases])
    }

    /// Up to `most` holdouts, each case held out in just one. The cases are dealt out in the given `order`.
    ///
    /// Cases with one `wording` share a fold, since one would give the other away.
    pub(super) fn folds<'w>(order: &[usize], wording: impl Fn(usize) -> &'w str, most: usize) -> Vec<Self> {
        let mut places: HashMap<&str, usize> = HashMap::default();
        for case in order {
            let next = places.len();
            places.entry(wording(*case)).or_insert(next);
        }
        let folds = most.min(places.len());
        let side =
            |case, fold| if places[wording(case)] % folds == fold { Side::Reserved } else { Side::Shown };
        (0..folds).map(|fold| Self((0..order.len()).map(|case| side(case, fold)).collect())).collect()
    }

    pub(super) fn is_shown(&self, case: usize) -> bool {
        self.0[case] == Side::Shown
    }

    pub(super) fn show(&mut self, cases: impl IntoIterator<Item = usize>) {
        cases.into_iter().for_each(|case| self.0[case] = Side::Shown);
    }

    /// About half of `failures` to show, and the holdout as it then is. `None` unless each side gets one.
    ///
    /// A case is shown only if none of its `duplicates` is reserved, and they all go with it.
    pub(super) fn split(
        &self,
        failures: &[usize],
        duplicates: impl Fn(usize) -> Vec<usize>,
    ) -> Option<(Vec<usize>, Self)> {
        let (mut examples, mut next) = (Vec::new(), self.clone());
        for &case in failures {
            let alike = duplicates(case);
            let is_due = next.is_shown(case) || next.reserved(failures) > examples.len();
            if is_due && examples.len() < MOST_EXAMPLES && next.reserved(&alike) == 0 {
                examples.push(case);
                next.show(alike);
            } else if !next.is_shown(case) {
                next.0[case] = Side::Reserved;
            }
        }
        (!examples.is_empty() && next.reserved(failures) > 0).then_some((examples, next))
    }

    fn reserved(&self, cases: &[usize]) -> usize {
        cases.iter().filter(|case| self.0[**case] == Side::Reserved).count()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn duplicates_stay_on_one_side() {
        let hidden = |holdout: &Holdout| (0..4).filter(|case| !holdout.is_shown(*case)).collect::<Vec<_>>();
        let folds = Holdout::folds(&[3, 2, 1, 0], |case| ["a", "b", "a", "c"][case], 5);
        assert_eq!(folds.iter().map(hidden).collect::<Vec<_>>(), [vec![3], vec![0, 2], vec![1]]);

        let (blank, pairs) = (Holdout::none_shown(4), |case: usize| vec![case & 2, case | 1]);
        let (examples, holdout) = blank.split(&[0, 1, 2, 3], pairs).unwrap();
        assert!(examples[0] == 2 && hidden(&holdout) == [0, 1]);
        assert!(blank.split(&[0, 1], pairs).is_none());
    }
}
