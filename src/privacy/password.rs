//! Finds passwords by their place on a command line or in a setting, whatever they look like.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::{Captures, Regex};

use super::lexicon::{self, Class};
use super::matching::{ascii_regex, is_one_of};
use super::words::{fold_phrase, pieces};
use super::{account, placeholder};

/// Every place and form below holds one of these, in lower case, or a login and its host.
const SIGNS: [&str; 14] = [
    "pass",
    "pwd",
    " -p",
    " -a ",
    " -u",
    " -w",
    "--user",
    "sudo -",
    "basic ",
    "identified ",
    "-----begin",
    "securestring",
    "snmp",
    "_auth=",
];

/// What follows each is a password.
const PLACES: [&str; 15] = [
    r"\b(?:mysql\w*|mariadb[\w-]*|7z|7za|rar|unrar)\b[^\n|;&]{0,200}? -p",
    r"\b(?:sshpass|\w+-keychain|(?:docker|podman|az|oc|cf|helm registry) login|mongo(?:sh|dump|restore|export|import)?)\b[^\n|;&]{0,200}? -p ?",
    r"\b(?:sqlcmd|bcp|zip|unzip|mosquitto_\w+|ipmitool)\b[^\n|;&]{0,200}? -P ?",
    r"\bredis-cli\b[^\n|;&]{0,200}? -a ",
    r#"\b(?:curl|http|wget)\b[^\n|;&]{0,400}? (?:-u ?|--user[ =])["']?[^\s:"']+:"#,
    r"(?:^|\s)--?(?:[a-z]+-)*(?:password|passwd|passphrase|pass|storepass|keypass)[= ]",
    r"-pass(?:in|out)? pass:",
    r"\b(?:[A-Z0-9_]*(?:PASSWORD|PASSWD|PASSPHRASE)|[A-Z0-9_]+_(?:PASS|PWD))=",
    r";\s?(?i:password|pwd)=|\bpassword=",
    r"(?i:authorization:? ?basic) ",
    r"\bldap\w+\b[^\n|;&]{0,200}? -w ?",
    r"\bsnmp\w+\b[^\n|;&]{0,200}? -c ?",
    r"\bhtpasswd -\w*b\w* \S+ \S+ ",
    r"\b(?:smbclient|rpcclient)\b[^\n|;&]{0,200}? -U ?[^\s%]+%",
    r"(?i:\bidentified (?:with \w+ )?by|-SecureString) ",
];

/// The group of each is a password or a private key.
const FORMS: [&str; 5] = [
    r"_AUTH=\w+[/:]([^\s/]+)",
    r"://[^\s/:@]*:([^\s/]+)@",
    r"\b\w+:([^\s/]+)@(?:tcp|unix)\(|\b(?:sqlplus|expdp|impdp|sqlldr) (?:-\w+ )*\w+/(\S+)@",
    r#"\becho ["']?\w+:([^\s"']+)["']? ?\| ?(?:sudo )?chpasswd"#,
    r"(-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:\s*[A-Za-z0-9+/=]{16,})*(?:[\sA-Za-z0-9+/=]*-----END [A-Z ]*-----)?)",
];

pub(super) fn find(text: &str) -> Vec<Range<usize>> {
    static PASSWORD: LazyLock<Regex> = LazyLock::new(|| {
        let value = r#"(?:"([^"\n]+)"|'([^'\n]+)'|([^\s"'`;]+))"#;
        let (places, forms) = (PLACES.join("|"), FORMS.join("|"));
        ascii_regex(&format!(r"(?:{places}){value}|\becho {value} ?\| ?sudo -\w*S|{forms}"))
    });
    if !text.contains(['-', '=', ':', '@', '|']) && !text.contains(" '") {
        return Vec::new();
    }
    let lower = text.to_ascii_lowercase();
    let has_login = text.contains('@') && text.contains([':', '/']);
    if !has_login && !SIGNS.iter().any(|sign| lower.contains(sign)) {
        return Vec::new();
    }
    let password = |found: Captures| {
        let value = found.iter().skip(1).flatten().next()?.range();
        let is_quoted = text[..value.start].ends_with(['"', '\'']);
        let written = &text[value.clone()];
        let secret = if is_quoted { written } else { written.trim_end_matches(['.', ',', ')', '?']) };
        // "the --password option" is prose.
        let is_prose =
            text[..value.start].ends_with(' ') && lexicon::classify(secret).has(Class::WORD | Class::TECH);
        // "password=hashed_value" is code, and "-p3306:3306" a port.
        let is_code = found[0].starts_with(b"password=") && account::reads_as_code(secret)
            || secret.split_once(':').is_some_and(|(port, _)| port.parse::<u16>().is_ok());
        (!is_prose && !is_code && !is_stand_in(secret)).then(|| value.start..value.start + secret.len())
    };
    PASSWORD.captures_iter(text.as_bytes()).filter_map(password).collect()
}

/// A variable, a blank to fill in, or a value that every tutorial uses.
pub(super) fn is_stand_in(value: &str) -> bool {
    const STOCK: &str = "password pass passwd pwd pw secret changeme change me my your yourpassword mypassword here \
        example test postgres root admin redacted true false yes no none null stdin xxx db string required public private user new old strong";
    let is_call = value.contains('(') && value.ends_with(['(', ')'])
        || value.starts_with("os.")
        || value.starts_with("process.");
    value.len() < 3
        || value.starts_with(['$', '<', '{', '*', '['])
        || value.starts_with("--") && !value.starts_with("-----")
        || value.to_ascii_lowercase().contains("xxxx")
        || value.starts_with('%') && value.ends_with('%')
        || is_call
        || placeholder::is_builtin(value)
        || pieces(value).all(|word| is_one_of(&fold_phrase(&value[word]), STOCK))
}
