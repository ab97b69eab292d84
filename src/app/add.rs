//! Turns requests into scrubbed fixtures.

use std::path::Path;
use std::sync::Arc;

use serde::Serialize;

use super::keep;
use crate::diagnostic::Source;
use crate::fixture::{Case, Draft, Expected, FixtureFile};
use crate::privacy::rewrite::{Placeholders, Replacement};
use crate::privacy::store::{self, Placed};
use crate::privacy::{Detector, Known, Masked};
use crate::progress::Progress;
use crate::project::Project;
use crate::record::Outcome;
use crate::{Error, file, text};

pub(crate) struct Options<'a> {
    pub expect: &'a str,
    /// Names to replace that detection misses.
    pub entity: &'a [String],
    pub allow: &'a [String],
    pub dry_run: bool,
}

#[derive(Serialize)]
pub(crate) struct Report {
    pub version: u32,
    pub file: String,
    pub router: String,
    #[serde(skip)]
    pub is_of_tools: bool,
    /// The cause and the remedy, if no request can reach the expected skill.
    #[serde(skip)]
    pub out_of_reach: Option<(String, String)>,
    pub dry_run: bool,
    pub cases: Vec<Addition>,
}

#[derive(Serialize)]
pub(crate) struct Addition {
    /// Scrubbed.
    pub intent: String,
    pub replaced: Vec<Replacement>,
    /// Under the gated router. The first is `error` for a router that the raw text must not reach.
    pub outcome_before: Outcome,
    pub outcome: Outcome,
    pub fired: Vec<Arc<str>>,
    /// Where it stands in the file; null for a duplicate.
    pub line: Option<u32>,
    pub duplicate_of: Option<Source>,
    /// The case was on that line already, with a name that `--entity` has now replaced.
    #[serde(skip)]
    pub is_amended: bool,
    #[serde(skip)]
    pub case: Case,
}

/// `argument` is the request, or `-` for each line of `input`.
pub(crate) fn run(
    project: &Project,
    argument: &str,
    input: impl FnOnce() -> Result<String, Error>,
    options: &Options<'_>,
    progress: &dyn Progress,
) -> Result<Masked<Report>, Error> {
    let expected = expectation(project, options.expect)?;
    let requests = requests(argument, input)?;
    let origin = Source::new(if argument == "-" { "standard input" } else { "the request" });
    let suite = project.suite_if_any()?;
    let path = keep::destination(project, &suite, &expected)?;
    let router = project.gated_router().router.name;
    let detector = project.detector()?;
    let known = known_names(&detector, options, &requests)?;
    let scrubbed = scrub(project, &detector, &known, options.allow, &origin, &requests, &expected)?;
    let mut cases = route(project, &router, scrubbed, progress)?;
    if let Some(file) = suite.files.iter().find(|file| file::is_same(&file.path, &path)) {
        let is_named = |case: &&Case| options.entity.iter().any(|name| Known::mentions(&case.intent, name));
        let named = suite.cases.iter().filter(|case| case.source.file == file.source.file).filter(is_named);
        let amended = amend(file, named, &mut cases, |intent| without_names(&detector, intent, &known));
        if !options.dry_run {
            store::replace(std::slice::from_ref(file), &[amended])?;
        }
    }
    let new = cases.iter().zip(&requests).filter(|(addition, _)| !addition.is_amended);
    let new: Vec<_> = new.map(|(addition, (_, raw))| (&addition.case, raw.as_str())).collect();
    let places = keep::cases(project, &suite, &new, options.dry_run)?;
    for (addition, (_, place)) in cases.iter_mut().filter(|addition| !addition.is_amended).zip(places) {
        match place {
            Placed::At(line) => addition.line = Some(line),
            Placed::DuplicateOf(original) => addition.duplicate_of = Some(original),
        }
    }
    let catalog = project.catalog();
    let skill = expected.skills().iter().find_map(|name| catalog.find(name)).map(|id| catalog.skill(id));
    Ok(project.masked(Report {
        out_of_reach: skill.and_then(|skill| catalog.out_of_reach(skill)),
        version: 1,
        is_of_tools: project.library.layout.is_tools,
        file: file::display(&path),
        router,
        dry_run: options.dry_run,
        cases,
    }))
}

/// `file`, with each of `cases` written over the one among `named` that is the same request.
///
/// A name that detection missed is seen only once its case is written. A second line would leave it in the first.
fn amend<'a>(
    file: &FixtureFile,
    named: impl Iterator<Item = &'a Case>,
    cases: &mut [Addition],
    without_names: impl Fn(&str) -> Option<String>,
) -> FixtureFile {
    let mut amended = file.clone();
    for old in named {
        let wording = without_names(&old.intent);
        let is_same = |new: &&mut Addition| {
            !new.is_amended
                && new.case.expected == old.expected
                && wording.as_deref() == Some(&*text::without_placeholders(&new.intent))
        };
        let quoted = serde_json::json!(old.intent).to_string();
        let line = text::lines(&amended.text).find(|line| line.number == old.source.line);
        let start = line.and_then(|line| Some(line.start + line.text.find(&quoted)?));
        if let Some((new, start)) = cases.iter_mut().find(is_same).zip(start) {
            amended
                .text
                .replace_range(start..start + quoted.len(), &serde_json::json!(new.intent).to_string());
            (new.line, new.is_amended) = (Some(old.source.line), true);
        }
    }
    amended
}

