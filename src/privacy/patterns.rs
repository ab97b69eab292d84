//! Finds entities that have a shape: addresses, links and secrets.
//!
//! Each pattern is compiled only once a text holds something that it could match.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::account::{self, is_nobody};
use super::lexicon::{self, Class};
use super::matching::{ascii_regex, is_one_of, is_spaced_letter, run_length, run_start};
use super::placeholder::is_reserved_host;
use super::secret::{self, Certainty};
use super::words::{is_invisible, is_unspaced};
use super::{Entity, Kind, numbers, password, placeholder};

/// Everything with a shape, most specific kinds first. Findings may overlap.
pub(super) fn find(text: &str) -> Vec<Entity> {
    if text.is_ascii() || text.chars().all(|c| plain_form(c) == Some(c)) {
        return find_in_plain(text);
    }
    // Pasted text has no-break spaces, typographic hyphens and full-width digits.
    let mut plain = String::with_capacity(text.len());
    let mut origins = Vec::with_capacity(text.len());
    for (at, original) in text.char_indices() {
        if let Some(c) = plain_form(original) {
            plain.push(c);
            origins.resize(plain.len(), at..at + original.len_utf8());
        }
    }
    let mut found = find_in_plain(&plain);
    for Entity { range, .. } in &mut found {
        *range = origins[range.start].start..origins[range.end - 1].end;
    }
    found
}

fn plain_form(c: char) -> Option<char> {
    match c {
        '\u{ff01}'..='\u{ff5e}' => char::from_u32(c as u32 - 0xfee0),
        '\u{2010}'..='\u{2013}' | '\u{2212}' => Some('-'),
        '\u{a0}' | '\u{2007}' | '\u{2009}' | '\u{202f}' | '\u{3000}' => Some(' '),
        _ if is_invisible(c) => None,
        _ => Some(c),
    }
}

fn find_in_plain(text: &str) -> Vec<Entity> {
    let mut found = Vec::new();
    let mut add = |kind, ranges: Vec<Range<usize>>| {
        found.extend(ranges.into_iter().map(|range| Entity { kind, range }))
    };
    add(Kind::Secret, secrets(text));
    add(Kind::Email, account::logins(text));
    add(Kind::Email, emails(text));
    add(Kind::Email, spoken_emails(text));
    add(Kind::Url, urls(text));
    add(Kind::Path, account::home_folders(text));
    let digits = text.bytes().filter(u8::is_ascii_digit).count();
    let with_digits = |fewest, find: fn(&str) -> _| if digits >= fewest { find(text) } else { Vec::new() };
    add(Kind::Iban, with_digits(6, numbers::ibans));
    add(Kind::Card, with_digits(13, numbers::cards));
    add(Kind::Ssn, with_digits(9, numbers::social_security_numbers));
    add(Kind::Phone, with_digits(7, numbers::phones));
    add(Kind::Address, with_digits(1, street_addresses));
    add(Kind::Handle, account::mentions(text));
    add(Kind::Handle, account::owners(text));
    add(Kind::Handle, account::branch_owners(text));
    found
}

pub(super) fn secrets(text: &str) -> Vec<Range<usize>> {
    [secret::find(text, Certainty::Sure), password::find(text)].concat()
}

fn emails(text: &str) -> Vec<Range<usize>> {
    const FORGES: &str = "ssh.github.com ssh.dev.azure.com git.sr.ht gist.github.com";
    let address_at = |at: usize| {
        let mut start = run_start(&text[..at], |c| is_spaced_letter(c) || ".+-_%'".contains(c));
        if start == at {
            start = run_start(&text[..at], char::is_alphanumeric);
        }
        let local = text[start..at].trim_start_matches(['.', '\'', '-']);
        let rest = &text[at + 1..];
        let letter = if rest.starts_with(is_unspaced) { char::is_alphanumeric } else { is_spaced_letter };
        let host =
            rest[..run_length(rest, |c| letter(c) || c == '.' || c == '-')].trim_end_matches(['.', '-']);
        let (_, top) = host.rsplit_once('.')?;
        let is_domain =
            top.chars().count() >= 2 && (top.chars().all(char::is_alphabetic) || top.starts_with("xn--"));
        // "logo@2x.png" is a file, and "git@github.com" is everybody.
        let is_address = is_domain
            && !local.is_empty()
            && (local != "git" || !is_one_of(host, FORGES) && host.split('.').count() > 2)
            && !is_one_of(top, "png jpg jpeg svg gif webp js ts css json");
        let is_made_up = placeholder::is_builtin(local) && !local.contains(['.', '_', '+'])
            || text[..start].ends_with(':') && is_one_of(local, "password pass secret");
        (is_address && !is_reserved_host(host) && !is_made_up).then(|| at - local.len()..at + 1 + host.len())
    };
    text.match_indices('@').filter_map(|(at, _)| address_at(at)).collect()
}

