use super::*;
use crate::file::Encoding;

/// What stands before the old value, the value, and what follows on its last line.
const STYLES: [(&str, &str, &str); 16] = [
    ("description: ", "Old words here.", ""),
    ("description:   ", "Old words here.", "  # a remark"),
    ("description: ", "Old words\n  that wrap.", ""),
    ("description:", "\n  Old words\n  below the key.", ""),
    ("description: ", "\"Old: #1 \\\"words\\\"\"", " # a remark"),
    ("description: ", "\"Old words\n  license: that wrap\"", ""),
    ("description: ", "'It''s old'", "  "),
    ("\"description\": ", "Old words here.", ""),
    ("description: ", ">\n  Old words\n\n  # and a heading", ""),
    ("description: ", ">-\n    Old words\n    folded.", ""),
    ("description: ", "|\n  Old words\n  license: literal", ""),
    ("description: ", "|2+\n  Old words", ""),
    ("description: ", "Use when: it is not YAML", ""),
    ("description: ", "[TODO: write this]", ""),
    ("description:", "", ""),
    ("", "", ""),
];
const BEFORE: [&str; 3] = ["", "name: tides\n", "# a note\nmetadata:\n  description: inner\nname: tides\n"];
const AFTER: [&str; 4] =
    ["", "\n# a note\nlicense: MIT\n", "when_to_use: At sea.\n", "triggers:\n- high tide\n"];
const PIECES: [&str; 34] = [
    "tides",
    "Use when",
    " ",
    "\n",
    "\r\n",
    "\n---\n",
    "---",
    "- - -",
    "...",
    ": ",
    ":",
    " #",
    "\"",
    "'",
    "\\",
    "\\n",
    "\nname: other\n",
    "\nallowed-tools: Bash",
    "\t",
    "\u{0}",
    "\u{85}",
    "\u{2028}",
    "\u{feff}",
    "\u{1b}[31m",
    "潮汐",
    "🌊",
    "{a}",
    "[b]",
    "&c",
    "*c",
    "| > % @ `",
    "true",
    "1e3",
    "null",
];

fn skill(text: &str, bom: bool) -> Skill {
    let skill = skill_file::parse(text.to_owned(), "tides/SKILL.md".into(), 0).0.unwrap();
    Skill { encoding: Encoding::Utf8 { bom }, ..skill }
}

#[test]
fn any_reply_in_any_style_changes_one_value_and_reads_back() {
    let mut random = fastrand::Rng::with_seed(15);
    for round in 0..3000 {
        let (key, value, remark) = STYLES[round % STYLES.len()];
        let (before, after) = (random.choice(BEFORE).unwrap(), random.choice(AFTER).unwrap());
        let line_end = random.choice(["\n", "\r\n"]).unwrap();
        let entry_end = if key.is_empty() { "" } else { "\n" };
        let [start, value, end] = [
            format!("---\n{before}{key}"),
            value.to_owned(),
            format!("{remark}{entry_end}{after}---\n# Tides\n\ndescription: in the body\n---\n"),
        ]
        .map(|part| part.replace('\n', line_end));
        let saved = format!("{start}{value}{end}");
        let reply: String = (0..random.usize(1..60)).map(|_| random.choice(PIECES).unwrap()).collect();
        let description = writable(&reply);
        if description.is_empty() {
            continue;
        }
        let (bom, context) = (random.u8(..4) == 0, format!("{description:?} into {saved:?}"));
        let new = rewritten(&skill(&saved, bom), &saved, &description).expect(&context);
        if key.is_empty() {
            let is_kept = |line: &&str| !line.starts_with(KEY) || line.contains("in the body");
            assert_eq!(new.split_inclusive('\n').filter(is_kept).collect::<String>(), saved, "{context}");
        } else {
            assert!(new.starts_with(&start) && new.ends_with(&end), "{context} gave {new:?}");
        }
        assert_eq!(new.matches('\n').count(), new.matches(line_end).count(), "{context}");
        // Held against a file that every agent reads, no agent is excused.
        let sound = skill("---\ndescription: Old words.\n---\n", false);
        let read = skill(&new, false);
        assert_eq!(read.description, description, "{context}");
        assert!(runtime::all_read_description(&sound, &read), "{context} gave {new:?}");
    }
}

#[test]
fn the_style_of_the_old_value_is_kept() {
    for (old, new) in [
        ("Old words.", "New words."),
        ("'Old'", "'New words.'"),
        ("\"Old\"", "\"New words.\""),
        ("> # why\n    Old\n    words.", ">- # why\n    New words."),
        ("|\n  Old", "|-\n  New words."),
    ] {
        let [saved, wanted] = [old, new].map(|value| format!("---\ndescription: {value}\n---\n"));
        assert_eq!(rewritten(&skill(&saved, false), &saved, "New words."), Some(wanted));
    }
    let added = rewritten(&skill("# Tides\n", false), "# Tides\n", "New words.");
    assert_eq!(added.as_deref(), Some("---\ndescription: New words.\n---\n# Tides\n"));
}

#[test]
fn what_another_key_depends_on_or_has_changed_since_is_refused() {
    let shared = "---\ndescription: &words Old words.\nsummary: *words\n---\n";
    assert_eq!(rewritten(&skill(shared, false), shared, "New words."), None);
    // Gemini CLI takes this skill's only name from its description.
    let named = "---\ndescription: |\n  Old words\n  name: literal\n---\n";
    assert_eq!(rewritten(&skill(named, false), named, "New words."), None);
    let (loaded, saved) = ("---\ndescription: Old.\n---\n", "---\ndescription: Edited.\n---\n");
    assert_eq!(rewritten(&skill(loaded, false), saved, "New words."), None);
}
