//! Which skill files a shell command reads, and which it changes. To search, list or count one is neither.
//!
//! An agent's run and a mined transcript both go by this rule, so that they agree on what a load is.

use crate::text::is_among;

pub(in crate::runtime) const SKILL_FILE: &str = "SKILL.md";
const READERS: &str = "cat bat batcat sed head tail nl less more awk type get-content gc";
const WRITERS: &str = "tee rm mv cp touch set-content";
const SHELLS: &str = "sh bash zsh dash fish pwsh powershell powershell.exe pwsh.exe cmd cmd.exe";
const FILTERS: &str = "grep rg egrep wc diff";

/// What may stand before a program's name, besides the setting of a variable.
const PREFIXES: &str = "if then else elif do { ! sudo env command exec time";

#[derive(Debug, Default, PartialEq, Eq)]
pub(in crate::runtime) struct Touched {
    pub read: Vec<String>,
    pub written: Vec<String>,
}

/// The skill files that `path` names, from `folder` if it is bare. `{a,b}` names two, and a wildcard none.
pub(in crate::runtime) fn skill_files(path: &str, folder: &str) -> Vec<String> {
    let Some(path) = path.strip_suffix(SKILL_FILE).map(|path| path.replace('\\', "/")) else {
        return Vec::new();
    };
    let own = match path.trim_start_matches("./") {
        "" => folder,
        own if own.ends_with('/') => own,
        _ => "",
    };
    let own = own.trim_end_matches('/');
    let (above, last) = own.split_at(own.rfind('/').map_or(0, |slash| slash + 1));
    let names = match last.strip_prefix('{').and_then(|list| list.strip_suffix('}')) {
        Some(list) => list.split(',').collect(),
        None => vec![last],
    };
    let is_name = |name: &&str| !name.is_empty() && !name.contains(['*', '?', '{', '$']);
    names.into_iter().filter(is_name).map(|name| format!("{above}{name}/{SKILL_FILE}")).collect()
}

/// `folder` is where the command runs, if that is known.
pub(in crate::runtime) fn touched(command: &str, folder: &str) -> Touched {
    let (mut touched, mut folder) = (Touched::default(), folder.to_owned());
    if !command.contains(SKILL_FILE) {
        return touched;
    }
    let steps = steps(command);
    let program_of = |step: &Step| {
        let first = step.words.first().and_then(|word| word.rsplit(['/', '\\']).next());
        first.unwrap_or_default().to_lowercase()
    };
    for (index, step) in steps.iter().enumerate() {
        let (program, words) = (program_of(step), &step.words);
        if program == "cd" {
            folder = words.get(1).cloned().unwrap_or_default();
        }
        if let Some(script) = words.last().filter(|_| words.len() > 2 && is_among(&program, SHELLS)) {
            let inner = self::touched(script, &folder);
            touched.read.extend(inner.read);
            touched.written.extend(inner.written);
        }
        let is_in_place = is_among(&program, "sed perl")
            && words.iter().any(|word| ["-i", "-pi", "--in-place"].iter().any(|flag| word.starts_with(flag)));
        let is_filtered =
            step.is_piped && steps.get(index + 1).is_some_and(|next| is_among(&program_of(next), FILTERS));
        let is_shown = !is_filtered && !words.iter().any(|word| word == ">") && !is_excerpt(&program, words);
        for pair in words.windows(2) {
            let files = skill_files(&pair[1], &folder);
            if pair[0] == ">" || is_in_place || is_among(&program, WRITERS) {
                touched.written.extend(files);
            } else if is_shown && is_among(&program, READERS) {
                touched.read.extend(files);
            }
        }
    }
    touched
}

/// Whether a reader leaves out the file's start. Who follows a skill reads it from the top.
fn is_excerpt(program: &str, words: &[String]) -> bool {
    match program {
        "tail" => !words.iter().any(|word| word.contains('+')),
        "sed" => words.iter().any(|word| {
            let first = word.strip_suffix('p').and_then(|range| range.split(',').next());
            first.is_some_and(|first| {
                first.starts_with('/') || first.parse::<u32>().is_ok_and(|line| line > 1)
            })
        }),
        _ => false,
    }
}