/// "ada at gmail dot com", as dictated or disguised.
fn spoken_emails(text: &str) -> Vec<Range<usize>> {
    static SPOKEN: LazyLock<Regex> = LazyLock::new(|| {
        ascii_regex(concat!(
            r"(?i)\b[\w.+-]+(?: dot \w+)*(?: ?@ ?| at | ?[\[(]at[\])] ?)",
            r"(?:([\w-]+)(?: dot | ?[\[(]dot[\])] ?)(?:com|org|net|edu|gov|io|co|de|fr)(?: dot \w\w)?",
            r"|(?:gmail|hotmail|icloud|protonmail)\.com)\b|\b[\w.+-]+ ?[\[(]at[\])] ?([\w-]+)\.[a-z.]*[a-z]",
        ))
    });
    if !["dot", "DOT", "[at]", "(at)", "mail.com", "icloud.com"].iter().any(|sign| text.contains(sign)) {
        return Vec::new();
    }
    let is_real = |address: &regex::bytes::Captures| {
        let host = address.get(1).or(address.get(2)).map_or("", |host| &text[host.range()]);
        let local = address.get(0).and_then(|all| text[all.range()].split([' ', '@']).next()).unwrap_or("");
        let is_prose = !address[0].contains(&b'@')
            && !address[0].contains(&b'[')
            && lexicon::classify(local).has(Class::WORD);
        !host.eq_ignore_ascii_case("example")
            && !placeholder::is_builtin(host)
            && !placeholder::is_builtin(local)
            && !is_prose
    };
    SPOKEN
        .captures_iter(text.as_bytes())
        .filter(is_real)
        .filter_map(|address| Some(address.get(0)?.range()))
        .collect()
}

/// "42 Wallaby Way", "1600 pennsylvania avenue".
fn street_addresses(text: &str) -> Vec<Range<usize>> {
    static ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
        ascii_regex(concat!(
            r"\b\d{1,5}[A-Za-z]? ((?:(?:[A-Z][\w']*\.?|\d+(?:st|nd|rd|th)) ){1,3})",
            r"(?:Street|St|Avenue|Ave|Road|Rd|Boulevard|Blvd|Lane|Ln|Terrace|Crescent|Parkway|Court|Drive|Way)\b",
            r"|\b\d{1,5} ((?:[a-z]+ ){1,2})(?:street|avenue|boulevard)\b",
        ))
    });
    const SIGNS: [&str; 15] = [
        " St", " Ave", " Road", " Rd", " Boul", " Blvd", " Lane", " Ln", " Terr", " Cres", " Parkway",
        " Court", " Drive", " Way", " street",
    ];
    if !SIGNS.iter().chain(&[" avenue", " boulevard"]).any(|sign| text.contains(sign)) {
        return Vec::new();
    }
    let is_other = |word: &str| {
        is_one_of(word, "main example fake am pm")
            || lexicon::classify(&word.to_lowercase())
                .has(Class::FUNCTION | Class::CALENDAR | Class::TOOL | Class::CODE)
                && !word.eq_ignore_ascii_case("first")
    };
    let real = |address: regex::bytes::Captures| {
        let street = &text[address.get(1).or(address.get(2))?.range()];
        address.get(0).filter(|_| !street.split_whitespace().any(is_other)).map(|all| all.range())
    };
    ADDRESS.captures_iter(text.as_bytes()).filter_map(real).collect()
}

