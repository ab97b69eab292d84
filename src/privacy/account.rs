//! Finds the name of somebody's account: in a mention, a home folder, a login, a remote or a branch.

use std::net::Ipv4Addr;
use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::{Captures, Regex};

use super::lexicon::{self, Class};
use super::matching::{ascii_regex, is_one_of, is_spaced_letter, run_length};
use super::placeholder::{self, is_reserved_host};
use super::words::{code_spans, fold_phrase, humps, pieces};

pub(super) fn is_nobody(account: &str) -> bool {
    const STOCK: &str = "user users username me you yourname your-name name someone example foo shared public default \
        guest admin administrator runner ubuntu node app dev linuxbrew vagrant ec2-user vscode jovyan";
    account.is_empty() || is_one_of(account, STOCK) || placeholder::is_builtin(account)
}

/// The classes of an account's words: "MainActor" and "main_actor" have two.
fn parts(account: &str) -> Vec<(String, Class)> {
    let words =
        pieces(account).flat_map(|piece| humps(account, piece)).map(|word| fold_phrase(&account[word]));
    let words = words.filter(|word| !word.starts_with(char::is_numeric));
    words.map(|word| (lexicon::classify(&word), word)).map(|(class, word)| (word, class)).collect()
}

fn is_name(class: Class) -> bool {
    class.has(Class::SURE_GIVEN | Class::SURNAME | Class::RARE_NAME) && !class.has(Class::WORD | Class::TECH)
}

/// "priya", "lindqvist-erik", "mkowalski", "johnsmith".
pub(super) fn reads_as_person(account: &str) -> bool {
    let is_joined = |word: &str| {
        (1..word.len().min(12)).filter_map(|at| word.split_at_checked(at)).any(|(head, tail)| {
            let (given, family) = (lexicon::classify(head), lexicon::classify(tail));
            let is_given = head.len() > 2 && given.has(Class::SURE_GIVEN);
            head.len() == 1 && tail.len() > 3 && is_name(family)
                || is_given
                    && (tail.len() == 1 && is_name(given) || tail.len() > 2 && family.has(Class::SURNAME))
        })
    };
    parts(account).iter().any(|(word, class)| {
        word.len() > 2 && is_name(*class)
            || !class.has(Class::WORD | Class::TECH | Class::COMPANY) && is_joined(word)
    })
}

/// Made of English and jargon alone, as the names of decorators, teams and projects are.
pub(super) fn reads_as_code(account: &str) -> bool {
    parts(account).iter().all(|(word, class)| {
        let is_known = class.has(Class::WORD | Class::TECH) || lexicon::is_derived(word) && !is_name(*class);
        word.len() <= 2 || is_known && !class.has(Class::POPULAR)
    })
}

fn word_before(text: &str, at: usize) -> &str {
    text[..at].trim_end_matches([' ', ':']).rsplit(|c: char| !c.is_alphabetic()).next().unwrap_or("")
}

pub(super) fn mentions(text: &str) -> Vec<Range<usize>> {
    const NOT_ACCOUNTS: &str = "here channel everyone all me you team mention mentions user username handle name someone \
        example latest next main ts-ignore file files workspace codebase web docs bot agent claude codex copilot \
        dependabot home work noon";
    const TO_PEOPLE: &str =
        "ping cc ask tell dm message follow unfollow thank thanks tweet by assign invite block mute";
    const SYNTAX: &str = "decorator decorators annotation annotations directive directives macro attribute wrapper \
        rule rules tag tags property variable modifier";
    if !text.contains('@') {
        return Vec::new();
    }
    let code = super::Spans::new(code_spans(text));
    let handle_at = |at: usize| {
        let rest = &text[at + 1..];
        let name = rest[..run_length(rest, |c| is_spaced_letter(c) || "_-.".contains(c))]
            .trim_end_matches(['.', '-']);
        let (range, after) = (at..at + 1 + name.len(), &rest[name.len()..]);
        let stands_alone = !text[..at].ends_with(|c: char| is_spaced_letter(c) || "_-.+@".contains(c));
        let is_account =
            name.len() >= 2 && !name.starts_with(|c: char| c.is_numeric() || c == '.' || c == '-');
        // "@types/node" is a package, "@retry(3)" a decorator, "@notes.md" a file, "@fc834ee" a commit.
        let is_syntax = after.starts_with(['/', '(', '=', '{', '['])
            || name.rsplit_once('.').is_some_and(|(_, end)| {
                end.len() <= 2 || is_one_of(end, "txt json yaml yml toml tsx jsx css html csv pdf fixture")
            })
            || name.len() >= 7 && name.chars().all(|c| c.is_ascii_hexdigit());
        if !stands_alone
            || !is_account
            || is_syntax
            || is_one_of(name, NOT_ACCOUNTS)
            || is_reserved_host(name)
        {
            return None;
        }
        let next = after.trim_start_matches([' ', '`']);
        let is_named_syntax = is_one_of(&next[..run_length(next, char::is_alphabetic)], SYNTAX);
        // Few accounts are written "MainActor", and none "pytest.mark.slow".
        let is_typed = name.starts_with(char::is_uppercase) && humps(name, 0..name.len()).len() > 1
            || name.contains('.');
        let is_code = reads_as_code(name)
            || (is_typed || is_named_syntax || code.cover(&range)) && !reads_as_person(name);
        (!is_code || is_one_of(word_before(text, at), TO_PEOPLE)).then_some(range)
    };
    text.match_indices('@').filter_map(|(at, _)| handle_at(at)).collect()
}