/// The same for a request and for its case, whichever placeholders that was given.
pub(super) fn without_names(detector: &Detector<'_>, request: &str, known: &Known) -> Option<String> {
    let (scrubbed, _) = Placeholders::new(detector, [request].into_iter()).scrub(request, &[], known).ok()?;
    Some(text::without_placeholders(&scrubbed).into_owned())
}

pub(super) fn expectation(project: &Project, label: &str) -> Result<Expected, Error> {
    let catalog = project.catalog();
    match catalog.find(label) {
        _ if label.eq_ignore_ascii_case("none") => Ok(Expected::Nothing),
        Some(skill) => Ok(Expected::Skill(Arc::clone(&catalog.skill(skill).name))),
        None => Err(Error::usage(
            format!("there is no skill named `{label}`"),
            format!(
                "{}`routeval list` shows the skills; --expect none is for a request that needs no skill.",
                catalog.did_you_mean(label)
            ),
        )),
    }
}

/// The requests to add, each with its line of the input.
fn requests(
    argument: &str,
    input: impl FnOnce() -> Result<String, Error>,
) -> Result<Vec<(u32, String)>, Error> {
    let nothing = || {
        Error::usage("there is no request to add", "Give it as the first argument, or pipe in one a line.")
    };
    if argument != "-" {
        // A request of one word may be the name of some folder, but hardly of a library.
        let path = Path::new(argument);
        let is_library =
            argument == "skills" || ["skills", ".claude"].iter().any(|inner| path.join(inner).is_dir());
        if (argument == "." || argument.contains('/') || is_library) && path.is_dir() {
            return Err(Error::usage(
                "the first argument is a folder, not a request",
                "To read standard input, write `routeval add - PATH`.",
            ));
        }
        return if argument.trim().is_empty() {
            Err(nothing())
        } else {
            Ok(vec![(1, argument.trim().to_owned())])
        };
    }
    let input = input()?;
    let lines = text::lines(&input).map(|line| (line.number, line.text.trim().to_owned()));
    let requests: Vec<_> = lines.filter(|(_, request)| !request.is_empty()).collect();
    if requests.is_empty() { Err(nothing()) } else { Ok(requests) }
}

/// The names that `--entity` gives, and those that any of the requests shows to be one.
fn known_names(
    detector: &Detector<'_>,
    options: &Options<'_>,
    requests: &[(u32, String)],
) -> Result<Known, Error> {
    let mut known = Known::default();
    for (number, entity) in (1..).zip(options.entity) {
        // A slip here would let the name through, so it is an error.
        if !requests.iter().any(|(_, request)| Known::mentions(request, entity)) {
            return Err(Error::usage(
                format!("--entity number {number} is not in the text"),
                "Give whole words, spelt as the text has them.",
            ));
        }
        known.insert(entity, detector.kind_of_name(entity));
    }
    for (_, request) in requests {
        for entity in detector.find(request, options.allow) {
            known.learn(&request[entity.range], entity.kind);
        }
    }
    Ok(known)
}

/// The cases as typed, the same cases scrubbed, and what was replaced in each.
type Scrubbed = (Vec<Case>, Vec<Case>, Vec<Vec<Replacement>>);

fn scrub(
    project: &Project,
    detector: &Detector<'_>,
    known: &Known,
    allow: &[String],
    input: &Source,
    requests: &[(u32, String)],
    expected: &Expected,
) -> Result<Scrubbed, Error> {
    let mut placeholders = Placeholders::new(detector, requests.iter().map(|(_, request)| request.as_str()));
    let (mut raw, mut scrubbed, mut replacements) = (Vec::new(), Vec::new(), Vec::new());
    for (line, request) in requests {
        let case = |intent: &str| -> Result<Case, Error> {
            let allow_entities = allow.iter().filter(|name| Known::mentions(intent, name)).cloned().collect();
            let draft = Draft { allow_entities, ..Draft::new(*line, intent, expected.clone()) };
            draft.resolve(input, project.catalog()).map_err(|fault| {
                Error::invalid(Path::new(&*input.file), fault.line, fault.problem, fault.remedy)
            })
        };
        raw.push(case(request)?);
        let (intent, replaced) = placeholders.scrub(request, allow, known)?;
        scrubbed.push(case(&intent)?);
        replacements.push(replaced);
    }
    Ok((raw, scrubbed, replacements))
}

fn route(
    project: &Project,
    router: &str,
    (raw, scrubbed, replacements): Scrubbed,
    progress: &dyn Progress,
) -> Result<Vec<Addition>, Error> {
    let routers = project.routers_over(&[router.to_owned()], project.catalog(), progress)?;
    let (before, after) = (
        project.route(&routers, &raw, true, progress)?,
        project.route(&routers, &scrubbed, false, progress)?,
    );
    let results = before.results(router).zip(after.results(router));
    let additions = scrubbed.into_iter().zip(replacements).zip(results).map(
        |((case, replaced), ((_, before), (_, after)))| Addition {
            replaced,
            outcome_before: before.outcome,
            outcome: after.outcome,
            fired: after.fired.clone(),
            line: None,
            duplicate_of: None,
            is_amended: false,
            intent: case.intent.clone(),
            case,
        },
    );
    Ok(additions.collect())
}
