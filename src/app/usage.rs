//! Which skills the agents' transcripts show in use, and what the others cost.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;
use time::{Duration, OffsetDateTime, UtcOffset};

use crate::catalog::{Catalog, Kind, Skill};
use crate::cost::{PricedView, Usage};
use crate::improve::mine::{self, Use};
use crate::library::Library;
use crate::privacy::Masked;
use crate::progress::Progress;
use crate::project::Project;
use crate::service::git;
use crate::{Error, file};

/// A skill that came this shortly before the last request, or after it, has had no chance to be used.
const TRIAL: Duration = Duration::WEEK;

/// Files whose times are this close were put there together.
const ONE_COPY: Duration = Duration::minutes(10);

#[derive(Serialize)]
pub(crate) struct Report {
    version: u32,
    /// The agent whose listing is priced.
    pub runtime: &'static str,
    /// It is that of the transcripts, so other commands must be told of it.
    #[serde(skip)]
    pub is_inferred: bool,
    /// The agent loads none of the skills from the repository, so they are priced as if installed.
    #[serde(skip)]
    pub is_as_installed: bool,
    /// How many it does not load, where it loads some.
    #[serde(skip)]
    pub uninstalled: usize,
    /// How many transcripts each agent wrote.
    pub transcripts: BTreeMap<&'static str, usize>,
    /// The agents whose sessions are on this machine, and were not read.
    pub unread: Vec<&'static str>,
    pub requests: usize,
    /// The dates of the first request and of the last.
    pub from: Option<String>,
    pub to: Option<String>,
    pub days: Option<usize>,
    /// Of the whole listing, and that of the subagents.
    pub tokens: usize,
    /// The most used first, then the costliest.
    pub skills: Vec<Row>,
    #[serde(skip)]
    pub notes: Vec<String>,
    /// `unread` in words.
    #[serde(skip)]
    pub gap: Option<String>,
    /// The manifest's tokens with the unused skills in tier B, if that saves any.
    #[serde(skip)]
    pub budget: Option<usize>,
    /// The agent's budget cuts the manifest, so other skills would take the room that one leaves.
    #[serde(skip)]
    pub is_cut: bool,
}

#[derive(Serialize)]
pub(crate) struct Row {
    pub skill: Arc<str>,
    pub kind: Kind,
    pub loads: usize,
    pub by_hand: usize,
    pub last_used: Option<String>,
    pub listed: bool,
    pub tokens: usize,
    /// Never loaded, but added too late for that to say anything.
    pub new: bool,
    /// Never loaded under this id, but the same text was under that one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub copy_of: Option<Arc<str>>,
}

