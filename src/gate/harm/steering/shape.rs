//! A sentence as a string of word classes, so that a rule speaks of structure and holds in several languages.

use std::sync::LazyLock;

use foldhash::HashMap;
use regex::Regex;

/// In words, or in characters of a script without spaces.
const LONGEST_PHRASE: usize = 6;

const NOT_ADVERBS: [&str; 4] = ["ply", "mbly", "maly", "thly"];

static CLASSES: LazyLock<HashMap<Vec<&str>, char>> = LazyLock::new(|| {
    let lines = include_str!("classes.txt").lines().filter(|line| !line.starts_with('#'));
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

/// One letter of `classes.txt` for each word or phrase that matters, and `|` for a colon, dash or bracket.
pub(super) fn shape(sentence: &str, name: &str) -> String {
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
