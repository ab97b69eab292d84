//! Which of a user's messages are requests, and which part of a long one.

use std::sync::LazyLock;

use regex::Regex;

use crate::catalog::name_in_label;
use crate::text::{self, WordKind, is_among, is_unspaced};

/// In bytes.
const LONGEST_REQUEST: usize = 2000;

/// A message with more lines has something pasted into it.
const MOST_LINES: usize = 12;

/// What an agent writes in a message in place of a picture or a long paste.
static ATTACHMENT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\[(Image #|Image: |Pasted text #|Pasted Content )[^\]\n]*\] ?")
        .expect("the pattern is valid")
});

/// A message of these alone agrees, refuses, thanks, picks an option or urges on. Normalised.
const REPLY_WORDS: &str = "\
    yes yeah yep yup y no nope nah n ok okay k kk sure fine good great nice cool perfect awesome excellent alright \
    right correct exactly wrong agreed approved confirm confirmed lgtm sgtm sounds looks works worked makes sense \
    thanks thank thx ty cheers much lot please pls plz go going on ahead continue proceed carry keep resume next \
    do does did done try again retry stop wait hold never mind nevermind oh ah hmm hm oops sorry well actually \
    option first second third last one both all either neither a b c d the it its that thats this those them \
    s is and then now so just to for of with me i you we let lets can could not don t dont very got really \
    use using instead skill meant mean said should have same thing above there way idea job absolutely course \
    quite helped helps helpful appreciated understood noted indeed definitely as suggested be would \
    ja nein danke bitte weiter genau gut mach si vale gracias por favor sigue adelante continua claro \
    oui non merci vas accord sim nao obrigado obrigada grazie va bene да нет ок спасибо давай хорошо продолжай \
    好 好的 是 是的 对 不 可以 行 继续 请继续 谢谢 嗯 はい いいえ ありがとう 続けて お願いします 네 응 아니요 계속 감사합니다";

/// Whether the message asks for nothing of its own: "yes, go on", "2", "no, use that skill", or no word at all.
pub(super) fn is_reply(message: &str) -> bool {
    let is_number = |word: &str| word.len() <= 2 && word.bytes().all(|byte| byte.is_ascii_digit());
    let is_short = message.len() < 100;
    is_short
        && text::normalize(message)
            .split_whitespace()
            .all(|word| is_number(word) || is_among(word, REPLY_WORDS))
}

/// Whether the message is short, and leans on what was said before: "yes, do that", "now the same for Friday".
pub(super) fn is_follow_up(message: &str) -> bool {
    let refers_back =
        |word: &str| is_among(word, "that it this those these them same too also again instead");
    is_reply(message) || (message.len() < 60 && text::normalize(message).split_whitespace().any(refers_back))
}

fn topics(message: &str) -> foldhash::HashSet<String> {
    let normalized = text::normalize(message);
    let words = text::words(&normalized).into_iter();
    let telling =
        words.filter(|word| WordKind::of(word) != WordKind::Function && !is_among(word, REPLY_WORDS));
    telling.map(|word| text::with_stem(word, str::to_owned)).collect()
}

/// Whether `request` has each word of a skill's `name`.
pub(super) fn names(request: &str, name: &str) -> bool {
    let wanted = topics(&name.replace(['-', '_'], " "));
    !wanted.is_empty() && wanted.is_subset(&topics(request))
}

/// Whether `request` has `/NAME` among its words, which leaves it to the model to load that skill.
pub(super) fn orders(request: &str, name: &str) -> bool {
    let orders = request.split_whitespace().filter_map(|word| word.strip_prefix('/'));
    orders
        .map(|order| order.trim_end_matches(['.', ',', '?', '!']))
        .any(|order| name_in_label(order) == name_in_label(name) && !order.contains('/'))
}

/// Whether `again` asks what `request` did: in nearly the same words, or in fewer of them.
pub(super) fn repeats(again: &str, request: &str) -> bool {
    let (new, old) = (topics(again), topics(request));
    let (shared, all) = (new.intersection(&old).count(), new.union(&old).count());
    match shared {
        0 => text::normalize(again) == text::normalize(request),
        _ if shared == new.len() => shared >= 2 || 2 * shared >= all,
        _ if shared == old.len() => 3 * shared >= 2 * all,
        // One word in place of another may well be a new request.
        _ => 4 * shared >= 3 * all,
    }
}

/// The message, or the user's own sentences around what they pasted. `None` if those are too long, or there are none.
pub(super) fn gist(message: &str) -> Option<String> {
    let words = ATTACHMENT.replace_all(message, "");
    // "What is wrong with this" asks nothing without its picture.
    if words.len() < message.len() && is_follow_up(words.trim()) {
        return Some(String::new());
    }
    let message = text::unix_line_ends(words.trim());
    // A command that the agent did not know reaches its model as it was typed.
    let first = message.split_whitespace().next().unwrap_or_default();
    if first.strip_prefix('/').is_some_and(|name| !name.contains(['/', '.'])) {
        return Some(String::new());
    }
    if message.len() <= LONGEST_REQUEST && message.lines().count() <= MOST_LINES {
        return Some(message.into_owned());
    }
    let lines: Vec<_> = message.lines().collect();
    let is_own = |line: &&&str| line.trim().is_empty() || is_prose(line);
    let opening = lines.iter().take_while(is_own).count();
    let closing = lines[opening..].iter().rev().take_while(is_own).count();
    let around = [&lines[..opening], &lines[lines.len() - closing..]].concat().join("\n");
    let paragraph = around.trim().split("\n\n").next().unwrap_or_default();
    let choices = [around.trim(), paragraph, paragraph.lines().next().unwrap_or_default()];
    let fits = |text: &&str| text.len() <= LONGEST_REQUEST && !is_reply(text);
    choices.into_iter().find(fits).map(str::to_owned)
}

/// Logs, code and keys are indented, or full of digits and signs, or have no spaces.
fn is_prose(line: &str) -> bool {
    let plain = line.chars().filter(|c| c.is_alphabetic() || " ,.'’?!，。".contains(*c)).count();
    let has_words = line.contains(' ') || line.contains(is_unspaced);
    has_words && !line.starts_with(char::is_whitespace) && 20 * plain >= 17 * line.chars().count()
}
