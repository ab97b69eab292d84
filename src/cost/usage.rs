//! How the turns are shared among the skills.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use foldhash::HashSet;
use serde_json::Value;

use super::Settings;
use crate::catalog::{Catalog, Tier};
use crate::diagnostic::{Code, Diagnostic, Source};
use crate::fixture::{Case, Expected};
use crate::runtime::Listing;
use crate::{Error, file, text};

const REMEDY: &str = "Write one `skill,count` a line, with `none` for turns that needed no skill. \
                      A JSON object of counts, or JSON lines of {\"skill\", \"count\"}, work too.";

/// A skill is in frequent use from this share of the turns that needed any skill.
const FREQUENT: f64 = 0.02;

#[derive(Debug, Clone, Default)]
pub(crate) struct Usage {
    /// How many turns needed each set of skills. The empty set needed none.
    turns: BTreeMap<Vec<Arc<str>>, f64>,
    /// `usage`, `fixtures` or `even`.
    pub source: &'static str,
    /// The same in words.
    pub origin: String,
    pub diagnostics: Vec<Diagnostic>,
}

impl Usage {
    /// From the usage file, or else the cases, or else one turn for each skill.
    pub(crate) fn find(catalog: &Catalog, cases: &[Case], settings: &Settings) -> Result<Self, Error> {
        if let Some(path) = &settings.usage {
            return Self::read(path, catalog);
        }
        // A case that only forbids skills does not say what the turn needed.
        let needs = cases
            .iter()
            .filter(|case| case.expected != Expected::Anything && !case.expects_subagent(catalog));
        let from_cases =
            Self::new("fixtures", "the cases", needs.map(|case| (case.expected.skills().to_vec(), 1.0)));
        if !from_cases.turns.is_empty() {
            return Ok(from_cases.stating_its_share());
        }
        let reachable = catalog.skills.iter().filter(|skill| skill.tier != Tier::C);
        let each = reachable.map(|skill| (vec![Arc::clone(&skill.name)], 1.0));
        Ok(Self::new(
            "even",
            "the assumption that each turn needs one skill, and all are needed equally often",
            each,
        ))
    }

    fn new(
        source: &'static str,
        origin: &str,
        counts: impl IntoIterator<Item = (Vec<Arc<str>>, f64)>,
    ) -> Self {
        let mut turns = BTreeMap::new();
        for (skills, count) in counts.into_iter().filter(|(_, count)| *count > 0.0) {
            *turns.entry(skills).or_default() += count;
        }
        Self { turns, source, origin: origin.to_owned(), diagnostics: Vec::new() }
    }

    /// Most real turns need no skill and most cases need one, so every figure says which mix it rests on.
    fn stating_its_share(self) -> Self {
        let share = text::percent(Some(self.share_of(|skills| !skills.is_empty())));
        Self { origin: format!("{}, which implies that {share} of turns need a skill", self.origin), ..self }
    }

    /// From how many turns of `transcripts` needed each set of skills.
    pub(crate) fn observed(turns: BTreeMap<Vec<Arc<str>>, usize>, transcripts: usize) -> Result<Self, Error> {
        let transcripts = text::count(transcripts, "transcript");
        if turns.keys().all(Vec::is_empty) {
            return Err(Error::usage(
                format!("no skill of this library was used in {transcripts}"),
                "Name the library that the agents have installed, or other transcripts with --from.",
            ));
        }
        let origin = format!("{} in {transcripts}", text::count(turns.values().sum(), "request"));
        let turns = turns.into_iter().map(|(skills, count)| (skills, count as f64));
        Ok(Self::new("usage", &origin, turns).stating_its_share())
    }

    /// Each set of skills, and how many turns needed it.
    pub(super) fn turns(&self) -> impl Iterator<Item = (&[Arc<str>], f64)> {
        self.turns.iter().map(|(skills, count)| (skills.as_slice(), *count))
    }

    /// The skills that no turn needed, if the turns are real ones.
    pub(super) fn never_fired(&self, catalog: &Catalog) -> Option<Vec<Arc<str>>> {
        let used: HashSet<_> = self.turns.keys().flatten().collect();
        let (used, unused): (Vec<_>, Vec<_>) =
            catalog.skills.iter().partition(|skill| used.contains(&skill.name));
        let unused = unused.into_iter().filter(|skill| !used.iter().any(|own| skill.is_copy_of(own)));
        (self.source == "usage").then(|| unused.map(|skill| Arc::clone(&skill.name)).collect())
    }

