//! What is wrong with the library, short of routing it?

/// The `[lint]` table of the configuration.
#[derive(Debug, Clone, Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {}
