//! Finds secrets by what they are: a long random value anywhere, or a shorter one that a word introduces.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::{Captures, Regex};

use super::lexicon::{Class, classify, is_derived, is_typo};
use super::matching::{ascii_regex, is_one_of, is_spaced_letter, run_length, run_start};
use super::password::is_stand_in;
use super::placeholder;
use super::random::{COMMIT, UUID, has_digit_and_letter, hash_length, is_grouped, is_hex, is_noise, runs};
use super::words::humps;
use crate::text::offset_in;

/// After one of these, a random value names or checks something and opens nothing.
const IDENTIFIERS: &str = "id ids uuid guid ulid cid etag trace span request req run job image container order \
    d folders file design list playlist track album channel base64 ipfs address transaction tx fingerprint rsa ed25519 \
    match matches";
const DIGESTS: &str = "commit commits revert pick rebase checkout rev revision blob tree hash sha sha1 sha256 \
    sha384 sha512 md5 h1 digest checksum integrity sha256sum";
/// Keys that are no secret.
const OPEN_KEYS: &str = "public pub primary foreign partition sort cache idempotency object row duplicate";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Certainty {
    /// Too often harmless to fail a run, but not to be published unread.
    Doubtful,
    Sure,
}

pub(super) fn find(text: &str, least: Certainty) -> Vec<Range<usize>> {
    // The groups are the variants of `Label`, in order.
    static LABEL: LazyLock<Regex> = LazyLock::new(|| {
        ascii_regex(concat!(
            r"(?i)(pass ?phrase|(?:seed|recovery) phrase|(?-i:MNEMONIC))",
            r"|(pass(?:word|wort|wd|code)|pwd?|psk|t?otp|mot de passe|senha|kennwort|wachtwoord|(?-i:PIN)|(?u-i:contraseña|пароль|密码|パスワード|비밀번호)",
            r"|(?:2fa|mfa|verification|recovery|backup|security|access) code)",
            r"|(secret|token|(?:api|access|auth|app)?key|bearer|credential\b|hmac|(?-i:PAT)|(?u-i:密钥|ключ))",
            r"|(pass|pin|cred(?:ential)?s)|((?:log|sign)(?:ged|ed)?[ -]?in|unlock|unzip|decrypt|authenticate|sudo|ssh|wi-?fi|user(?:name)?|account|get into)",
            r"|(auth(?:orization)?|cookie|sess(?:ion)?_?(?:id)?|sid|sig(?:nature)?|salt)",
        ))
    });
    let tokens = text.split(|c: char| !c.is_ascii_alphanumeric() && !"_-+/.%~".contains(c));
    let shortest = if least == Certainty::Sure { 16 } else { 10 };
    let mut found: Vec<_> =
        tokens.filter(|token| token.len() >= shortest).filter_map(|token| unlabelled(text, token)).collect();
    // To look costs less than to capture.
    if LABEL.is_match(text.as_bytes()) {
        found.extend(LABEL.captures_iter(text.as_bytes()).filter_map(|label| labelled(text, &label)));
    }
    if least == Certainty::Doubtful {
        // Nothing but its sense tells "orchid2019" the password from "orchid2019" the project.
        let words = text
            .split(|c: char| c.is_whitespace() || "\"'`,;:()/=".contains(c))
            .map(|word| word.trim_end_matches(['.', '?']));
        let could_be_chosen = |word: &&str| {
            word.len() >= 8
                && is_mixed(word)
                && !is_hex(word)
                && !is_location(word)
                && hash_length(word) == 0
                && (runs(word).any(|run| run.len() >= 6 && has_digit_and_letter(run))
                    || word.starts_with(char::is_uppercase) && word.ends_with(char::is_numeric))
                || is_password_shaped(word)
        };
        found.extend(words.filter(could_be_chosen).map(|word| (word, Certainty::Doubtful)));
    }
    found.retain(|(value, certainty)| *certainty >= least && !is_stand_in(value.trim_start_matches('-')));
    found.iter().map(|(value, _)| offset_in(text, value)..offset_in(text, value) + value.len()).collect()
}

