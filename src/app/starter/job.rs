//! A CI service's job, and where it gets routeval from.

use crate::Error;

const INSTALL: &str = include_str!("install.sh");
const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The release workflow sets this, so that its binaries need not be told.
const BUILT_FROM: Option<&str> = option_env!("ROUTEVAL_BUILT_FROM");

pub(crate) struct Service {
    pub place: &'static str,
    template: &'static str,
    pub advice: Option<&'static str>,
}

pub(crate) const GITHUB: Service =
    Service { place: ".github/workflows/routeval.yml", template: include_str!("github.yml"), advice: None };

pub(crate) const GITLAB: Service = Service {
    place: ".gitlab/routeval.yml",
    template: include_str!("gitlab.yml"),
    advice: Some("Its first lines show how to include it from .gitlab-ci.yml."),
};

/// A job as the flags ask for it.
pub(crate) struct Job {
    pub service: &'static Service,
    pub release: Option<String>,
    pub sha256: Option<String>,
    pub git: Option<String>,
    pub rev: Option<String>,
}

impl Job {
    /// Its file, pinned to this version. `library` is its folder, unless it is the whole repository.
    pub(crate) fn text(&self, library: Option<&str>) -> Result<String, Error> {
        let git = self.git.as_deref().or(BUILT_FROM.filter(|_| self.release.is_none()));
        // A release holds its tag's code, not that of another revision.
        let release = self.release.clone().or_else(|| release_of(git.filter(|_| self.rev.is_none())?));
        let (release, sha256, rev) = (release.as_deref(), self.sha256.as_deref(), self.rev.as_deref());
        check_source(release, sha256, git, rev)?;

        let mut text = with_install_script(self.service.template);
        if let Some(library) = library {
            text = text.replace("routeval check", &format!("routeval check './{library}'"));
        }
        let values = [
            ("version", Some(VERSION)),
            ("release", release),
            ("sha256", sha256),
            ("git", git),
            ("rev", rev),
        ];
        Ok(values.iter().fold(text, |text, (name, value)| {
            text.replace(&format!("'{{{name}}}'"), &format!("'{}'", value.unwrap_or_default()))
        }))
    }

    pub(crate) fn advice(&self) -> impl Iterator<Item = &'static str> {
        let is_local = [&self.release, &self.git].into_iter().flatten().any(|url| url.starts_with("file:"));
        let local = is_local.then_some("A file:// source works only on a runner that has that folder.");
        self.service.advice.into_iter().chain(local)
    }
}

fn with_install_script(template: &str) -> String {
    let expand = |line: &str| match line.strip_suffix("# {install}") {
        Some(indent) => {
            let lines = INSTALL.lines().filter(|line| !line.is_empty() && !line.starts_with("# shellcheck"));
            lines.map(|line| format!("{indent}{line}\n")).collect()
        }
        None => format!("{line}\n"),
    };
    template.lines().map(expand).collect()
}

/// Where the release workflow puts this version, for a repository on GitHub.
fn release_of(git: &str) -> Option<String> {
    let repository = git.trim_end_matches('/').trim_end_matches(".git");
    repository
        .starts_with("https://github.com/")
        .then(|| format!("{repository}/releases/download/v{VERSION}"))
}

fn check_source(
    release: Option<&str>,
    sha256: Option<&str>,
    git: Option<&str>,
    rev: Option<&str>,
) -> Result<(), Error> {
    git.map_or(Ok(()), |url| check_url("--git", url, &["https", "ssh", "http", "git", "file"]))?;
    release.map_or(Ok(()), |url| check_url("--release", url, &["https", "http", "file"]))?;
    let is_file = |url: &str| [".tar.gz", ".zip", ".whl", "SHA256SUMS"].iter().any(|end| url.ends_with(end));
    let is_checksum = |sum: &str| sum.len() == 64 && sum.bytes().all(|byte| byte.is_ascii_hexdigit());
    let (problem, remedy) = if release.is_none() && git.is_none() {
        (
            "the job would have nowhere to get routeval from: it is in no package registry",
            "Add --git URL, of routeval's repository, or --release URL, of a folder with its archives.",
        )
    } else if release.is_some_and(is_file) {
        ("--release names a file", "Name the folder that holds it.")
    } else if sha256.is_some_and(|sum| !is_checksum(sum)) {
        (
            "--sha256 is not 64 hexadecimal digits",
            "Copy the archive's checksum from the release's SHA256SUMS.",
        )
    } else if sha256.is_some() && release.is_none() {
        ("--sha256 has no release to check", "Add --release URL, or leave it out.")
    } else if rev.is_some() && git.is_none() {
        ("--rev has no repository", "Add --git URL, or leave it out.")
    } else if rev.is_some_and(|rev| !is_plain(rev) || rev.starts_with('-')) {
        ("--rev is no commit or tag", "Give a commit's hash or a tag's name.")
    } else {
        return Ok(());
    };
    Err(Error::usage(problem, remedy))
}

/// The messages leave the URL out, as it may hold a key.
fn check_url(flag: &str, url: &str, schemes: &[&str]) -> Result<(), Error> {
    let Some((scheme, rest)) =
        url.split_once("://").filter(|(scheme, rest)| schemes.contains(scheme) && !rest.is_empty())
    else {
        let ssh = if schemes.contains(&"ssh") { "ssh://git@HOST/PATH, " } else { "" };
        let remedy = format!("Write it as https://HOST/PATH, {ssh}or file:///FOLDER for your own runner.");
        return Err(Error::usage(format!("{flag} is no URL that a CI job can fetch"), remedy));
    };
    let login = rest.split('/').next().and_then(|host| host.rsplit_once('@'));
    if login.is_some_and(|(login, _)| scheme != "ssh" || login.contains(':')) {
        let problem = format!("{flag} holds a login, which would be committed with the job");
        return Err(Error::usage(problem, "Leave it out, and give the runner access with a CI secret."));
    }
    if !is_plain(url) {
        let problem = format!("{flag} holds a space, a query or a sign that the job would have to quote");
        return Err(Error::usage(problem, "Leave out any query, and percent-encode the rest, as in %20."));
    }
    Ok(())
}

/// Anything else could be syntax to YAML, a CI service or curl.
fn is_plain(value: &str) -> bool {
    value.chars().all(|c| c.is_alphanumeric() || "/:@._-+~%".contains(c))
}
