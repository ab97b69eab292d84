//! Which files it loads as skills.

use crate::runtime::discover::Search;

pub(super) struct Rules;

impl Search for Rules {}
