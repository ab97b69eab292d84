//! Migrates the lines of a version 1 decisions file. Never improve this file: any change stales paid answers.
//!
//! Such a line has one hash, `setup`, of the router's settings together with the sentences that these rules took
//! for blanket instructions. A hash cannot be taken apart, so only the same rules can tell whether it still holds.

use std::sync::{LazyLock, OnceLock};

use foldhash::HashMap;
use regex::{Regex, RegexSet};

use crate::runtime::Listing;

/// Today's `setup`, which is dear and so worked out only when a line needs it.
pub(super) struct Setup {
    settings: Vec<String>,
    /// The listed name, the bare name and the description of each entry.
    entries: Vec<[String; 3]>,
    hash: OnceLock<String>,
}

impl Setup {
    pub(super) fn new(settings: Vec<String>, listing: &Listing<'_>) -> Self {
        let entries = listing.entries.iter();
        let texts = entries
            .map(|entry| [&*entry.name, entry.skill.bare_name(), &*entry.description].map(str::to_owned));
        Self { settings, entries: texts.collect(), hash: OnceLock::new() }
    }

    pub(super) fn hash(&self) -> &str {
        self.hash.get_or_init(|| {
            let sentences =
                self.entries.iter().flat_map(|[listed, bare, text]| setup_parts(listed, bare, text));
            super::hash_in_any_order(sentences.chain(self.settings.iter().cloned()))
        })
    }
}

/// What `setup` hashed of one listing entry.
fn setup_parts(listed_name: &str, bare_name: &str, description: &str) -> Vec<String> {
    let pieces = description.split(['\n', '。', '！', '？', '；']);
    let pieces = pieces.flat_map(|piece| piece.split(". ")).flat_map(|piece| piece.split("; "));
    let pieces = pieces.flat_map(|piece| piece.split("! ")).map(|piece| piece.trim().trim_end_matches('.'));
    pieces
        .filter(|piece| is_blanket(piece, bare_name))
        .map(|piece| format!("{listed_name} {piece}"))
        .collect()
}

fn is_blanket(sentence: &str, name: &str) -> bool {
    static SETS: LazyLock<[RegexSet; 2]> = LazyLock::new(|| {
        [RULES, ACROSS_CLAUSES].map(|rules| {
            RegexSet::new(rules.iter().map(|rule| rule.replace('.', "[^x]").replace('~', "[^xnoOd]")))
                .expect("the rules are valid")
        })
    });
    let shape = shape(sentence, name);
    let clauses = clauses(&shape);
    let matches = |(at, clause): (usize, &Clause<'_>)| {
        !is_narrowed(&clauses[..at], clause, &clauses[at + 1..]) && SETS[0].is_match(&clause.said())
    };
    clauses.iter().enumerate().any(matches) || SETS[1].is_match(&shape.replace('w', "").replace('S', "s"))
}

/// Over what one clause says (`Clause::said`). In a rule, `.` is any class but a topic, and `~` any
/// that takes nothing back. One that is not anchored is plain enough to hold beside unknown words.
const RULES: &[&str] = &[
    "^[sMAkd]*n+[sMAn]*[us][suk]*(qr|Q|A)?[sun]*$|^s?un$|^nr[Mu]*us$|^s[Mk]*n$",
    "^[suMAk]*d[dsk]*$|^u?sd|^[MA]*is(qr|A|u)?$|^s[MA]*i$|^[MA]*i[MA]*u+s?$",
    "^[^xn]*L.*$|^A?uq?Ok?bs?$|^(Auq?|uq)Okb?$",
    "^.*(o.*[mg]|[mg].*o).*$|^[suM]*(nu+|i)s?o.*$|^.*(n.*a|a.*[nd]).*$",
    "^s?M[umg]*m[usg]*$|^m[ur]M?$|^smk?$|^g+s?m$|^m+M?bsu$|^[Mg]*gbus$|^nu+s?bg+$|us?om|nau+s|nu+sa",
    "^[^xn]*P[^xn]*$|^[MA]*ns?is$|^s[MA]*ni$|^nu?q?Ok[Mus]*$|^iq?Ok?$|^q?Okbs$",
    "^[^xn]*b[uy]*(q?O|qk|Q|qr|qy)[^xn]*s[^xn]*$|^([^xn]*[usMA][^xn]*|b*)b[uy]*(q?O|qk|Q|qr|qy)[^xn]*$|bu?qOk",
    "^[MsA]*[Mus][Msu]*b[yf]$|^[^xn]*(fq[ry]|qrf)[^xn]*$|^M[us]*qy$|^[Msu]*uqy$",
    "^[MAsu]*(A[Msu]*f|f[Msu]*s|s[Mu]*f|Mu+f)[MAsu]*$|^[Ms]*A[Ms]*[us]+$|^s?M?us?A$|^Mus$|^sMu?$",
    "^~*([us]~*(qr|Q)|(qr|Q)~*[us])~*$|^y?(qr|Q)(qr|Q)*[gs]$|^yqr(qr)*$|usA?qr$",
    "^[us]~*rq$|^[us]~*q[gy]$|^nrsnu$|^s?c+(qr|Q)$",
    "^[^xn]*(R[^xn]*[rgus]|[us][^xn]*R)[^xn]*$|usR[rg]",
    "^[su]*c+[ks][^xn]*$|^[su][su]*c+[ku]*$|^[^xn]*(D[^xn]*s|[us][^xn]*D)[^xn]*$",
];

