//! What the routers with a model need from outside the library: the network, a cache and threads.

use std::env;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use sha2::{Digest, Sha256};
use ureq::config::ConfigBuilder;
use ureq::http::{Response, Uri};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::typestate::AgentScope;

/// A client for `url` that follows no redirect, and trusts what the system trusts, so that it works
/// behind a TLS proxy.
pub(super) fn client(url: &Uri) -> ConfigBuilder<AgentScope> {
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but is light to build")]
    let provider = rustls::crypto::ring::default_provider();
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(Arc::new(provider));
    ureq::Agent::config_builder()
        .tls_config(tls.build())
        .proxy(ureq::Proxy::try_from_env().filter(|_| !is_loopback(url)))
        .user_agent(concat!("routeval/", env!("CARGO_PKG_VERSION")))
        .http_status_as_error(false)
        .max_redirects(0)
}

pub(super) fn is_loopback(url: &Uri) -> bool {
    let host = url.host().unwrap_or_default().trim_matches(['[', ']']);
    host.eq_ignore_ascii_case("localhost") || host.parse().is_ok_and(|ip: std::net::IpAddr| ip.is_loopback())
}

pub(super) fn header<'a, T>(response: &'a Response<T>, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok().map(str::trim)
}

/// An environment variable that is set and not empty.
pub(super) fn path_from(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// The folder for one of routeval's caches. `None` for a user without a home.
pub(super) fn cache_folder(name: &str) -> Option<PathBuf> {
    let platform = || match env::consts::OS {
        "windows" => path_from("LOCALAPPDATA"),
        "macos" => Some(env::home_dir()?.join("Library").join("Caches")),
        _ => Some(env::home_dir()?.join(".cache")),
    };
    let usual = || Some(path_from("XDG_CACHE_HOME").or_else(platform)?.join("routeval"));
    Some(path_from("ROUTEVAL_CACHE_DIR").or_else(usual)?.join(name))
}

/// A hash of `parts` that tells where one ends and the next begins.
pub(super) fn digest(parts: &[&[u8]]) -> [u8; 32] {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.len() as u64).to_le_bytes());
        hasher.update(part);
    }
    hasher.finalize().into()
}

pub(super) fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Works through `items` in order on up to `threads` threads, each with its own `worker`.
///
/// Not rayon's threads: those must not wait for a network, and one that waits for another pool
/// takes up other work meanwhile, which could need a lock that it holds.
pub(super) fn for_each_parallel<T: Sync, W: FnMut(&T)>(
    items: &[T],
    threads: usize,
    worker: impl Fn() -> W + Sync,
) {
    let next = AtomicUsize::new(0);
    let work = || {
        let mut worker = worker();
        while let Some(item) = items.get(next.fetch_add(1, Ordering::Relaxed)) {
            worker(item);
        }
    };
    thread::scope(|scope| {
        let wanted = threads.min(items.len());
        let started =
            (0..wanted).filter(|_| thread::Builder::new().spawn_scoped(scope, work).is_ok()).count();
        if started < wanted.min(1) {
            work();
        }
    });
}