fn urls(text: &str) -> Vec<Range<usize>> {
    static URL: LazyLock<Regex> = LazyLock::new(|| {
        ascii_regex(
            r#"\b([A-Za-z][A-Za-z0-9+]*://)?((?:[A-Za-z0-9-]+\.)+[A-Za-z0-9-]+)(?::\d+)?(/[^\s"<>()\[\]`]*)?"#,
        )
    });
    // A file name or a version is far commoner than a link.
    let could_be_one = |(dot, _): (usize, &str)| {
        let rest = &text[dot + 1..];
        let (label, after) = rest.split_at(run_length(rest, |c| c.is_ascii_alphanumeric() || c == '-'));
        let goes_on = after
            .strip_prefix(['.', '/', ':'])
            .is_some_and(|more| more.starts_with(|c: char| !c.is_whitespace()));
        !label.is_empty() && (goes_on || is_one_of(label, "internal intranet corp lan local home private"))
    };
    if !text.match_indices('.').any(could_be_one) {
        return Vec::new();
    }
    let private = |url: regex::bytes::Captures| {
        let (all, host) = (url.get(0)?, text[url.get(2)?.range()].to_ascii_lowercase());
        let ends_sentence = |c| ".,;:!?'".contains(c);
        // Prose in an unspaced script runs on from the link with no space.
        let path = url.get(3).map_or("", |path| &text[path.range()]);
        let kept =
            path[..run_length(path, |c| c.is_ascii() || is_spaced_letter(c))].trim_end_matches(ends_sentence);
        let is_file = text[..all.start()].ends_with('.');
        let word_before =
            text[..all.start()].trim_end_matches(' ').rsplit(|c: char| !c.is_alphabetic()).next();
        let is_version = word_before.is_some_and(|word| is_one_of(word, "version release build firmware"))
            && host.starts_with(|c: char| c.is_ascii_digit());
        // "10.0.0.0/16" is a network, with no path.
        let is_network =
            kept.strip_prefix('/').is_some_and(|bits| bits.parse::<u8>().is_ok()) && url.get(1).is_none();
        let is_link = url.get(1).is_some() || !kept.is_empty() && !is_network;
        let is_private = is_profile(&host, kept) || is_private_host(&host, is_link);
        (is_private && !is_file && !is_version && !is_reserved_host(&host))
            .then(|| all.start()..all.end() - (path.len() - kept.len()))
    };
    URL.captures_iter(text.as_bytes()).filter_map(private).collect()
}

fn is_profile(host: &str, path: &str) -> bool {
    const SITE_PAGES: &str = "home search explore settings login about help i share watch features pricing trending topics marketplace";
    let path = path.split(['?', '#']).next().unwrap_or("");
    let steps: Vec<&str> = path.split('/').filter(|step| !step.is_empty()).take(4).collect();
    let site = host.rmatch_indices('.').nth(1).map_or(host, |(dot, _)| &host[dot + 1..]);
    let account = match (site, steps.as_slice()) {
        ("linkedin.com", ["in" | "pub" | "company", account, ..])
        | ("reddit.com", ["u" | "user", account, ..])
        | ("youtube.com", ["c" | "user" | "channel", account, ..])
        | ("bsky.app", ["profile", account, ..])
        | ("crunchbase.com", ["person" | "organization", account, ..])
        | ("linear.app", [account, "issue" | "project" | "team" | "document" | "view", ..])
        | ("zoom.us", ["j" | "my", account, ..])
        | ("github.com" | "gitlab.com", [account]) => account,
        ("google.com", [_, "d" | "folders", document, ..]) if document.len() >= 20 => document,
        (_, [account, ..])
            if is_one_of(
                site,
                "twitter.com x.com facebook.com fb.com instagram.com t.me wa.me calendly.com cal.com venmo.com paypal.me linktr.ee twitch.tv patreon.com",
            ) =>
        {
            account
        }
        (_, [account, ..]) if account.starts_with('@') && !is_one_of(site, "unpkg.com esm.sh jsr.io") => {
            account
        }
        _ => return false,
    };
    !is_nobody(account.trim_start_matches('@')) && !is_one_of(account, SITE_PAGES)
}

fn is_private_host(host: &str, is_link: bool) -> bool {
    const TENANTS: &str = "slack.com atlassian.net sharepoint.com zendesk.com okta.com notion.site substack.com ts.net myshopify.com \
        ngrok.io ngrok.dev ngrok.app ngrok-free.app ngrok-free.dev trycloudflare.com loca.lt devtunnels.ms";
    if let Ok(address) = host.parse::<std::net::Ipv4Addr>() {
        // Networks and their gateways (10.0.0.0, 192.168.1.1) are the same everywhere.
        return address.is_private() && (address.octets()[3] > 1 || is_link);
    }
    let labels: Vec<&str> = host.split('.').collect();
    match labels.as_slice() {
        ["host", "docker", "internal"] | [.., "cluster", "local"] => false,
        // "settings.local" is as likely a file as a machine.
        [name, "local" | "home" | "private"] => {
            is_link || name.contains(|c: char| c == '-' || c.is_ascii_digit()) && !name.starts_with("docker")
        }
        [.., "internal" | "intranet" | "corp" | "lan" | "local"] => true,
        [.., "internal" | "intranet" | "corp", _, top] if is_one_of(top, "com net org io co dev") => true,
        [.., tenant, name, top] => {
            !is_one_of(tenant, "www api app docs help support hooks developer status your-domain")
                && !is_nobody(tenant)
                && is_one_of(&format!("{name}.{top}"), TENANTS)
        }
        _ => false,
    }
}