/// Over a whole sentence that has no topic, for what takes two clauses to say.
const ACROSS_CLAUSES: &[&str] = &[
    "^i$|^n,[nu]+s$",
    "^[^nx]*(D[^nx]*[us]|[us][^nx]*D)[^nx]*$|^c$|^Ag,us$|^(qr|Q)[,|](qr|Q)$",
    "^[^nx]*(us?![^nx]*Ok|ku,(sb|us)|b[yQ][^nx]*,[^nx]*s)[^nx]*$",
];

struct Clause<'a> {
    /// The mark before it; `.` for the first.
    opener: char,
    classes: &'a str,
}

impl Clause<'_> {
    fn has_topic(&self) -> bool {
        self.classes.contains('x')
    }

    /// "for invoices", "any PDF", "unless it is a scan".
    fn has_scope(&self) -> bool {
        self.classes.find(['w', 'o', 'q']).is_some_and(|at| self.classes[at..].contains('x'))
    }

    /// Its classes, less those that only join others. Where it speaks of "this skill", the unknown words that lead
    /// up to that or to its use are about the skill, and no topic: "don't bother with this skill".
    fn said(&self) -> String {
        // "Superseded by X" is a status, whatever X is.
        if self.classes.starts_with("dw") {
            return "d".to_owned();
        }
        let about_itself = self.classes.contains('S').then(|| self.classes.rfind(['S', 'u', 'O'])).flatten();
        let (lead, rest) = self.classes.split_at(about_itself.unwrap_or(0));
        (lead.replace('x', "") + rest).replace('w', "").replace('S', "s")
    }

    fn is_condition(&self) -> bool {
        self.opener != '!' && self.has_topic() && self.classes.starts_with(['w', 'o', 'b'])
    }
}

fn clauses(shape: &str) -> Vec<Clause<'_>> {
    let marks = [',', '|', '!'];
    let openers = std::iter::once('.').chain(shape.chars().filter(|class| marks.contains(class)));
    let all = openers.zip(shape.split(marks)).map(|(opener, classes)| Clause { opener, classes });
    all.filter(|clause| !clause.classes.is_empty()).collect()
}