/// Whether one of the last `reach` words of `text` is in the list.
fn ends_with_one_of(text: &str, reach: usize, list: &str) -> bool {
    let near = &text[text.floor_char_boundary(text.len().saturating_sub(60))..];
    let words = runs(near).flat_map(|run| humps(run, 0..run.len()).into_iter().map(|hump| &run[hump]));
    words.collect::<Vec<_>>().iter().rev().take(reach).any(|word| is_one_of(word, list))
}

/// The random part of a word, a path or a link.
fn unlabelled<'a>(text: &'a str, token: &'a str) -> Option<(&'a str, Certainty)> {
    let is_word = |run: &str| run.len() >= 4 && !is_noise(run, 2);
    let is_long_mix = |run: &str| run.len() >= 20 && has_digit_and_letter(run);
    let is_core = |step: &&str| {
        runs(step).any(|run| run.len() >= 8 && is_noise(run, 4) || is_long_mix(run))
            || hash_length(step) >= 16
            || is_grouped(step)
    };
    let is_account = text[offset_in(text, token) + token.len()..].starts_with('@');
    let (host, path) = token.trim_start_matches('/').split_once('/').unwrap_or(("", ""));
    let is_link = token.starts_with("//") && !is_account || host.contains('.');
    let token = if is_link { path } else { token }.trim_end_matches('.');
    let steps: Vec<_> = token.split(['/', '.']).collect();
    let (mut first, mut last) = (steps.iter().position(is_core)?, steps.iter().rposition(is_core)?);
    // Base64 has slashes, and some keys have dots.
    if !is_link && !is_account {
        let is_part =
            |step: &&&str| !is_word(step) || has_digit_and_letter(step) && step.contains(char::is_uppercase);
        first -= steps[..first].iter().rev().take_while(is_part).count();
        last += steps[last + 1..].iter().take_while(is_part).count();
    }
    let (start, end) = (offset_in(text, steps[first]), offset_in(text, steps[last]) + steps[last].len());
    let padding = run_length(&text[end..], |c| c == '=');
    let is_name = text[end + padding..].starts_with(char::is_alphanumeric);
    // The number of a bot or an account, as in "12345678:...".
    let owner = text[..start].strip_suffix(':').map(|before| run_start(before, |c| c.is_ascii_digit()));
    let value = &text
        [owner.filter(|owner| start - owner > 8).unwrap_or(start)..if is_name { end } else { end + padding }];
    let before = &text[..if is_link { start } else { offset_in(text, token) }];

    // Issuers mark their keys and their ids: "ghp_", "sk-", "req_".
    let mark = text[before.len()..end].split_once(['_', '-']).map_or("", |(mark, _)| mark);
    if ends_with_one_of(before, 2, DIGESTS) && (is_hex(value) || before.ends_with(':'))
        || is_one_of(mark, DIGESTS)
    {
        return None;
    }
    let is_issued = (2..=6).contains(&mark.len())
        && mark.bytes().all(|byte| byte.is_ascii_lowercase())
        && (mark.len() == 2 || !classify(mark).has(Class::WORD));
    let noise = runs(value).filter(|run| !is_hex(run) && !is_word(run)).collect::<Vec<_>>().join(" ");
    let hash = hash_length(value);
    let is_secret = noise.len() >= 16 && is_noise(&noise, 10)
        || is_grouped(value) && has_digit_and_letter(value)
        || is_issued && runs(value).any(is_long_mix) && hash != COMMIT
        || hash >= 32
            && if is_link {
                host.contains("hook") || path.contains("hook")
            } else {
                is_account || ![UUID, COMMIT].contains(&hash) && !ends_with_one_of(before, 8, DIGESTS)
            };
    let is_file = token.rsplit_once('.').is_some_and(|(_, ending)| ending.len() <= 4);
    let is_id = ends_with_one_of(before, 1, IDENTIFIERS) || is_one_of(mark, IDENTIFIERS);
    let certainty = if is_secret && !is_file && !is_id { Certainty::Sure } else { Certainty::Doubtful };
    (is_secret || hash >= 16 || is_noise(&noise, 6)).then_some((value, certainty))
}

