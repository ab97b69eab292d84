//! Which skill files a shell command reads, and which it changes. To search, list or count one is neither.

use crate::text::is_among;

const SKILL_FILE: &str = "SKILL.md";
const READERS: &str = "cat bat batcat sed head tail nl less more awk type get-content gc";
const WRITERS: &str = "tee rm mv cp touch set-content";
const SHELLS: &str = "sh bash zsh dash fish pwsh powershell powershell.exe pwsh.exe cmd cmd.exe";
const FILTERS: &str = "grep rg egrep wc diff";

#[derive(Debug, Default, PartialEq, Eq)]
pub(in crate::runtime) struct Touched {
    pub read: Vec<String>,
    pub written: Vec<String>,
}

/// The path of one skill's file, from `folder` if it is relative. A pattern for many is none.
pub(in crate::runtime) fn skill_file(path: &str, folder: &str) -> Option<String> {
    let path = path.strip_suffix(SKILL_FILE)?.replace('\\', "/");
    let own = path.trim_start_matches("./");
    let own = if own.is_empty() { folder.trim_end_matches('/') } else { own.strip_suffix('/')? };
    let name = own.rsplit('/').next()?;
    (!name.is_empty() && !name.contains(['*', '?', '{', '$'])).then(|| format!("{own}/{SKILL_FILE}"))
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
        let is_shown = !is_filtered && !words.iter().any(|word| word == ">");
        for pair in words.windows(2) {
            let Some(file) = skill_file(&pair[1], &folder) else { continue };
            if pair[0] == ">" || is_in_place || is_among(&program, WRITERS) {
                touched.written.push(file);
            } else if is_shown && is_among(&program, READERS) {
                touched.read.push(file);
            }
        }
    }
    touched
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
                step.words.extend((!word.is_empty()).then(|| std::mem::take(&mut word)));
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
            ("rg tide s/a/SKILL.md; wc -l s/a/SKILL.md; git diff s/a/SKILL.md", "", ""),
            ("cat s/a/SKILL.md | grep name", "", ""),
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
