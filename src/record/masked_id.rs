//! The ids of cases whose text is masked.
//!
//! A true id is a hash of the real request. Beside the rest of that request, it would give away the masked name or
//! number to anyone who tries candidates.

use foldhash::HashMap;

use super::Record;
use crate::service::cache;

/// An id for `shown`, which holds no masked text.
pub(crate) fn masked_id(shown: &str) -> String {
    cache::hex(&cache::digest(&[shown.as_bytes()])[..8])
}

impl Record {
    /// Cases keep sharing an id only if they did, and keep theirs from run to run.
    pub(crate) fn mask_ids(&mut self) {
        let (mut ids, mut alike) =
            (HashMap::<String, String>::default(), HashMap::<String, usize>::default());
        for case in self.cases.iter().filter(|case| case.is_masked) {
            ids.entry(case.id.clone()).or_insert_with(|| {
                let number = alike.entry(case.identity()).and_modify(|number| *number += 1).or_default();
                masked_id(&format!("{} {number}", case.identity()))
            });
        }
        let changed =
            self.baseline.iter_mut().flat_map(|since| [&mut since.broken, &mut since.fixed, &mut since.new]);
        let changed = changed.chain(&mut self.lost_to_truncation).flatten().map(|case| &mut case.id);
        let stale = self.answers.iter_mut().flat_map(|answers| &mut answers.stale_cases);
        for id in self.cases.iter_mut().map(|case| &mut case.id).chain(changed).chain(stale) {
            if let Some(masked) = ids.get(id) {
                id.clone_from(masked);
            }
        }
    }
}