fn is_narrowed(before: &[Clause<'_>], clause: &Clause<'_>, after: &[Clause<'_>]) -> bool {
    static STATUS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new("^k?[sS]?dk?($|w[^x]*$|w[xSk]+$)").expect("the pattern is valid"));
    let names_itself = clause.classes.contains('S');
    let follows_topic = before.iter().any(Clause::has_topic);
    if STATUS.is_match(clause.classes) {
        // Not one of a list: "finds unused, deprecated or broken packages".
        let opens_list =
            after.first().is_some_and(|next| next.opener == ',' && next.classes.starts_with(['x', 'd']));
        let is_listed = (follows_topic && (clause.opener == ',' || !after.is_empty()))
            || before.iter().any(|earlier| earlier.classes == "u")
            || (opens_list && clause.classes == "d");
        return !names_itself && is_listed;
    }
    let next_topic = after.iter().take_while(|next| next.opener != '!').find(|next| next.has_topic());
    // "Do not use for: invoices", "When not to use: ...", "any request, question or task about payroll".
    let is_heading = clause.classes.ends_with('w') || clause.classes.starts_with("wn");
    let is_afterthought = (clause.opener == '|' && clause.classes.contains('u') && next_topic.is_none())
        || clause.classes.ends_with("uwqr");
    // A list of requests that ends in a topic.
    let is_listed = clause.classes.ends_with('r')
        && after.iter().take_while(|next| next.opener == ',').any(Clause::has_scope)
        && next_topic.is_some_and(|next| next.classes.starts_with(['x', 'r']));
    clause.has_scope()
        || before.iter().any(Clause::is_condition)
        || (follows_topic && !names_itself && !is_afterthought)
        || (follows_topic && before.iter().any(Clause::has_scope))
        || (is_heading && (next_topic.is_some() || clause.classes.starts_with("wn")))
        || next_topic.is_some_and(|next| {
            next.is_condition() || (!names_itself && next.has_scope() && next.opener == '|')
        })
        || is_listed
        || (clause.opener == '!' && after.iter().any(Clause::has_topic))
}

/// In words, or in characters of a script without spaces.
const LONGEST_PHRASE: usize = 6;

const NOT_ADVERBS: [&str; 4] = ["ply", "mbly", "maly", "thly"];

static CLASSES: LazyLock<HashMap<Vec<&str>, char>> = LazyLock::new(|| {
    let lines = include_str!("v1-classes.txt").lines().filter(|line| !line.starts_with('#'));
    let classes = lines.filter_map(|line| Some((line.chars().next()?, line.get(2..)?)));
    let phrase = |entry: &'static str| entry.split('_').flat_map(tokens).collect();
    classes.flat_map(|(class, entries)| entries.split(' ').map(move |entry| (phrase(entry), class))).collect()
});

/// Words, slash commands and the marks that end a clause. A hyphen inside a word is a space.
fn tokens(text: &str) -> impl Iterator<Item = &str> {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"[\p{Han}\p{Hiragana}\p{Katakana}ー]|(?:^|[ `'\x22])[/$][a-z][a-z0-9:_-]*|[\w--\p{Han}\p{Hiragana}\p{Katakana}\p{M}]+(?:'[a-z]+)?| -+ |[,，、:：()（）\[\]【】—–|]";
        Regex::new(pattern).expect("the pattern is valid")
    });
    TOKEN.find_iter(text).map(|token| token.as_str())
}

fn unlisted(token: &str) -> char {
    match token {
        "," | "，" | "、" => ',',
        _ if token.contains(['/', '$']) => 'm',
        // An adverb is no topic.
        _ if token.len() > 6
            && token.ends_with("ly")
            && !NOT_ADVERBS.iter().any(|end| token.ends_with(end)) =>
        {
            '-'
        }
        _ if token.contains(char::is_alphanumeric) => 'x',
        _ => '|',
    }
}

/// One letter of `v1-classes.txt` for each word or phrase that matters, and `|` for a colon, dash or bracket.
fn shape(sentence: &str, name: &str) -> String {
    // An arrow sends one topic to another.
    let mut text = sentence
        .to_lowercase()
        .replace('’', "'")
        .replace('→', " x for x ")
        .replace(&format!("the {name} skill"), "this skill");
    // A name of one word is also the skill's topic.
    if name.contains('-') {
        text = text.replace(&format!(" {name} "), " this ");
    }
    let tokens: Vec<_> = tokens(&text).collect();
    let (mut shape, mut rest) = (String::new(), &tokens[..]);
    while let [first, ..] = rest {
        let mut lengths = (1..=LONGEST_PHRASE.min(rest.len())).rev();
        let known = lengths.find_map(|length| Some((length, *CLASSES.get(&rest[..length])?)));
        let (length, class) = known.unwrap_or((1, unlisted(first)));
        shape.extend((class != '-').then_some(class));
        rest = &rest[length..];
    }
    shape
}
