//! Finds a model in a folder or in the Hugging Face cache, and downloads it into that cache.
//!
//! The cache has the layout of Hugging Face's own clients, so that they share one copy. The `hf-hub` crate is
//! not used: it overwrites the shared `refs/main`, which leaves other programs a snapshot without their files, and it
//! brings an asynchronous runtime and a second HTTP client for the sake of two requests.

use std::env;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use sha2::{Digest, Sha256};
use ureq::Body;
use ureq::http::{Response, Uri};

use crate::file;
use crate::progress::{Progress, Silent};
use crate::service::cache::{hex, path_from};
use crate::service::http::{self, header};
use crate::service::{Error, with_home};

const DEFAULT_ENDPOINT: &str = "https://huggingface.co";
const WEIGHTS: &str = "onnx/model.onnx";
const TOKENIZER: &str = "tokenizer.json";

pub(crate) const DEFAULT_MODEL: &str = "Xenova/all-MiniLM-L6-v2";

/// The default model is pinned, so that every machine gets the same scores.
const PINNED_COMMIT: &str = "751bff37182d3f1213fa05d7196b954e230abad9";
const PINNED_SHA256: [(&str, &str); 2] = [
    (TOKENIZER, "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0"),
    (WEIGHTS, "759c3cd2b7fe7e93933ad23c4c9181b7396442a2ed746ec7c1d46192c469c46e"),
];

const RETRIES: u32 = 4;
const MOST_REDIRECTS: usize = 10;

/// An ONNX file cannot be larger.
const LARGEST_FILE: u64 = 2048 * file::MIB;

const OR_A_FOLDER: &str =
    "or set `model` under [router.semantic] to a folder with model.onnx and tokenizer.json.";

/// Where a model is on disk.
pub(crate) struct Files {
    pub(super) weights: PathBuf,
    pub(super) tokenizer: PathBuf,
}

/// `model` is a repository, or a folder relative to `base`. A download is announced under `name`.
pub(crate) fn locate(
    name: &str,
    model: &str,
    revision: Option<&str>,
    base: &Path,
    progress: &dyn Progress,
) -> Result<Files, Error> {
    let folder = base.join(model);
    if folder.is_dir() || !(model.matches('/').count() == 1 && model.split('/').all(is_plain)) {
        return files_in(&folder).ok_or_else(|| {
            let problem = format!("there is no model in {}", file::display(&folder));
            let remedy = "Set `model` to a folder with model.onnx and tokenizer.json, or to OWNER/NAME on Hugging Face.";
            Error::new(problem, remedy)
        });
    }
    let revision = revision.unwrap_or(if model == DEFAULT_MODEL { PINNED_COMMIT } else { "main" });
    if !is_plain(revision) {
        return Err(Error::new("`revision` is not a branch, tag or commit", "Correct it, or remove it."));
    }
    let cache = cache().ok_or_else(|| Error::new("there is no home folder for the model", "Set HF_HOME."))?;
    let repository =
        Repository { model, revision, folder: cache.join(format!("models--{}", model.replace('/', "--"))) };
    if let Some(files) = repository.cached(revision).or_else(|| repository.pinned_from_main()) {
        return Ok(files);
    }
    let offline = env::var("HF_HUB_OFFLINE").unwrap_or_default().to_ascii_lowercase();
    if ["1", "true", "yes", "on"].contains(&offline.as_str()) {
        let problem =
            format!("{model} is not in {}, and HF_HUB_OFFLINE forbids a download", file::display(&cache));
        return Err(Error::new(problem, format!("Unset HF_HUB_OFFLINE for one run, {OR_A_FOLDER}")));
    }
    progress.announce(&format!("{name}: downloading {model} into {}", file::display(&cache)));
    repository.download(progress).map_err(|error| {
        let remedy = format!("Check `model`, the network, HF_ENDPOINT, HF_TOKEN and HF_HOME, {OR_A_FOLDER}");
        Error::new(format!("cannot download {model}: {error}"), remedy)
    })
}