/// The home folder itself, up to the end of the account's name.
pub(super) fn home_folders(text: &str) -> Vec<Range<usize>> {
    const MOUNTS: [&str; 11] =
        ["/mnt/c", "/mnt/d", "/c", "/var", "/Data", "/usr", "/export", "/nfs", "/mnt", "/data", "/run"];
    // Claude Code names a project's folder by its path, with "-" for each sign.
    static HOME: LazyLock<Regex> = LazyLock::new(|| {
        ascii_regex(concat!(
            r"(?:\b[A-Za-z]:[\\/]+(?i:users)|[\\/]Users|[\\/]home)[\\/]+|%2[Ff](?:Users|home)%2[Ff]",
            r"|(?:\b[A-Za-z]-|-mnt-[a-z])?-Users-|-home-",
        ))
    });
    if !["sers", "SERS", "home"].iter().any(|sign| text.contains(sign))
        || !text.contains(['/', '\\', '-', '%'])
    {
        return Vec::new();
    }
    let folder = |root: regex::bytes::Match| {
        let (before, rest) = (&text[..root.start()], &text[root.end()..]);
        let is_encoded = root.as_bytes().ends_with(b"-");
        let is_route = if is_encoded {
            before.ends_with(|c: char| c.is_alphanumeric() || c == '-')
        } else {
            let share = &before[before.floor_char_boundary(before.len().saturating_sub(64))..];
            let share = share.rsplit(' ').next().unwrap_or("");
            before.ends_with(|c: char| c.is_ascii_alphanumeric())
                && !MOUNTS.iter().any(|mount| before.ends_with(mount))
                && !["wsl.localhost", "wsl$", "\\\\"].iter().any(|host| share.contains(host))
        };
        if is_route {
            return None;
        }
        let account = if is_encoded { encoded_account(rest) } else { account_in_path(rest) };
        // "/home/settings" is a page.
        let class = lexicon::classify(account);
        let is_page = root.as_bytes() == b"/home/"
            && class.has(Class::WORD)
            && !class.has(Class::GIVEN | Class::SURNAME)
            && !rest[account.len()..].starts_with('/');
        (!is_page && !is_nobody(account)).then(|| root.start()..root.end() + account.len())
    };
    HOME.find_iter(text.as_bytes()).filter_map(folder).collect()
}

fn account_in_path(rest: &str) -> &str {
    let is_letter = |c: char| c.is_alphanumeric() || "._-".contains(c);
    let mut length = run_length(rest, is_letter);
    if let Some(more) = rest[length..].strip_prefix(' ').or(rest[length..].strip_prefix("\\ ")) {
        // An account may have a space, but in "cp /home/ada src/x" a second path follows.
        let (second, after) = more.split_at(run_length(more, is_letter));
        let is_name = second.starts_with(char::is_alphabetic)
            && (!reads_as_code(second) || second.starts_with(char::is_uppercase));
        if length > 0
            && !is_nobody(&rest[..length])
            && (after.starts_with('\\') || after.starts_with('/') && is_name)
        {
            length = rest.len() - after.len();
        }
    }
    rest[..length].trim_end_matches('.')
}

/// Nothing marks where the account ends, so a second word belongs to it only if it is a name.
fn encoded_account(rest: &str) -> &str {
    let words: Vec<_> =
        rest[..run_length(rest, |c| c.is_alphanumeric() || c == '-')].splitn(4, '-').collect();
    let is_surname = |first: &str, second: &str| {
        let (given, family) =
            (lexicon::classify(&fold_phrase(first)), lexicon::classify(&fold_phrase(second)));
        is_name(family) || given.has(Class::GIVEN) && family.has(Class::SURNAME) && !family.has(Class::CODE)
    };
    let count = match words[..] {
        [_, number, "example", ..] if number.parse::<u32>().is_ok() => 3,
        [first, second, ..] if second == "example" || is_surname(first, second) => 2,
        _ => 1,
    };
    &rest[..words[..count].join("-").len()]
}

/// Where the account's name starts in a home folder or a mention.
pub(super) fn start_in(text: &str) -> usize {
    const ROOTS: [&str; 7] = ["-Users-", "-home-", "%2F", "%2f", "/", "\\", "@"];
    // A space in the name may be escaped.
    let text = text.split_once(' ').map_or(text, |(start, _)| start.trim_end_matches('\\'));
    ROOTS.iter().filter_map(|root| Some(text.rfind(root)? + root.len())).max().unwrap_or(0)
}

