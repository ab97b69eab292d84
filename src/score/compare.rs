//! Paired comparison of routers.
