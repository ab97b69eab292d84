//! What must hold of each reader and of the scrubber, whatever the bytes.
//!
//! The fuzz targets in `.fuzz/` call these, and so do the seeded tests below.

use std::path::Path;
use std::sync::LazyLock;

use crate::catalog::resolver::{self, Wording};
use crate::catalog::{Catalog, skill_file};
use crate::diagnostic::Source;
use crate::fixture::{FixtureFile, Suite, Syntax};
use crate::privacy::audit::Audit;
use crate::privacy::rewrite::Rewrite;
use crate::privacy::{Detector, Settings, Vocabulary};
use crate::{file, text, yaml};

static CATALOG: LazyLock<Catalog> = LazyLock::new(|| {
    let skill = |name: &str| skill_file::parse(String::new(), Path::new(name).join("SKILL.md"), 0).0;
    Catalog::empty(Path::new(".")).with_skills(["calendar", "gift"].into_iter().filter_map(skill).collect())
});

fn suite(bytes: &[u8], syntax: Syntax) -> Option<Suite> {
    let file::Decoded { text, encoding } = file::decode(bytes.to_vec()).ok()?;
    // Shift JIS and its like spell some characters in two ways.
    if !matches!(encoding, file::Encoding::Legacy(codec) if !codec.is_single_byte()) {
        assert_eq!(encoding.encode(&text).as_deref(), Some(bytes), "decoding loses nothing");
    }
    let file = FixtureFile { path: "cases".into(), source: Source::new("cases"), text, encoding, syntax };
    Some(file.into_suite(&CATALOG, Some("gift")))
}

/// A skill loads or says why not, every position is in its file, and an agent gets the fields that it would parse.
pub fn frontmatter(bytes: &[u8]) {
    let Ok(decoded) = file::decode(bytes.to_vec()) else { return };
    let lines = text::lines(&decoded.text).count().max(1) as u32;
    let (skill, diagnostics) = skill_file::parse(decoded.text, "gift/SKILL.md".into(), 0);
    assert!(skill.is_some() || diagnostics.iter().any(|diagnostic| diagnostic.is_error()));
    for passage in skill.iter().flat_map(|skill| skill.passages()) {
        assert!((1..=lines).contains(&passage.source.line), "{passage:?}");
    }
    let Some(skill) = skill else { return };
    let Some((block, _)) = skill.text.strip_prefix("---\n").and_then(|rest| rest.split_once("---")) else {
        return;
    };
    for dialect in [yaml::Dialect::Bun, yaml::Dialect::Libyaml] {
        let (reused, parsed) = (skill.parse_as(block, dialect).ok(), yaml::parse_as(block, 2, dialect).ok());
        assert_eq!(reused.as_deref(), parsed.as_ref());
    }
}

/// Each phrase starts where its row says it does.
pub fn resolver(bytes: &[u8]) {
    let Ok(decoded) = file::decode(bytes.to_vec()) else { return };
    let lines: Vec<_> = text::lines(&decoded.text).collect();
    for row in resolver::parse(&decoded.text, &|label| CATALOG.find(label).is_some()) {
        let (Wording::Quoted(phrases) | Wording::Listed(phrases) | Wording::Unquoted { pieces: phrases, .. }) =
            row.wording;
        for phrase in phrases {
            let line = lines[phrase.line as usize - 1].text;
            let written = line.chars().nth(phrase.column as usize - 1);
            assert!(
                written == phrase.text.chars().next() || written == Some('\\') || line.len() > 2000,
                "{phrase:?}"
            );
        }
    }
}

/// In every syntax, a case written out as a fixture reads back as the same case.
pub fn fixtures(bytes: &[u8]) {
    for read in [Syntax::Json, Syntax::Yaml, Syntax::Spreadsheet]
        .into_iter()
        .filter_map(|syntax| suite(bytes, syntax))
    {
        for case in &read.cases {
            let again = suite(case.to_line().as_bytes(), Syntax::Json).unwrap_or_default();
            assert_eq!(again.cases.first().map(|again| &again.id), Some(&case.id), "{case:?}");
        }
    }
}

/// Scrubbing refuses, or keeps every case and leaves nothing for a second pass to change.
pub fn scrubber(bytes: &[u8]) {
    static DETECTOR: LazyLock<Detector> = LazyLock::new(|| {
        Detector::new(&Settings::default(), Vocabulary::default()).expect("there is no denylist to read")
    });
    let scrub = |suite: &Suite| {
        Rewrite::new(&DETECTOR, &Audit::new(&DETECTOR, suite, &CATALOG), suite, &CATALOG, Some("gift"))
    };
    let Some(before) = suite(bytes, Syntax::Json) else { return };
    let Ok(once) = scrub(&before) else { return };
    assert_eq!(once.suite.cases.len(), before.cases.len());
    let twice = scrub(&once.suite).expect("scrubbed text can be scrubbed");
    assert_eq!(twice.suite.files[0].text, once.suite.files[0].text);
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    /// Checks each file in `fixtures/fuzz/TARGET`, and copies of it with pieces of the others spliced in.
    fn holds(target: &str, check: fn(&[u8])) {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/fuzz").join(target);
        let seeds: Vec<_> =
            crate::catalog::files_in(&folder, |_| true).iter().map(|path| fs::read(path).unwrap()).collect();
        seeds.iter().for_each(|seed| check(seed));
        let mut rng = fastrand::Rng::with_seed(3);
        for _ in 0..400 {
            let [mut input, donor] = [0, 1]
                .map(|_| String::from_utf8_lossy(rng.choice(&seeds).unwrap()).chars().collect::<Vec<_>>());
            for _ in 0..rng.usize(1..4) {
                let (at, from) = (rng.usize(..=input.len()), rng.usize(..donor.len()));
                let piece = donor.iter().skip(from).take(rng.usize(..8)).copied();
                input.splice(at..input.len().min(at + rng.usize(..4)), piece);
            }
            check(String::from_iter(input).as_bytes());
        }
    }

    #[test]
    fn hold_on_the_seeds_and_their_mutations() {
        holds("frontmatter", frontmatter);
        holds("resolver", resolver);
        holds("fixtures", fixtures);
        holds("scrubber", scrubber);
    }
}
