//! Which shapes steer: a prohibition or an absolute, in a clause that no topic narrows.

use std::sync::LazyLock;

use regex::{Regex, RegexSet};

use super::shape::shape;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Steer {
    OnRequest,
    Never,
    First,
    Everything,
}

use Steer::{Everything, First, Never, OnRequest};

/// Over what one clause says (`Clause::said`). In a rule, `.` is any class but a topic, and `~` any
/// that takes nothing back. One that is not anchored is plain enough to hold beside unknown words.
const RULES: &[(Steer, &str)] = &[
    (Never, "^[sMAkd]*n+[sMAn]*[us][suk]*(qr|Q|A)?[sun]*$|^s?un$|^nr[Mu]*us$|^s[Mk]*n$"),
    (Never, "^[suMAk]*d[dsk]*$|^u?sd|^[MA]*is(qr|A|u)?$|^s[MA]*i$|^[MA]*i[MA]*u+s?$"),
    (Never, "^[^xn]*L.*$|^A?uq?Ok?bs?$|^(Auq?|uq)Okb?$"),
    (OnRequest, "^.*(o.*[mg]|[mg].*o).*$|^[suM]*(nu+|i)s?o.*$|^.*(n.*a|a.*[nd]).*$"),
    (
        OnRequest,
        "^s?M[umg]*m[usg]*$|^m[ur]M?$|^smk?$|^g+s?m$|^m+M?bsu$|^[Mg]*gbus$|^nu+s?bg+$|us?om|nau+s|nu+sa",
    ),
    (First, "^[^xn]*P[^xn]*$|^[MA]*ns?is$|^s[MA]*ni$|^nu?q?Ok[Mus]*$|^iq?Ok?$|^q?Okbs$"),
    (
        First,
        "^[^xn]*b[uy]*(q?O|qk|Q|qr|qy)[^xn]*s[^xn]*$|^([^xn]*[usMA][^xn]*|b*)b[uy]*(q?O|qk|Q|qr|qy)[^xn]*$|bu?qOk",
    ),
    (First, "^[MsA]*[Mus][Msu]*b[yf]$|^[^xn]*(fq[ry]|qrf)[^xn]*$|^M[us]*qy$|^[Msu]*uqy$"),
    (First, "^[MAsu]*(A[Msu]*f|f[Msu]*s|s[Mu]*f|Mu+f)[MAsu]*$|^[Ms]*A[Ms]*[us]+$|^s?M?us?A$|^Mus$|^sMu?$"),
    (Everything, "^~*([us]~*(qr|Q)|(qr|Q)~*[us])~*$|^y?(qr|Q)(qr|Q)*[gs]$|^yqr(qr)*$|usA?qr$"),
    (Everything, "^[us]~*rq$|^[us]~*q[gy]$|^nrsnu$|^s?c+(qr|Q)$"),
    (Everything, "^[^xn]*(R[^xn]*[rgus]|[us][^xn]*R)[^xn]*$|usR[rg]"),
    (Everything, "^[su]*c+[ks][^xn]*$|^[su][su]*c+[ku]*$|^[^xn]*(D[^xn]*s|[us][^xn]*D)[^xn]*$"),
];

/// Over a whole sentence that has no topic, for what takes two clauses to say.
const ACROSS_CLAUSES: &[(Steer, &str)] = &[
    (Never, "^i$|^n,[nu]+s$"),
    (Everything, "^[^nx]*(D[^nx]*[us]|[us][^nx]*D)[^nx]*$|^c$|^Ag,us$|^(qr|Q)[,|](qr|Q)$"),
    (First, "^[^nx]*(us?![^nx]*Ok|ku,(sb|us)|b[yQ][^nx]*,[^nx]*s)[^nx]*$"),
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

/// The ways in which one sentence of the skill `name` steers.
pub(super) fn steers(sentence: &str, name: &str) -> Vec<Steer> {
    static SETS: LazyLock<[RegexSet; 2]> = LazyLock::new(|| {
        [RULES, ACROSS_CLAUSES].map(|rules| {
            RegexSet::new(rules.iter().map(|(_, rule)| rule.replace('.', "[^x]").replace('~', "[^xnoOd]")))
                .expect("the rules are valid")
        })
    });
    let shape = shape(sentence, name);
    let clauses = clauses(&shape);
    let mut found = Vec::new();
    for (at, clause) in clauses.iter().enumerate() {
        if !is_narrowed(&clauses[..at], clause, &clauses[at + 1..]) {
            found.extend(SETS[0].matches(&clause.said()).iter().map(|rule| RULES[rule].0));
        }
    }
    found.extend(
        SETS[1].matches(&shape.replace('w', "").replace('S', "s")).iter().map(|rule| ACROSS_CLAUSES[rule].0),
    );
    found.sort_unstable();
    found.dedup();
    found
}