/// What a word says of the value that follows it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Label {
    /// Several plain words.
    Phrase,
    /// Anything that a person would choose.
    Password,
    /// Something that a machine made.
    Key,
    /// A password, but the word has commoner senses: "pass", "pin".
    Pass,
    /// An account, and then perhaps its password.
    Login,
    /// A key, but only in a setting or a header.
    Field,
}

impl Label {
    fn is_chosen(self) -> bool {
        !matches!(self, Self::Key | Self::Field)
    }
}

/// How a value hangs on its label.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Tie {
    /// Among the next few words.
    Near,
    /// "the key for staging is X", "KEY_PROD=X".
    Described,
    /// "key X".
    Next,
    /// "key=X", "the key is X".
    Set,
}

/// The secret among the few values after a label, or before it in "X is my key".
fn labelled<'a>(text: &'a str, found: &Captures) -> Option<(&'a str, Certainty)> {
    const LABELS: [Label; 6] =
        [Label::Phrase, Label::Password, Label::Key, Label::Pass, Label::Login, Label::Field];
    let (label, word) = (0..LABELS.len()).find_map(|at| Some((LABELS[at], found.get(at + 1)?)))?;
    let (before, name, rest) = (&text[..word.start()], &text[word.range()], &text[word.end()..]);
    let runs_on = |left: &str, right: &str| {
        let is_hump = left.ends_with(char::is_lowercase) && right.starts_with(char::is_uppercase);
        left.ends_with(is_spaced_letter) && right.starts_with(|c: char| c.is_ascii_alphabetic()) && !is_hump
    };
    let is_masked =
        placeholder::has_suffix_at(text, word.end()) || before.ends_with('[') && rest.starts_with(']');
    if runs_on(name, rest)
        || runs_on(before, name) && name.len() < 5
        || is_masked
        || label == Label::Field && rest.starts_with(char::is_numeric)
        || label == Label::Key && ends_with_one_of(before, 1, OPEN_KEYS)
    {
        return None;
    }
    let mut rest = &rest[..rest.floor_char_boundary(600)];
    let (mut doubtful, mut between) = (None, Vec::new());
    while let Some((gap, value)) = next_value(rest, label).filter(|_| between.len() < 8) {
        if !between.is_empty() && gap.contains(". ") {
            break;
        }
        let (tie, from_value) = (tie(label, &between, gap), &rest[gap.len()..]);
        // Prose follows "a password to" and "password screens:".
        let is_prose = between.last().is_some_and(|word| {
            *word == "to" || label == Label::Password && *word != "is" && gap.starts_with(':')
        });
        if let Some(phrase) = phrase(from_value, label, tie).filter(|_| !is_prose) {
            return Some((phrase, Certainty::Sure));
        }
        match weigh(value, label, tie, gap) {
            Some(Certainty::Sure) => return Some((value, Certainty::Sure)),
            certainty => doubtful = doubtful.or(certainty.map(|certainty| (value, certainty))),
        }
        if runs(value).any(|word| is_one_of(word, DIGESTS) || word.eq_ignore_ascii_case("id")) {
            break;
        }
        between.push(value);
        rest = &from_value[value.len()..];
    }
    let earlier = before[before.floor_char_boundary(before.len().saturating_sub(200))..].rsplit(' ');
    let named = earlier.take(7).skip_while(|word| !is_one_of(word, "is as")).nth(1);
    let named = named.map(|value| value.trim_matches(['"', '\'', '`'])).filter(|value| {
        label <= Label::Key && weigh(value, Label::Key, Tie::Described, " ") == Some(Certainty::Sure)
    });
    named.map(|value| (value, Certainty::Sure)).or(doubtful)
}