fn files_in(folder: &Path) -> Option<Files> {
    let first = |names: &[&str]| names.iter().map(|name| folder.join(name)).find(|path| path.is_file());
    Some(Files { weights: first(&[WEIGHTS, "model.onnx"])?, tokenizer: first(&[TOKENIZER])? })
}

/// Safe as one piece of a path or a URL.
fn is_plain(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
}

fn cache() -> Option<PathBuf> {
    let user = || path_from("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
    let home = || path_from("HF_HOME").or_else(|| Some(user()?.join("huggingface")));
    path_from("HF_HUB_CACHE").or_else(|| Some(home()?.join("hub"))).map(with_home)
}

struct Repository<'a> {
    model: &'a str,
    revision: &'a str,
    folder: PathBuf,
}

/// A file on its way, and what the hub said about it before any redirect.
struct Download {
    body: Body,
    commit: Option<String>,
    sha256: Option<String>,
}

impl Repository<'_> {
    /// Beside the references of other programs, which must go on leading to the snapshots that hold their files.
    fn own_reference(&self, revision: &str) -> PathBuf {
        self.folder.join("refs/routeval").join(revision)
    }

    fn snapshot(&self, commit: &str) -> PathBuf {
        self.folder.join("snapshots").join(commit)
    }

    /// What `revision` stood for when it was downloaded. It is never refreshed, so that results do not change by themselves.
    fn cached(&self, revision: &str) -> Option<Files> {
        let references = [self.own_reference(revision), self.folder.join("refs").join(revision)];
        let commits =
            references.iter().filter_map(|path| Some(fs::read_to_string(path).ok()?.trim().to_owned()));
        // A mirror may not say which commit it serves. Its files go under the revision's own name.
        let mut commits = commits.filter(|commit| is_plain(commit)).chain([revision.to_owned()]);
        commits.find_map(|commit| files_in(&self.snapshot(&commit)))
    }

    fn pinned_sha256(&self, name: &str) -> Option<&'static str> {
        let is_pinned = self.model == DEFAULT_MODEL && self.revision == PINNED_COMMIT;
        PINNED_SHA256.iter().find(|(file, _)| is_pinned && *file == name).map(|(_, sha256)| *sha256)
    }

    /// Copies the pinned files from a download of `main` that holds them, which a machine without a network may rely on.
    fn pinned_from_main(&self) -> Option<Files> {
        let (main, snapshot) = (self.cached("main")?, self.snapshot(self.revision));
        for (name, source) in [(TOKENIZER, main.tokenizer), (WEIGHTS, main.weights)] {
            let sha256 = self.pinned_sha256(name)?;
            save(File::open(source).ok()?, &snapshot.join(name), Some(sha256), &Silent).ok()?;
        }
        files_in(&snapshot)
    }

    fn download(&self, progress: &dyn Progress) -> io::Result<Files> {
        let mut first_commit = None;
        for name in [TOKENIZER, WEIGHTS] {
            let Download { body, commit: told, sha256 } = self.request(name)?;
            let commit =
                first_commit.get_or_insert_with(|| told.as_deref().unwrap_or(self.revision).to_owned());
            if told.is_some_and(|told| told != *commit) {
                return Err(io::Error::other("the repository changed meanwhile"));
            }
            // One that is there may be another program's link to its own copy.
            let path = self.snapshot(commit).join(name);
            if !path.is_file() {
                progress.start(&file::name(&path), body.content_length().unwrap_or(0));
                let body = body.into_with_config().limit(LARGEST_FILE).reader();
                save(body, &path, self.pinned_sha256(name).or(sha256.as_deref()), progress)?;
            }
        }
        if let Some(commit) = first_commit.filter(|commit| commit != self.revision) {
            let reference = self.own_reference(self.revision);
            fs::create_dir_all(file::parent(&reference))?;
            file::write_cached(&reference, commit.as_bytes())?;
        }
        self.cached(self.revision).ok_or_else(|| io::ErrorKind::NotFound.into())
    }

    fn request(&self, name: &str) -> io::Result<Download> {
        let endpoint = env::var("HF_ENDPOINT").ok().filter(|endpoint| !endpoint.is_empty());
        let endpoint = endpoint.as_deref().unwrap_or(DEFAULT_ENDPOINT).trim_end_matches('/');
        let mut next = format!("{endpoint}/{}/resolve/{}/{name}", self.model, self.revision);
        let hub: Uri = next.parse().map_err(io::Error::other)?;
        let (mut commit, mut sha256) = (None, None);
        for _ in 0..MOST_REDIRECTS {
            let url: Uri = next.parse().map_err(io::Error::other)?;
            let response = get(&url, &hub)?;
            let told = |name| header(&response, name).map(|value| value.trim_matches('"').to_owned());
            commit = commit.or(told("x-repo-commit").filter(|commit| is_plain(commit)));
            sha256 = sha256.or(told("x-linked-etag").filter(|hash| hash.len() == 64));
            next = match (response.status().as_u16(), header(&response, "location")) {
                (200, _) => return Ok(Download { body: response.into_body(), commit, sha256 }),
                (300..400, Some(path)) if path.starts_with('/') => {
                    let host = url.authority().map_or("", |host| host.as_str());
                    format!("{}://{host}{path}", url.scheme_str().unwrap_or("https"))
                }
                (300..400, Some(location)) => location.to_owned(),
                (status, _) => return Err(io::Error::other(format!("status {status} for {name}"))),
            };
        }
        Err(io::Error::other("too many redirects"))
    }
}

