//! Whether a figure is a proxy's, and what a reader must then be told.

use crate::record::{Record, RouterRecord};
use crate::router::registry::recorded_kind;

pub(crate) const NOTE: &str = "An offline router is a proxy, and its accuracy is not the agent's: real models \
    pass about four in five of the cases that bm25 fails.";

/// The note, if any of `routers` is a proxy.
pub(crate) fn note<'a>(record: &Record, routers: impl IntoIterator<Item = &'a str>) -> Option<&'static str> {
    routers.into_iter().filter_map(|name| record.router(name)).any(is_proxy).then_some(NOTE)
}

fn is_proxy(router: &RouterRecord) -> bool {
    // A renamed `bm25` or `fuzzy` records no kind, but does record its threshold.
    let kind = recorded_kind(&router.name, &router.settings);
    router.is_proxy.or(kind.map(|kind| kind.is_proxy)).unwrap_or(router.settings["threshold"].is_number())
}