/// `gap` is the signs before the value, and `between` the words since the label.
fn tie(label: Label, between: &[&str], gap: &str) -> Tie {
    let is_copula = |word: &&str| is_one_of(word, "is are was s to now be as set ist lautet est es");
    let has_sign = gap.contains(['=', ':', '>', '是', 'は']);
    let is_set = has_sign || between.last().is_some_and(is_copula);
    let is_next = between.iter().all(is_copula) && !gap.contains([',', '.', ';']);
    // Not "the key change is X".
    let is_about = |word: &&str| {
        word.starts_with('_')
            || classify(&word.to_lowercase()).has(Class::FUNCTION) && !is_one_of(word, "and or but")
            || is_one_of(word, "de del du pour para von")
    };
    match label {
        Label::Field if is_next && has_sign || between.len() <= 2 && gap == "=" => Tie::Described,
        Label::Pass if is_next && (has_sign || matches!(between, ["is" | "are"])) => Tie::Described,
        // "login admin / X".
        Label::Pass | Label::Login if between.last() == Some(&"/") => Tie::Described,
        Label::Field | Label::Pass | Label::Login => Tie::Near,
        _ if is_next && is_set => Tie::Set,
        _ if is_next => Tie::Next,
        _ if is_set && (between.first().is_some_and(is_about) || gap.starts_with(": ")) => Tie::Described,
        _ => Tie::Near,
    }
}

/// The closer the tie, the less a value needs to look like a secret.
fn weigh(value: &str, label: Label, tie: Tie, gap: &str) -> Option<Certainty> {
    let is_plain = value.len() < 10 && value.bytes().all(|byte| byte.is_ascii_alphabetic());
    // Any long value has a "pw" or a "key" somewhere inside.
    let is_inside = gap.is_empty() && !value.starts_with('_');
    if is_plain && tie == Tie::Near || is_inside || is_stand_in(value) || is_location(value) {
        return None;
    }
    let is_mixed = is_mixed(value);
    let is_random = runs(value).any(|run| run.len() >= 10 && !is_hex(run) && is_noise(run, 7));
    let is_sure = match (tie, label.is_chosen()) {
        (Tie::Near, _) => {
            is_password_shaped(value) || is_random || label == Label::Key && hash_length(value) == 64
        }
        (_, true) => {
            let is_quoted = gap.ends_with(['"', '\'']) && !classify(value).has(Class::CODE);
            is_mixed
                || is_password_shaped(value)
                || is_noise(value, 5)
                || (4..=12).contains(&value.len()) && value.bytes().all(|byte| byte.is_ascii_digit())
                || tie == Tie::Set && (is_quoted || is_coined(value))
                || tie == Tie::Next && is_quoted && is_coined(value)
        }
        (_, false) => {
            value.len() >= 10 && is_noise(value, 5)
                || hash_length(value) >= 10
                || is_password_shaped(value)
                || tie == Tie::Set
                    && is_mixed
                    && value.len() >= 12
                    && runs(value).any(|run| run.len() >= 8)
                    && value.matches(char::is_numeric).count() > 1
        }
    };
    let is_doubtful = match tie {
        Tie::Near => is_mixed && label != Label::Field && !is_hex(value),
        Tie::Next => is_mixed || is_coined(value),
        _ => {
            is_mixed || is_coined(value) || label <= Label::Password && !classify(value).has(Class::FUNCTION)
        }
    };
    is_sure.then_some(Certainty::Sure).or(is_doubtful.then_some(Certainty::Doubtful))
}

/// The signs before the next word or quotation, and that.
fn next_value(text: &str, label: Label) -> Option<(&str, &str)> {
    let glue = usize::from(text.starts_with(['/', '-', '&']));
    let start = glue + text[glue..].find(|c: char| c.is_ascii_graphic() && !"\"'`:=>,.;()]}|".contains(c))?;
    let (gap, rest) = text.split_at(start);
    let quote = gap.chars().last().filter(|c| gap.len() > 1 && "\"'`".contains(*c));
    if let Some(end) = quote.and_then(|quote| rest.find([quote, '\n'])).filter(|_| label <= Label::Password) {
        return Some((gap, &rest[..end]));
    }
    let value = &rest[..run_length(rest, |c| {
        c.is_ascii_graphic() && !"\"'`,;".contains(c) && (label.is_chosen() || c != '&')
    })];
    let value = value.find("</").filter(|end| *end > 0).map_or(value, |end| &value[..end]);
    let name = run_length(value, |c| c.is_ascii_alphabetic() || "_-".contains(c));
    let is_setting = name > 0 && !gap.contains('=') && value[name..].trim_end_matches('=').starts_with('=');
    let trimmed = value.trim_end_matches(['.', ')', '?', ':', '}', ']']);
    // A lone sign is a value too, so that the next call gets past it.
    Some((gap, &value[..if is_setting { name } else { trimmed.len().max(1).min(value.len()) }]))
}

