//! Guesses what was meant by a mistyped word or a pasted line.

/// How many slips make `key`, in lower case, of `known`; `None` when it is another word.
///
/// Short keys are too like other words (`index`, `content`) to allow two slips.
pub(crate) fn slips(key: &str, known: &str) -> Option<usize> {
    (key.len() < 40).then(|| strsim::osa_distance(key, known)).filter(|slips| *slips <= known.len() / 5)
}

/// The candidate that `word` is most likely a slip for.
pub(crate) fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    if word.len() > 200 {
        return None;
    }
    let word = word.to_lowercase();
    candidates
        .into_iter()
        .map(|candidate| (strsim::jaro_winkler(&word, &candidate.to_lowercase()), candidate))
        .filter(|(similarity, _)| *similarity >= 0.8)
        .max_by(|a, b| a.0.total_cmp(&b.0).then(b.1.cmp(a.1)))
        .map(|(_, candidate)| candidate)
}

/// "Did you mean `x`? ", or nothing: the opening of a remedy.
pub(crate) fn did_you_mean<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    nearest(word, candidates).map(|found| format!("Did you mean `{found}`? ")).unwrap_or_default()
}

/// The remedy for a line that a parser rejected, when it shows the marks of copy and paste.
pub(crate) fn pasting_remedy(line: &str) -> Option<&'static str> {
    let outside_quotes: String = line.split('"').step_by(2).collect();
    if line.trim_start().starts_with("```") {
        Some("Remove the Markdown code fence around the content.")
    } else if outside_quotes.contains(['“', '”']) {
        Some("Use straight double quotes (\"), not curly ones.")
    } else if outside_quotes.contains('\u{a0}') {
        Some("Replace the no-break space on this line with a plain one.")
    } else {
        None
    }
}
