//! What a record shows beyond its own figures, for a reader who will explore it.

use super::compare::Comparison;
use super::tune::Curve;
use crate::record::Record;

#[derive(Debug, Default)]
pub(crate) struct Analysis {
    /// Of all the routers; `None` when there are none.
    pub comparison: Option<Comparison>,
    /// One for each router.
    pub curves: Vec<Curve>,
}

impl Analysis {
    pub(crate) fn of(record: &Record) -> Self {
        let names: Vec<_> = record.routers.iter().map(|router| &*router.name).collect();
        Self {
            comparison: (!names.is_empty()).then(|| Comparison::of_routers(record, &names)),
            curves: record.routers.iter().map(|router| Curve::of(record, router)).collect(),
        }
    }
}