/// The three or more words of a passphrase that start `text`.
fn phrase(text: &str, label: Label, tie: Tie) -> Option<&str> {
    if !(label == Label::Phrase && tie != Tie::Near
        || label == Label::Password && matches!(tie, Tie::Set | Tie::Described))
    {
        return None;
    }
    let line = &text[..run_length(text, |c| c.is_ascii_alphanumeric() || " -".contains(c))];
    let all: Vec<_> = runs(line).collect();
    let plain = all.iter().take_while(|word| !classify(&word.to_lowercase()).has(Class::FUNCTION)).count();
    // A wallet's twelve words may have "about" or "again" among them.
    let words =
        if label == Label::Phrase && plain >= 3 && all.len() >= 12 { &all[..] } else { &all[..plain] };
    let last = words.last().filter(|_| words.len() >= 3)?;
    let phrase = &text[..offset_in(text, last) + last.len()];
    let is_prose = ["ed", "ing", "ly"].iter().any(|ending| words[0].ends_with(ending))
        || tie == Tie::Next && words.len() < 6;

    let joined = phrase.split(' ').next().filter(|joined| runs(joined).count() >= 3);
    joined.or((!is_prose && (label == Label::Phrase || words.len() >= 4)).then_some(phrase))
}

/// Has letters and digits, but not as "base64" and "oauth2" do.
fn is_mixed(value: &str) -> bool {
    let is_jargon = |run: &str| {
        classify(&run.trim_end_matches(char::is_numeric).to_lowercase()).has(Class::TECH | Class::CODE)
    };
    value.len() >= 6
        && has_digit_and_letter(value)
        && !runs(value).filter(|run| has_digit_and_letter(run)).any(is_jargon)
}

/// "Winter2024!", "p@ssw0rd": a word with the digits and signs that password rules ask for.
fn is_password_shaped(value: &str) -> bool {
    // "react@18" and "cargo#123" are no passwords.
    let has_sign = !value.contains(['.', '=', '(', ')'])
        && !value.contains("**")
        && (value.contains(['!', '$', '%', '^', '&', '*'])
            || value.contains(['#', '@']) && value.starts_with(char::is_uppercase));
    let is_numbered = value.starts_with(char::is_uppercase)
        && value.contains(char::is_lowercase)
        && value.len() - value.trim_end_matches(|c: char| c.is_ascii_digit()).len() >= 4;
    (8..=40).contains(&value.len())
        && value.is_ascii()
        && !value.contains(' ')
        && has_digit_and_letter(value)
        && (has_sign || is_numbered)
}

/// "letmein", but no word, slip or identifier.
fn is_coined(value: &str) -> bool {
    let word = value.to_ascii_lowercase();
    let has_sign = word.trim_end_matches('!').contains(['!', '#', '$', '@', '*', '&']);
    value.len() >= 6
        && (has_sign
            || word.bytes().all(|byte| byte.is_ascii_lowercase())
                && !classify(&word).has(Class::WORD | Class::TECH | Class::COMPANY)
                && !is_derived(&word)
                && !is_typo(&word))
}

/// A link, a file, an address, a variable or a member of an object: where a secret is kept, not the secret.
fn is_location(value: &str) -> bool {
    let has_ending = value
        .rsplit_once('.')
        .is_some_and(|(_, end)| end.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'_'));
    let is_variable = value.contains('_') && !value.contains(char::is_lowercase);
    value.contains("://")
        || value.starts_with("arn:")
        || (has_ending || is_variable || value.starts_with(['/', '~']) || value.matches('/').count() > 1)
            && !is_noise(value, 7)
}
