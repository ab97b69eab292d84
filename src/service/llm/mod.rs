//! A language model behind an HTTP endpoint, as a client's backend.

mod connection;
mod endpoint;
mod fault;
mod form;

pub(crate) use connection::Connection;
pub(crate) use endpoint::Endpoint;
pub(crate) use form::Form;
