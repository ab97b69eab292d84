//! A change to a file as a unified diff.

/// One side of a diff. `name` is the path as the header shows it.
#[derive(Clone, Copy)]
pub(crate) struct Version<'a> {
    pub name: &'a str,
    pub text: &'a str,
}

/// A diff that `patch` and `git apply` take, with `context` lines around each change. Empty for equal texts.
pub(crate) fn unified_diff(old: Version<'_>, new: Version<'_>, context: usize) -> String {
    let header = |name: &str| match name {
        odd if odd.contains(char::is_control) => format!("{odd:?}"),
        // Without the tab, `patch` ends the name at its first space.
        spaced if spaced.contains(' ') => format!("{spaced}\t"),
        plain => plain.to_owned(),
    };
    let lines = similar::TextDiff::from_lines(old.text, new.text);
    lines.unified_diff().context_radius(context).header(&header(old.name), &header(new.name)).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_header_holds_any_name() {
        for (name, header) in [("a.md", "a.md"), ("a b.md", "a b.md\t"), ("a\nb.md", r#""a\nb.md""#)] {
            let [old, new] = ["same\nold\n", "same\nnew\n"].map(|text| Version { name, text });
            let expected = format!("--- {header}\n+++ {header}\n@@ -2 +2 @@\n-old\n+new\n");
            assert_eq!(unified_diff(old, new, 0), expected);
            assert_eq!(unified_diff(old, old, 2), "");
        }
    }
}