    /// The share of all turns from which a skill is in frequent use, if the turns are real ones.
    pub(super) fn least_frequent_share(&self) -> Option<f64> {
        let least = FREQUENT * self.share_of(|skills| !skills.is_empty());
        (self.source == "usage" && least > 0.0).then_some(least * (1.0 - 1e-9))
    }

    fn read(path: &Path, catalog: &Catalog) -> Result<Self, Error> {
        let text = file::read_text(path, file::DATA_LIMIT)?;
        let mut diagnostics = Vec::new();
        let rows = rows(&text).map_err(|(line, problem)| Error::invalid(path, line, problem, REMEDY))?;
        // The share of such turns decides how often a resolver is read, so its absence is said.
        let gap = match rows.iter().all(|row| row.is_of_loads) {
            true => ", which leaves out the turns that needed no skill (--transcripts counts them)",
            false => "",
        };
        let is_sum =
            |row: &Row| row.label.eq_ignore_ascii_case("total") && catalog.find(&row.label).is_none();
        let counts = rows.into_iter().filter(|row| !is_sum(row)).map(|Row { line, label, count, .. }| {
            match catalog.find(&label) {
                Some(id) => (vec![Arc::clone(&catalog.skill(id).name)], count),
                None if matches!(label.to_lowercase().as_str(), "" | "none" | "null") => (Vec::new(), count),
                None => {
                    let hint =
                        if diagnostics.len() < 100 { catalog.did_you_mean(&label) } else { String::new() };
                    diagnostics.push(Diagnostic::warning(
                        Code::UnknownSkill,
                        Source::of(path).at(line, 1),
                        format!(
                            "`{label}` is not a loaded skill, so its turns count as unanswered by tier A"
                        ),
                        format!("{hint}`routeval list` shows the skills."),
                    ));
                    (vec![label.into()], count)
                }
            }
        });
        let usage = Self::new("usage", &format!("the usage in {}{gap}", file::display(path)), counts);
        if usage.turns.is_empty() {
            return Err(Error::invalid(path, 1, "this usage file counts no turn", REMEDY));
        }
        Ok(Self { diagnostics, ..if gap.is_empty() { usage.stating_its_share() } else { usage } })
    }

    /// The turns of a smaller library. Those that need no skill keep their share.
    pub(super) fn within(&self, sample: &Catalog) -> Self {
        let has =
            |skills: &[Arc<str>]| !skills.is_empty() && skills.iter().all(|name| sample.find(name).is_some());
        let kept = self.share_of(has) / self.share_of(|skills| !skills.is_empty()).max(f64::MIN_POSITIVE);
        let turns = self.turns.iter().filter(|(skills, _)| skills.is_empty() || has(skills));
        let scaled = turns
            .map(|(skills, count)| (skills.clone(), if skills.is_empty() { count * kept } else { *count }));
        Self::new(self.source, &self.origin, scaled)
    }

    /// The share of turns on which the resolver is read: `manifest` lacks a needed skill, or none is needed.
    pub(super) fn unanswered(&self, catalog: &Catalog, manifest: &Listing<'_>) -> f64 {
        if self.turns.is_empty() {
            return 1.0 - manifest.in_front().count() as f64 / catalog.skills.len().max(1) as f64;
        }
        let listed: HashSet<_> = manifest.in_front().map(|entry| &entry.skill.name).collect();
        self.share_of(|skills| skills.is_empty() || !skills.iter().all(|name| listed.contains(name)))
    }

    fn share_of(&self, counts: impl Fn(&[Arc<str>]) -> bool) -> f64 {
        let part =
            self.turns.iter().filter(|(skills, _)| counts(skills)).fold(0.0, |sum, (_, count)| sum + count);
        part / self.turns.values().sum::<f64>().max(f64::MIN_POSITIVE)
    }

    /// Each skill's share of the turns, by id. A turn that needs several is divided among them.
    pub(super) fn shares(&self, catalog: &Catalog) -> Vec<f64> {
        let (mut shares, total) = (vec![0.0; catalog.skills.len()], self.turns.values().sum::<f64>());
        for (skills, count) in &self.turns {
            for id in skills.iter().filter_map(|name| catalog.find(name)) {
                shares[id.index()] += count / total / skills.len() as f64;
            }
        }
        shares
    }
}

#[derive(Clone)]
struct Row {
    line: u32,
    label: String,
    count: f64,
    /// It is from the JSON of `routeval mine` or `routeval usage`.
    is_of_loads: bool,
}

