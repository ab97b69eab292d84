//! gbrain's own matcher.

use super::{Request, Router, RouterFailure, Routing};
use crate::Error;
use crate::catalog::Catalog;

pub(crate) struct GbrainRouter;

impl GbrainRouter {
    pub(crate) fn new(_catalog: &Catalog) -> Result<Self, Error> {
        Err(Error::router("gbrain", "it is not built yet", "Use `trigger`."))
    }
}

impl Router for GbrainRouter {
    fn route(&self, _request: &Request<'_>, _depth: usize) -> Result<Routing, RouterFailure> {
        Err(RouterFailure("not built yet".to_owned()))
    }
}