/// An account on a machine that has no domain: `deploy@52.14.8.7`, or a pasted prompt.
pub(super) fn logins(text: &str) -> Vec<Range<usize>> {
    static LOGIN: LazyLock<Regex> = LazyLock::new(|| {
        ascii_regex(
            r"\b([A-Za-z][\w.-]*)@(?:(\d+\.\d+\.\d+\.\d+)\b|([A-Za-z][\w-]*)(?::[~/]| [~\w.-]+ ?[%$\]]| MINGW))",
        )
    });
    if !text.contains('@') {
        return Vec::new();
    }
    let login = |login: Captures| {
        let (account, host) = (login.get(1)?, login.get(2).or(login.get(3))?);
        let (name, machine) = (&text[account.range()], &text[host.range()]);
        let is_somebody = match machine.parse::<Ipv4Addr>() {
            Ok(address) => {
                let [network, ..] = address.octets();
                // Private addresses are links, and "pkg@1.2.3.4" is a version.
                network > 9 && !(address.is_private() || address.is_loopback() || address.is_documentation())
            }
            Err(_) => login.get(3).is_some() && !is_nobody(name) && !reads_as_code(name),
        };
        is_somebody.then(|| account.start()..host.end())
    };
    LOGIN.captures_iter(text.as_bytes()).filter_map(login).collect()
}

/// The owner in a git remote. One reached over SSH is usually the writer's own.
pub(super) fn owners(text: &str) -> Vec<Range<usize>> {
    static REMOTE: LazyLock<Regex> = LazyLock::new(|| {
        ascii_regex(concat!(
            r"(?:(git@[\w.-]+(?::\d+/|[:/]))|(?:://|@)(?:www\.)?(?:github\.com|gitlab\.com|bitbucket\.org|codeberg\.org)/)",
            r"~?([A-Za-z0-9][\w.-]*)/",
        ))
    });
    if !["git", "bitbucket.", "codeberg."].iter().any(|sign| text.contains(sign)) || !text.contains('/') {
        return Vec::new();
    }
    let owner = |remote: Captures| {
        let owner = remote.get(2)?.range();
        let name = &text[owner.clone()];
        let is_somebody = reads_as_person(name) || remote.get(1).is_some() && !reads_as_code(name);
        (is_somebody && !is_nobody(name) && !placeholder::is_stock_name(name)).then_some(owner)
    };
    REMOTE.captures_iter(text.as_bytes()).filter_map(owner).collect()
}

/// The "mkowalski" of the branch mkowalski/fix-login, or of ~mkowalski/code.
pub(super) fn branch_owners(text: &str) -> Vec<Range<usize>> {
    const COMMANDS: &str = "branch branches checkout switch merge rebase push pull onto origin upstream b c";
    const TOPICS: &str = "fix feat feature wip bugfix hotfix chore refactor add update remove bump";
    const PREFIXES: &str = "origin upstream refs heads remotes user users dev feature feat fix bugfix hotfix";
    if !text.contains('/') {
        return Vec::new();
    }
    let is_about_git =
        pieces(text).any(|word| is_one_of(&text[word], "git pr branch checkout merge rebase push"));
    let owner_in = |token: &str| {
        let start = crate::text::offset_in(text, token);
        let mut steps = token.split('/').skip_while(|step| is_one_of(step, PREFIXES));
        let (name, topic) = (steps.next()?, steps.next()?);
        if text[..start].ends_with('~')
            && token.starts_with(name)
            && reads_as_person(name)
            && !is_nobody(name)
        {
            return Some(start..start + name.len());
        }
        // A file has an extension, and a host or a package's scope has its own signs.
        let is_path = topic.trim_end_matches('.').contains('.')
            || steps.next().is_some() && !token.starts_with("origin/");
        let is_host = name.rsplit_once('.').is_some_and(|(_, end)| end.len() <= 3);
        if is_path || is_host || topic.is_empty() || is_nobody(name) || text[..start].ends_with(['@', '~']) {
            return None;
        }
        let is_introduced = is_one_of(word_before(text, start), COMMANDS) || token.starts_with("origin/");
        let is_topic = topic.split_once(['-', '_']).is_some_and(|(word, _)| is_one_of(word, TOPICS));
        let is_somebody = (is_about_git || is_topic || is_introduced) && reads_as_person(name)
            || is_introduced && topic.contains(['-', '_']) && !reads_as_code(name);
        let at = crate::text::offset_in(text, name);
        is_somebody.then(|| at..at + name.len())
    };
    let tokens = text.split(|c: char| !c.is_alphanumeric() && !"/._-".contains(c));
    tokens.filter(|token| token.contains('/')).filter_map(owner_in).collect()
}