/// A line, and what is wrong with it.
type Fault = (u32, &'static str);

impl Row {
    fn new(line: u32, label: &str, count: Option<f64>) -> Result<Self, Fault> {
        let count = count.filter(|count| (0.0..1e15).contains(count));
        let count =
            count.ok_or((line, "the count is not a number from 0 up, with no thousands separator"))?;
        Ok(Self { line, label: label.to_owned(), count, is_of_loads: false })
    }
}

fn rows(text: &str) -> Result<Vec<Row>, Fault> {
    if let Ok(whole @ (Value::Object(_) | Value::Array(_))) = serde_json::from_str(text) {
        return json_rows(&whole, 1);
    }
    let (mut rows, mut columns) = (Vec::new(), None);
    for text::Line { number: line, text, .. } in text::lines(text) {
        let text = text.trim_matches(' ');
        if text.starts_with(['{', '[']) {
            let value = serde_json::from_str(text).map_err(|_| (line, "this line is not JSON"))?;
            rows.extend(json_rows(&value, line)?);
            continue;
        }
        let mut fields = fields(text);
        while fields.pop_if(|field| field.is_empty()).is_some() {}
        if fields.is_empty() || text.starts_with('#') || text.starts_with("//") {
            continue;
        }
        if rows.is_empty() && columns.is_none() {
            columns = header(&fields);
            if columns.is_some() {
                continue;
            }
        }
        let (label, count) = match (columns, fields.as_slice()) {
            (Some((label, count)), _) if label.max(count) < fields.len() => (&fields[label], &fields[count]),
            // The order that `sort | uniq -c` prints.
            (None, [count, label]) if number(count).is_some() && number(label).is_none() => (label, count),
            (None, [label, count]) => (label, count),
            _ => return Err((line, "this line is not one skill and one count")),
        };
        rows.push(Row::new(line, label.trim_end_matches(':'), number(count))?);
    }
    Ok(rows)
}

fn fields(line: &str) -> Vec<String> {
    let Some(separator) =
        [b'\t', b';', b','].into_iter().find(|separator| line.as_bytes().contains(separator))
    else {
        let (label, count) = line.rsplit_once([' ', ':']).unwrap_or((line, ""));
        return vec![label.trim().to_owned(), count.to_owned()];
    };
    let mut reader =
        csv::ReaderBuilder::new().has_headers(false).delimiter(separator).from_reader(line.as_bytes());
    let record = reader.records().next().and_then(Result::ok).unwrap_or_default();
    record.iter().map(|field| field.trim().trim_matches('"').to_owned()).collect()
}

/// The columns of the skill and of the count, if `fields` are titles.
fn header(fields: &[String]) -> Option<(usize, usize)> {
    let titled = |titles: &[&str]| {
        titles
            .iter()
            .find_map(|title| fields.iter().position(|field| field.to_lowercase().starts_with(title)))
    };
    let skill = titled(&["skill", "name"]).filter(|_| fields.iter().all(|field| number(field).is_none()))?;
    let count = titled(&["count", "turns", "uses", "calls", "invocations"]);
    Some((skill, count.or((fields.len() == 2).then(|| 1 - skill))?))
}

/// `1.412` may be a thousand or one, so it is no number.
fn number(field: &str) -> Option<f64> {
    let is_ambiguous =
        field.split_once('.').is_some_and(|(whole, rest)| rest.len() == 3 && !matches!(whole, "" | "0"));
    field.parse().ok().filter(|_| !is_ambiguous)
}

fn json_rows(value: &Value, line: u32) -> Result<Vec<Row>, Fault> {
    match value {
        Value::Array(items) => {
            Ok(items.iter().map(|item| json_rows(item, line)).collect::<Result<Vec<_>, _>>()?.concat())
        }
        Value::Object(row) if row.get("skill").is_some_and(|skill| skill.is_string() || skill.is_null()) => {
            let count = row.get("count").unwrap_or(&value["loads"]).as_f64();
            let row = Row::new(line, value["skill"].as_str().unwrap_or_default(), count)?;
            Ok(vec![Row { is_of_loads: value["count"].is_null() && value["skill"].is_string(), ..row }])
        }
        Value::Object(_) if value["usage"].is_array() => json_rows(&value["usage"], line),
        Value::Object(_) if value["skills"].is_array() => json_rows(&value["skills"], line),
        Value::Object(counts) => {
            counts.iter().map(|(label, count)| Row::new(line, label, count.as_f64())).collect()
        }
        _ => Err((line, "this is not a skill with a count")),
    }
}
