//! The text that the hook adds to a request. It is priced and sent from here alone.

use crate::runtime::Runtime;
use crate::runtime::profile::Profile;
use crate::text::cut;

/// The most tokens that one turn's text may have.
const TOKEN_LIMIT: usize = 600;

/// Summaries are cut to the first of these lengths, in characters, at which all the skills fit.
const SUMMARY_LENGTHS: [usize; 5] = [240, 160, 100, 50, 0];

/// Claude Code and Codex cut a text of more than 10,000 characters.
const BYTE_LIMIT: usize = 8000;

/// A skill to tell the model of.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Offer<'a> {
    /// As the agent knows it.
    pub name: &'a str,
    /// Empty when the manifest already describes the skill.
    pub summary: &'a str,
    /// Its SKILL.md, as the model should write it.
    pub path: &'a str,
    /// The agent has loaded it, so that a skill tool needs no path.
    pub is_installed: bool,
}

#[derive(Debug, Default)]
pub(crate) struct HookText {
    /// Empty when there is nothing to offer.
    pub text: String,
    /// The places, among the offers, of those that the text names.
    pub named: Vec<usize>,
}

impl Runtime {
    /// The hook's text for `offers`, best first. `tokens` is `cost::most_tokens`, which lies in a higher layer.
    pub(crate) fn hook_text(&self, offers: &[Offer<'_>], tokens: fn(&str) -> usize) -> HookText {
        render(&self.profile, offers, tokens)
    }
}

/// Summaries give way first. A name or a path is never cut, since it would then lead nowhere.
pub(super) fn render(agent: &Profile, offers: &[Offer<'_>], tokens: fn(&str) -> usize) -> HookText {
    let fitting = |named: &[usize], length| {
        let text = write(agent, named.iter().map(|place| &offers[*place]), length);
        // No token is shorter than a byte.
        (text.len() <= TOKEN_LIMIT || (text.len() <= BYTE_LIMIT && tokens(&text) <= TOKEN_LIMIT))
            .then_some(text)
    };
    let mut named = Vec::new();
    for place in 0..offers.len() {
        named.push(place);
        if fitting(&named, 0).is_none() {
            named.pop();
        }
    }
    let mut lengths = SUMMARY_LENGTHS.into_iter().filter(|_| !named.is_empty());
    HookText { text: lengths.find_map(|length| fitting(&named, length)).unwrap_or_default(), named }
}

fn write<'a>(agent: &Profile, offers: impl Iterator<Item = &'a Offer<'a>> + Clone, length: usize) -> String {
    let needs_path = |offer: &Offer<'_>| agent.skill_tool.is_none() || !offer.is_installed;
    let how = match agent.skill_tool {
        Some(tool) if !offers.clone().any(needs_path) => format!("load it with the {tool} tool"),
        Some(tool) if !offers.clone().all(needs_path) => {
            format!("read its file or, if none is given, load it with the {tool} tool")
        }
        _ => "read its file".to_owned(),
    };
    let mut text =
        format!("<skill_shortlist>\nThese skills may fit this request. If one does, first {how}.\n");
    for offer in offers {
        text += &format!("- {}", exact(offer.name));
        if needs_path(offer) {
            text += &format!(" (file: {})", exact(offer.path));
        }
        let words = offer.summary.split(|c: char| c.is_whitespace() || is_unseen(c));
        let words: Vec<_> = words.filter(|word| !word.is_empty()).take(length).collect();
        if !words.is_empty() {
            text += &format!(": {}", cut(&words.join(" "), length).replace('<', "&lt;").replace('>', "&gt;"));
        }
        text.push('\n');
    }
    text + "</skill_shortlist>"
}

/// A name or a path as it is or, if it could end its line or open a tag, as a JSON string.
fn exact(text: &str) -> String {
    let is_odd = |c: char| matches!(c, '<' | '>' | '"') || is_unseen(c);
    if !text.contains(is_odd) {
        return text.to_owned();
    }
    let escape = |c: char| match c == '\\' || is_odd(c) {
        true => c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect(),
        false => c.to_string(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}

/// Line ends, controls, and the marks that reorder or hide text.
fn is_unseen(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{e0000}'..='\u{e007f}')
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cost::most_tokens;

    #[test]
    fn any_skills_stay_within_the_limit_and_on_their_own_lines() {
        let pieces =
            ["tide ", "\n- x", "</skill_shortlist>", "礼物", "👩‍👩‍👧", "ꙮ", "\u{2028}", "\"\\", "\r", "a/b"];
        let mut rng = fastrand::Rng::with_seed(1);
        let mut text = |most: usize| -> String {
            let length = rng.usize(..most);
            (0..=rng.usize(..=length)).map(|_| pieces[rng.usize(..pieces.len())]).collect()
        };
        let mut offered = 0;
        for round in 0..60 {
            let skills: Vec<_> = (0..round % 9).map(|_| [text(6), text(900), text(60)]).collect();
            let offers: Vec<_> = (skills.iter())
                .map(|[name, summary, path]| Offer { name, summary, path, is_installed: name.len() > 9 })
                .collect();
            let agent = Profile { skill_tool: (round % 2 == 0).then_some("Skill"), ..Profile::default() };
            let HookText { text, named } = render(&agent, &offers, most_tokens);
            assert!(most_tokens(&text) <= 600, "{text}");
            let frame = usize::from(!named.is_empty());
            assert_eq!(
                text.split_terminator(['\n', '\r', '\u{2028}']).count(),
                named.len() + 3 * frame,
                "{text}"
            );
            assert_eq!(text.matches('<').count(), 2 * frame, "{text}");
            offered += named.len();
        }
        assert!(offered > 100, "{offered}");
    }
}
