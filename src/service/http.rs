//! The one way to reach a host.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use ureq::config::ConfigBuilder;
use ureq::http::{Response, Uri};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::typestate::AgentScope;

/// In seconds: the first and the longest wait that routeval picks, and the longest that a server may ask for.
const FIRST_BACKOFF: f64 = 0.5;
const LONGEST_BACKOFF: f64 = 8.0;
const LONGEST_WAIT: f64 = 120.0;

/// A client for `url` that follows no redirect, and trusts what the system trusts, so that it works
/// behind a TLS proxy.
pub(super) fn client(url: &Uri) -> ConfigBuilder<AgentScope> {
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but is light to build")]
    let provider = rustls::crypto::ring::default_provider();
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(Arc::new(provider));
    let exempt = std::env::var("NO_PROXY").or_else(|_| std::env::var("no_proxy")).unwrap_or_default();
    ureq::Agent::config_builder()
        .tls_config(tls.build())
        .proxy(ureq::Proxy::try_from_env().filter(|_| !is_loopback(url) && !is_exempt(url, &exempt)))
        .user_agent(concat!("routeval/", env!("CARGO_PKG_VERSION")))
        .http_status_as_error(false)
        .max_redirects(0)
}

/// Whether a key may be sent there: the way is encrypted, or does not leave this machine.
pub(super) fn is_confidential(url: &Uri) -> bool {
    url.scheme_str() == Some("https") || is_loopback(url)
}

fn address(url: &Uri) -> Option<IpAddr> {
    url.host()?.trim_matches(['[', ']']).parse().ok()
}

fn is_loopback(url: &Uri) -> bool {
    url.host().is_some_and(|host| host.eq_ignore_ascii_case("localhost"))
        || address(url).is_some_and(|address| address.is_loopback())
}

/// Whether `no_proxy` has a range, such as 10.0.0.0/8, with the address of `url`. ureq reads its other entries.
fn is_exempt(url: &Uri, no_proxy: &str) -> bool {
    let holds = |entry: &str| {
        let (range, length) = entry.trim().split_once('/')?;
        let shared = match (address(url)?, range.parse().ok()?) {
            (IpAddr::V4(a), IpAddr::V4(b)) => (a.to_bits() ^ b.to_bits()).leading_zeros(),
            (IpAddr::V6(a), IpAddr::V6(b)) => (a.to_bits() ^ b.to_bits()).leading_zeros(),
            _ => return None,
        };
        Some(shared >= length.parse().ok()?)
    };
    no_proxy.split(',').any(|entry| holds(entry) == Some(true))
}

pub(super) fn header<'a, T>(response: &'a Response<T>, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok().map(str::trim)
}

pub(super) struct Retries {
    made: u32,
    most: u32,
}

impl Retries {
    pub(super) fn up_to(most: u32) -> Self {
        Self { made: 0, most }
    }

    /// In seconds. Most limits count by the minute, so the first two waits add up to one.
    #[cfg(feature = "llm")]
    pub(super) fn for_a_rate_limit(&self) -> f64 {
        f64::from((20 * (self.made + 1)).min(60))
    }

    /// Whether a retry is left that may wait for so many seconds.
    pub(super) fn allow(&self, wait: f64) -> bool {
        self.made < self.most && wait <= LONGEST_WAIT
    }

    /// Whether to try again, after waiting for the seconds that the server `asked` for, or else backing off.
    pub(super) fn wait(&mut self, asked: Option<f64>) -> bool {
        let wait = asked.unwrap_or_else(|| backoff(self.made));
        let again = self.allow(wait);
        if again {
            self.made += 1;
            std::thread::sleep(Duration::from_secs_f64(wait));
        }
        again
    }
}

/// In seconds.
fn backoff(retried: u32) -> f64 {
    (FIRST_BACKOFF * f64::from(1 << retried)).min(LONGEST_BACKOFF) * (1.0 - fastrand::f64() / 4.0)
}

pub(super) fn asked_wait<T>(response: &Response<T>) -> Option<f64> {
    let number = |name| header(response, name)?.parse().ok().filter(|wait: &f64| *wait >= 0.0);
    let until_date = || {
        let date = httpdate::parse_http_date(header(response, "retry-after")?).ok()?;
        Some(date.duration_since(SystemTime::now()).unwrap_or_default().as_secs_f64())
    };
    number("retry-after-ms").map(|wait| wait / 1e3).or_else(|| number("retry-after")).or_else(until_date)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_in_no_proxy_exempts_its_addresses() {
        for (url, exempt, expected) in [
            ("http://10.1.2.3:8080", "example.com, 10.0.0.0/8", true),
            ("http://11.1.2.3", "10.0.0.0/8", false),
            ("http://11.1.2.3", "0.0.0.0/0", true),
            ("http://10.1.2.3", "10.1.2.3/32", true),
            ("http://10.1.2.3", "10.1.2.2/32,10.1.2.3/33,::/0", false),
            ("http://[fd12::1]", "fc00::/7", true),
            ("http://example.com", "0.0.0.0/0", false),
        ] {
            assert_eq!(is_exempt(&url.parse().unwrap(), exempt), expected, "{url} {exempt}");
        }
    }

    #[test]
    fn waits_as_the_server_asks_or_else_backs_off() {
        let asked =
            |name, value: &str| asked_wait(&Response::builder().header(name, value).body(()).unwrap());
        assert_eq!(asked("retry-after-ms", "250"), Some(0.25));
        assert_eq!(asked("retry-after", "3"), Some(3.0));
        assert_eq!(asked("retry-after", "Sun, 06 Nov 1994 08:49:37 GMT"), Some(0.0));
        let later = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(3600));
        assert!(asked("retry-after", &later) > Some(LONGEST_WAIT));
        for nonsense in ["-1", "NaN", "soon"] {
            assert_eq!(asked("retry-after", nonsense), None);
        }
        #[cfg(feature = "llm")]
        assert_eq!(
            [0, 1, 2, 9].map(|made| Retries { made, most: 10 }.for_a_rate_limit()),
            [20.0, 40.0, 60.0, 60.0]
        );
        for (retried, longest) in [(0, 0.5), (1, 1.0), (4, 8.0), (9, 8.0)] {
            assert!((longest * 0.75..=longest).contains(&backoff(retried)));
        }
    }
}
