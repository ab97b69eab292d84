use super::*;

const WORDS: [&str; 8] = ["gift", "idea", "what's", "to-do", "café", "plan", "list", "trip"];

/// `@` stands for the phrases, each between the two strings that follow, with the third between them.
const FRONTMATTERS: [[&str; 4]; 16] = [
    ["---\nname: gift\ntriggers:\n@\ntools: [a]\n---\n", "  - \"", "\"  # why", "\n"],
    ["---\ntriggers: # mine\n@\n# end\n---\n", "- ", "", "\n"],
    ["---\ntriggers:\n@\n---\n", "    - '", "'", "\n\n"],
    ["---\ntriggers: [@]\n---\n", "\"", "\"", ", "],
    ["---\ntrigger: [ @ ] # mine\n---\n", "", "", ","],
    ["---\ntriggers: [\n  @,\n  ]\n---\n", "'", "'", ",\n  "],
    ["---\ntriggers: @\nname: gift\n---\n", "", "", ", "],
    ["---\ntriggers: \"@\"\n---\n", "", "", " | "],
    ["---\ntriggers: |\n@\nname: gift\n---\n", "  ", "", "\n"],
    ["---\nmetadata:\n  agent:\n    triggers:\n@\n---\n", "      - pattern: \"", "\"", "\n"],
    ["---\nmetadata: {\"agent\": {\"triggers\": [@]}}\n---\n", "\"", "\"", ", "],
    ["---\ndescription: Broken: a gift idea\ntriggers:\n@\n---\n", "  - ", "", "\n"],
    ["---\ndescription: >\n  A gift idea.\n---\n", "", "", ""],
    ["---\ntriggers: []  # none\n---\n", "", "", ""],
    ["---\ntriggers:\nname: gift\n---\n", "", "", ""],
    ["", "", "", ""],
];

const ROWS: [[&str; 4]; 10] = [
    ["| Trigger | Skill |\n|---|---|\n| @ | `skills/gift/SKILL.md` |\n", "\"", "\"", ", "],
    ["| Trigger | Skill |\n|---|---|\n| @ | `skills/gift/SKILL.md` |\n", "", "", ", "],
    ["| Skill | Say |\n|---|---|\n| gift | @ (dispatcher for: other) |\n", "“", "”", " or "],
    ["| Trigger | Skill |\n|---|---|\n| @ | `skills/gift/SKILL.md` |\n", "", "", " / "],
    ["- **gift**: @\n", "", "", " | "],
    ["- gift: @ → `skills/gift/SKILL.md`\n", "", "", " |\n  "],
    ["- @ → `gift`\n", "", "", ", "],
    ["- @ → `gift`\n", "\"", "\"", ", "],
    ["## gift\n\n**Triggers:** @\n", "", "", ", "],
    ["", "", "", ""],
];

fn phrase(rng: &mut fastrand::Rng) -> String {
    (0..rng.usize(1..=2)).map(|_| WORDS[rng.usize(..WORDS.len())]).collect::<Vec<_>>().join(" ")
}

fn fill([frame, open, close, between]: [&str; 4], phrases: &[String]) -> String {
    let escape =
        |phrase: &String| if open.ends_with('\'') { phrase.replace('\'', "''") } else { phrase.clone() };
    let items: Vec<_> = phrases.iter().map(|phrase| format!("{open}{}{close}", escape(phrase))).collect();
    frame.replace('@', &items.join(between))
}

/// Whether `new` is `old` with bytes put in, and none taken out.
fn only_grew(old: &[u8], new: &[u8]) -> bool {
    let mut new = new.iter();
    old.iter().all(|byte| new.any(|other| other == byte))
}

#[test]
fn an_edit_in_any_style_reads_back_as_intended_and_removes_no_byte() {
    let mut rng = fastrand::Rng::with_seed(1);
    let encodings = [
        Encoding::Utf8 { bom: false },
        Encoding::Utf8 { bom: true },
        Encoding::Utf16 { big_endian: false, bom: true },
    ];
    let mut narrowed = 0;
    for (frontmatter, row) in
        FRONTMATTERS.into_iter().flat_map(|one| ROWS.map(|other| (one, other))).cycle().take(320)
    {
        let folder = tempfile::tempdir().unwrap();
        let pool: Vec<_> = (0..3).map(|_| phrase(&mut rng)).collect();
        let (encoding, line_end) = (encodings[rng.usize(..3)], ["\n", "\r\n"][rng.usize(..2)]);
        let files = [
            (
                "gift/SKILL.md",
                fill(frontmatter, &pool[..rng.usize(1..=3)]) + "# Gift\n\nA gift idea, a plan.",
            ),
            ("RESOLVER.md", fill(row, &pool[rng.usize(..3)..]) + "\n- **other**: gift idea | plan\n"),
            ("other/SKILL.md", "---\nname: other\n---\n".to_owned()),
        ]
        .map(|(name, text)| {
            let (path, bytes) =
                (folder.path().join("skills").join(name), encoding.encode(&text.replace('\n', line_end)));
            std::fs::create_dir_all(file::parent(&path)).unwrap();
            std::fs::write(&path, bytes.as_ref().unwrap()).unwrap();
            (path, text, bytes.unwrap())
        });
        let catalog = Catalog::load(folder.path()).unwrap();
        let skill = catalog.find("gift").unwrap();
        let triggers = &catalog.skill(skill).triggers;
        let mut wanted: BTreeSet<_> = phrases(catalog.skill(skill)).into_iter().collect();
        let mut edit = Edit { skill, narrows: None, phrases: vec![format!("new {}", phrase(&mut rng))] };
        if let Some(old) = rng.choice(triggers).filter(|old| rng.bool() && pool.contains(&old.phrase)) {
            wanted.retain(|phrase| text::normalize(phrase) != old.normalized);
            edit.phrases.insert(0, format!("{} now", old.phrase));
            edit.narrows = Some(old.normalized.clone());
            narrowed += 1;
        }
        wanted.extend(edit.phrases.clone());

        let mut draft = Draft::new(&catalog);
        let context = format!("{edit:?} in\n{}\n{}", files[0].1, files[1].1);
        assert!(draft.apply(&edit).is_some(), "{context}");
        draft.save().unwrap();
        let reloaded = Catalog::load(folder.path()).unwrap();
        assert_eq!(phrases(reloaded.skill(skill)).into_iter().collect::<BTreeSet<_>>(), wanted, "{context}");
        for (id, skill) in reloaded.skills() {
            assert_eq!(phrases(skill), phrases(draft.catalog.skill(id)), "{context}");
            assert_eq!(skill.description, catalog.skill(id).description, "{context}");
            assert_eq!(skill.recovered, catalog.skill(id).recovered, "{context}");
        }
        assert_eq!(phrases(&reloaded.skills[1]), phrases(&catalog.skills[1]), "{context}");
        for (path, _, old) in &files {
            let new = file::read(path, file::DOCUMENT_LIMIT).unwrap();
            assert_eq!(new.encoding, encoding, "{context}");
            assert_eq!(text::unix_line_ends(&new.text).replace('\n', line_end), new.text, "{context}");
            assert!(only_grew(old, &std::fs::read(path).unwrap()), "{context}");
        }
    }
    assert!(narrowed > 100);
}