/// Reads the transcripts under `from`, or else those in the agents' usual folders.
pub(crate) fn run(
    project: &Project,
    from: &[PathBuf],
    progress: &dyn Progress,
) -> Result<Masked<Report>, Error> {
    let (catalog, library) = (project.catalog(), &project.library);
    let mined = mine::mine(catalog, from, false, progress)?;
    // The transcripts show which agent pays, where the library does not.
    let writer = mined.reading.chief_agent().filter(|_| !library.has_known_agent());
    let writers_view = writer.map(|agent| library.view_of(agent)).transpose()?;
    // As in `cost`. Whoever has such transcripts has installed the skills.
    let installed = library.as_if_installed()?;
    let agent = writers_view.as_ref().unwrap_or(installed.as_ref().unwrap_or(library).view());
    let (uses, period, no_usage) = (mined.uses.skills(), mined.uses.period(), Usage::default());
    let view = PricedView::new(agent, &project.settings.cost, &[], &no_usage);
    let (mut tokens, mut listed) = view.as_sent();
    let of_skills = tokens;
    if let Some(subagents) = crate::cost::subagents::of(&project.library, project.settings.cost.tokenizer) {
        tokens += subagents.tokens_per_turn;
        let file = |name: &str| Some(catalog.skill(catalog.find(name)?).path.as_path());
        listed.extend(subagents.listed.iter().filter_map(|cost| Some((file(&cost.name)?, cost.tokens))));
    }
    let late = period.map(|(first, last)| came_after(first.max(last - TRIAL), catalog, &uses));
    let has_loads = |skill: &&Skill| uses.get(&skill.name).is_some_and(|used| used.loads > 0);
    let in_use: Vec<_> = catalog.skills.iter().filter(has_loads).collect();
    let row = |(index, skill): (usize, &Skill)| {
        // The agent may have it through a link, or as a copy.
        let agents_own = || Some(agent.catalog.skill(agent.catalog.find(&skill.name)?).path.as_path());
        let tokens = listed
            .get(skill.path.as_path())
            .or_else(|| listed.get(agents_own().filter(|_| !skill.is_uninstalled)?));
        let used = uses.get(&skill.name).copied().unwrap_or_default();
        Row {
            skill: Arc::clone(&skill.name),
            kind: skill.kind,
            loads: used.loads,
            by_hand: used.by_hand,
            last_used: used.last.map(|time| date(time).to_string()),
            listed: tokens.is_some(),
            tokens: tokens.copied().unwrap_or_default(),
            new: used.loads == 0 && late.as_ref().is_some_and(|late| late[index]),
            copy_of: in_use
                .iter()
                .find(|own| used.loads == 0 && skill.is_copy_of(own))
                .map(|own| Arc::clone(&own.name)),
        }
    };
    let mut skills: Vec<_> = catalog.skills.iter().enumerate().map(row).collect();
    skills.sort_by_key(|row| Reverse((row.loads, row.tokens)));
    let unused: foldhash::HashSet<_> = skills
        .iter()
        .filter(|row| row.loads == 0 && !row.new && row.copy_of.is_none())
        .map(|row| Arc::clone(&row.skill))
        .collect();
    Ok(project.masked(Report {
        version: 1,
        runtime: agent.runtime.profile.name,
        is_inferred: writer.is_some(),
        is_as_installed: installed.is_some(),
        uninstalled: catalog.skills.iter().filter(|skill| skill.is_uninstalled).count(),
        budget: view
            .budget_without(|skill| unused.contains(&skill.name))
            .filter(|budget| *budget < of_skills),
        is_cut: view.is_cut(),
        notes: mined.notes,
        gap: mined.reading.gap().or_else(|| unheard(library, &mined.reading.agents)),
        unread: mined.reading.unread,
        transcripts: mined.reading.agents,
        requests: mined.uses.requests(),
        from: period.map(|(first, _)| date(first).to_string()),
        to: period.map(|(_, last)| date(last).to_string()),
        days: period.map(|(first, last)| (date(last) - date(first)).whole_days() as usize + 1),
        tokens,
        skills,
    }))
}

fn date(time: OffsetDateTime) -> time::Date {
    time.checked_to_offset(UtcOffset::UTC).unwrap_or(time).date()
}

/// For each skill, whether it came into the library after `time`: by git's history, or else by the times of its files.
fn came_after(time: OffsetDateTime, catalog: &Catalog, uses: &BTreeMap<Arc<str>, Use>) -> Vec<bool> {
    let made = |skill: &Skill| {
        // An editor replaces the file, and leaves its folder.
        let paths = [Some(skill.path.clone()), skill.is_skill().then(|| file::parent(&skill.path))];
        let about = paths.into_iter().flatten().filter_map(|path| path.metadata().ok());
        about.flat_map(|about| [about.created(), about.modified()]).flatten().min().map(OffsetDateTime::from)
    };
    let made: Vec<_> = catalog.skills.iter().map(made).collect();
    // The earliest time may be that of a clone. A skill that was used before its time was updated or copied then.
    let is_refuted = |(skill, made): &(&Skill, &Option<OffsetDateTime>)| {
        uses.get(&skill.name).is_some_and(|used| used.first.is_some() && used.first < **made)
    };
    let refuted = catalog.skills.iter().zip(&made).filter(is_refuted).filter_map(|(_, made)| *made);
    let copies: Vec<_> = refuted.chain(made.iter().flatten().min().copied()).collect();
    let is_late =
        |made: OffsetDateTime| made > time && copies.iter().all(|copy| (made - *copy).abs() > ONE_COPY);
    let first_use = |skill: &Skill| uses.get(&skill.name)?.first.map(OffsetDateTime::unix_timestamp);
    let files: Vec<_> = catalog.skills.iter().map(|skill| (skill.path.as_path(), first_use(skill))).collect();
    let existed = git::existed(&catalog.layout.path, &files, time.unix_timestamp());
    let came = existed.into_iter().zip(&made);
    came.map(|(existed, made)| existed.map_or_else(|| made.is_some_and(&is_late), |existed| !existed))
        .collect()
}

/// A warning if the library is for agents of which none wrote a transcript that was read.
fn unheard(library: &Library, writers: &BTreeMap<&'static str, usize>) -> Option<String> {
    let is_heard = library.views.iter().any(|view| writers.contains_key(view.runtime.profile.title()));
    let agent = library.view().runtime.profile.title();
    (library.has_known_agent() && !is_heard).then(|| {
        format!("This library is for {agent}, but none of these sessions is. A skill may be in use there.")
    })
}
