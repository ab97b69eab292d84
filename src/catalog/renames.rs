//! Tells a renamed skill from a deleted one and a new one, by its whole file, as git does.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use super::{Catalog, Skill};

/// A longer line is compared in pieces of this many bytes.
const PIECE: usize = 64;

/// The new id of each skill that is gone, where a new skill's file is at least half the same. The closest pair first.
pub(crate) fn renames(before: &Catalog, after: &Catalog) -> BTreeMap<String, String> {
    let (gone, added) = (only_in(before, after), only_in(after, before));
    let sizes: Vec<_> = added.iter().map(|skill| size(&pieces(skill))).collect();
    let mut holders = HashMap::<&[u8], Vec<usize>>::default();
    for (index, skill) in added.iter().enumerate() {
        pieces(skill).into_iter().for_each(|piece| holders.entry(piece).or_default().push(index));
    }
    let mut matches = Vec::new();
    for old in gone {
        let (pieces, mut shared) = (pieces(old), vec![0; added.len()]);
        for piece in &pieces {
            holders.get(piece).into_iter().flatten().for_each(|index| shared[*index] += piece.len());
        }
        let own_size = size(&pieces).max(1);
        let percents = shared.iter().zip(&sizes).map(|(shared, size)| 100 * shared / own_size.max(*size));
        matches
            .extend(percents.zip(&added).filter(|it| it.0 >= 50).map(|(percent, new)| (percent, old, *new)));
    }
    matches
        .sort_by_key(|(percent, old, new)| std::cmp::Reverse((*percent, old.bare_name() == new.bare_name())));
    let (mut renames, mut taken) = (BTreeMap::new(), HashSet::default());
    for (_, old, new) in matches {
        if !renames.contains_key(old.name()) && taken.insert(new.name()) {
            renames.insert(old.name().to_owned(), new.name().to_owned());
        }
    }
    renames
}

pub(super) fn is_half_the_same(a: &Skill, b: &Skill) -> bool {
    let (a, b) = (pieces(a), pieces(b));
    2 * size(&a.intersection(&b).copied().collect()) >= size(&a).max(size(&b))
}

fn size(pieces: &HashSet<&[u8]>) -> usize {
    pieces.iter().map(|piece| piece.len()).sum()
}

fn only_in<'a>(catalog: &'a Catalog, other: &Catalog) -> Vec<&'a Skill> {
    let others: HashSet<_> = other.skills.iter().map(Skill::name).collect();
    catalog.skills.iter().filter(|skill| !others.contains(skill.name())).collect()
}

fn pieces(skill: &Skill) -> HashSet<&[u8]> {
    skill.text.lines().flat_map(|line| line.as_bytes().chunks(PIECE)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each skill is a name and the letters of its body, one line for each.
    fn catalog(skills: &[(&str, &str)]) -> Catalog {
        let library = tempfile::tempdir().unwrap();
        for (name, letters) in skills {
            let body: String = letters.chars().map(|letter| letter.to_string().repeat(60) + "\n").collect();
            std::fs::create_dir(library.path().join(name)).unwrap();
            let text = format!("---\ndescription: {name}\n---\n{body}");
            std::fs::write(library.path().join(name).join("SKILL.md"), text).unwrap();
        }
        Catalog::load(library.path()).unwrap()
    }

    #[test]
    fn the_closest_file_that_is_half_the_same_is_the_rename() {
        let before = catalog(&[("kept", "abcde"), ("moved", "fghij"), ("deleted", "klmno")]);
        let after = catalog(&[
            ("kept", "abcde"),
            ("copy", "abcde"),
            ("far", "fghxy"),
            ("near", "fghiz"),
            ("new", "kluvw"),
        ]);
        assert_eq!(renames(&before, &after), [("moved".to_owned(), "near".to_owned())].into());
    }
}