/// The user's token goes to the `hub` alone, and not to a host that it redirects to.
fn get(url: &Uri, hub: &Uri) -> io::Result<Response<Body>> {
    let client = http::client(url)
        .timeout_connect(Some(Duration::from_secs(30)))
        .timeout_per_read(Some(Duration::from_secs(120)));
    let (client, mut retries) = (client.build().new_agent(), http::Retries::up_to(RETRIES));
    let may_have_token = url.authority() == hub.authority() && http::is_confidential(url);
    let token = env::var("HF_TOKEN").ok().filter(|token| may_have_token && !token.trim().is_empty());
    loop {
        let mut request = client.get(url);
        if let Some(token) = &token {
            request = request.header("authorization", format!("Bearer {}", token.trim()));
        }
        let response = request.call().map_err(ureq::Error::into_io)?;
        if response.status() != 429 || !retries.wait(http::asked_wait(&response)) {
            return Ok(response);
        }
    }
}

/// The file appears under its name only when it is whole.
fn save(mut body: impl Read, path: &Path, sha256: Option<&str>, progress: &dyn Progress) -> io::Result<()> {
    let (folder, name) = (file::parent(path), file::name(path));
    fs::create_dir_all(&folder)?;
    let mut draft =
        tempfile::Builder::new().prefix(".routeval-").make_in(folder, |path| File::create_new(path))?;
    let (mut hasher, mut buffer, mut first_byte) = (Sha256::new(), vec![0; 1 << 16], None);
    while let length @ 1.. = body.read(&mut buffer)? {
        first_byte = first_byte.or(buffer[..length].trim_ascii_start().first().copied());
        hasher.update(&buffer[..length]);
        draft.write_all(&buffer[..length])?;
        progress.advance(length as u64);
    }
    if matches!(first_byte, None | Some(b'<')) {
        return Err(io::Error::other(format!("{name} came empty or as a web page, perhaps from a proxy")));
    }
    if sha256.is_some_and(|expected| !expected.eq_ignore_ascii_case(&hex(&hasher.finalize()))) {
        return Err(io::Error::other(format!("{name} does not have the expected checksum")));
    }
    draft.as_file().sync_all()?;
    draft.persist(path)?;
    Ok(())
}