/// Whether `command` runs several programs, so that its status need not be that of the one that reads.
pub(super) fn is_compound(command: &str) -> bool {
    steps(command).len() > 1
}

/// Whether a command's `output` says that a skill's file is not there.
pub(in crate::runtime) fn misses_skill_file(output: &str) -> bool {
    let complaints = [": No such file", "' for reading: No such file", "' because it does not exist"];
    output.split(SKILL_FILE).skip(1).any(|rest| complaints.iter().any(|words| rest.starts_with(words)))
}

/// One program with its arguments, unquoted. A redirection of its output is the word `>`.
#[derive(Default)]
struct Step {
    words: Vec<String>,
    is_piped: bool,
}

fn steps(command: &str) -> Vec<Step> {
    let (mut steps, mut step, mut word, mut quote) = (Vec::new(), Step::default(), String::new(), None);
    let mut chars = command.chars().chain(['\n']).peekable();
    while let Some(c) = chars.next() {
        match c {
            _ if quote == Some(c) => quote = None,
            // Before anything else it is a separator of Windows.
            '\\' if quote != Some('\'') => {
                word.push(chars.next_if(|next| " \"'".contains(*next)).unwrap_or(c))
            }
            _ if quote.is_some() => word.push(c),
            '"' | '\'' => quote = Some(c),
            '>' if word == "2" => {
                word.push(c);
                word.extend(chars.next_if_eq(&'&'));
            }
            ' ' | '\t' | '\r' | '<' | '>' | '\n' | ';' | '&' | '|' | '(' | ')' => {
                let word = std::mem::take(&mut word);
                let is_prefix = step.words.is_empty() && (is_among(&word, PREFIXES) || is_assignment(&word));
                step.words.extend((!word.is_empty() && !is_prefix).then_some(word));
                step.words.extend((c == '>').then(|| c.to_string()));
                if "\n;&|()".contains(c) && !step.words.is_empty() {
                    step.is_piped = c == '|' && chars.next_if_eq(&'|').is_none();
                    steps.push(std::mem::take(&mut step));
                }
            }
            _ => word.push(c),
        }
    }
    steps
}

fn is_assignment(word: &str) -> bool {
    word.split_once('=').is_some_and(|(name, _)| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reading_a_file_is_told_from_searching_and_changing_it() {
        for (command, read, written) in [
            ("cat s/a/SKILL.md s/b/SKILL.md 2>&1", "s/a s/b", ""),
            ("bash -lc \"sed -n '1,200p' s/a/SKILL.md 2>/dev/null | head -50\"", "s/a", ""),
            ("cd 's/a/' && cat ./SKILL.md", "s/a", ""),
            (r"Get-Content C:\s\a\SKILL.md", "C:/s/a", ""),
            ("cat s/{a,b}/SKILL.md", "s/a s/b", ""),
            ("if test -f s/a/SKILL.md; then LC_ALL=C cat s/a/SKILL.md; fi", "s/a", ""),
            ("rg tide s/a/SKILL.md; wc -l s/a/SKILL.md; git diff s/a/SKILL.md", "", ""),
            ("cat s/a/SKILL.md | grep name", "", ""),
            ("sed -n '120,165p' s/a/SKILL.md; sed -n /Usage/p s/a/SKILL.md; tail s/a/SKILL.md", "", ""),
            ("tail -n +5 s/a/SKILL.md; sed -n '1,$p' s/b/SKILL.md", "s/a s/b", ""),
            ("cat s/*/SKILL.md; find . -name SKILL.md; echo 'cat s/a/SKILL.md'", "", ""),
            ("sed -i s/x/y/ s/a/SKILL.md", "", "s/a"),
            ("cat >>s/a/SKILL.md <<EOF\nmore\nEOF", "", "s/a"),
        ] {
            let files =
                |folders: &str| folders.split_whitespace().map(|one| format!("{one}/SKILL.md")).collect();
            assert_eq!(
                touched(command, ""),
                Touched { read: files(read), written: files(written) },
                "{command}"
            );
        }
    }
}
