//! Finds a model in a folder or in the Hugging Face cache, and downloads it into that cache.
//!
//! The cache has the layout of Hugging Face's own clients, so that they share one copy.

use std::env;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use sha2::{Digest, Sha256};
use ureq::Body;
use ureq::http::{Response, Uri};

use crate::file;
use crate::progress::Progress;
use crate::service::Error;
use crate::service::cache::{hex, path_from};
use crate::service::http::{self, header};

const DEFAULT_ENDPOINT: &str = "https://huggingface.co";
const WEIGHTS: &str = "onnx/model.onnx";
const TOKENIZER: &str = "tokenizer.json";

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
    revision: &str,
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
    if !is_plain(revision) {
        return Err(Error::new("`revision` is not a branch, tag or commit", "Remove it to use `main`."));
    }
    let cache = cache().ok_or_else(|| Error::new("there is no home folder for the model", "Set HF_HOME."))?;
    let repository =
        Repository { model, revision, folder: cache.join(format!("models--{}", model.replace('/', "--"))) };
    // A mirror may not say which commit it serves. Its files go under the revision's own name.
    let cached = |commit: &str| files_in(&repository.snapshot(commit));
    if let Some(files) = cached(&repository.commit()).or_else(|| cached(revision)) {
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
        let remedy = format!("Check `model`, the network, HF_ENDPOINT and HF_HOME, {OR_A_FOLDER}");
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
    path_from("HF_HUB_CACHE").or_else(|| Some(home()?.join("hub")))
}

struct Repository<'a> {
    model: &'a str,
    revision: &'a str,
    folder: PathBuf,
}

/// A file on its way, and what the hub said about it before any redirect.
struct Download {
    response: Response<Body>,
    commit: Option<String>,
    sha256: Option<String>,
}

impl Repository<'_> {
    fn reference(&self) -> PathBuf {
        self.folder.join("refs").join(self.revision)
    }

    /// What the revision stood for when it was last downloaded. It is never refreshed, so that
    /// results do not change by themselves.
    fn commit(&self) -> String {
        let commit = fs::read_to_string(self.reference()).unwrap_or_default();
        if is_plain(commit.trim()) { commit.trim() } else { self.revision }.to_owned()
    }

    fn snapshot(&self, commit: &str) -> PathBuf {
        self.folder.join("snapshots").join(commit)
    }

    fn download(&self, progress: &dyn Progress) -> io::Result<Files> {
        let tokenizer = self.request(TOKENIZER)?;
        let commit = tokenizer.commit.clone().unwrap_or_else(|| self.revision.to_owned());
        let snapshot = self.snapshot(&commit);
        let files = Files { weights: snapshot.join(WEIGHTS), tokenizer: snapshot.join(TOKENIZER) };
        save(tokenizer, &files.tokenizer, progress)?;
        let weights = self.request(WEIGHTS)?;
        if weights.commit.as_ref().is_some_and(|other| *other != commit) {
            return Err(io::Error::other("the repository changed meanwhile"));
        }
        save(weights, &files.weights, progress)?;
        if commit != self.revision {
            fs::create_dir_all(file::parent(&self.reference()))?;
            file::write_cached(&self.reference(), commit.as_bytes())?;
        }
        Ok(files)
    }

    fn request(&self, name: &str) -> io::Result<Download> {
        let endpoint = env::var("HF_ENDPOINT").ok().filter(|endpoint| !endpoint.is_empty());
        let endpoint = endpoint.as_deref().unwrap_or(DEFAULT_ENDPOINT).trim_end_matches('/');
        let mut next = format!("{endpoint}/{}/resolve/{}/{name}", self.model, self.revision);
        let (mut commit, mut sha256) = (None, None);
        for _ in 0..10 {
            let url: Uri = next.parse().map_err(io::Error::other)?;
            let client = http::client(&url)
                .timeout_connect(Some(Duration::from_secs(30)))
                .timeout_per_read(Some(Duration::from_secs(120)));
            let response = client.build().new_agent().get(&url).call().map_err(ureq::Error::into_io)?;
            let told = |name| header(&response, name).map(|value| value.trim_matches('"').to_owned());
            commit = commit.or(told("x-repo-commit").filter(|commit| is_plain(commit)));
            sha256 = sha256.or(told("x-linked-etag").filter(|hash| hash.len() == 64));
            next = match (response.status().as_u16(), header(&response, "location")) {
                (200, _) => return Ok(Download { response, commit, sha256 }),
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

/// The file appears under its name only when it is whole.
fn save(download: Download, path: &Path, progress: &dyn Progress) -> io::Result<()> {
    let (folder, name) = (file::parent(path), file::name(path));
    fs::create_dir_all(&folder)?;
    let mut draft =
        tempfile::Builder::new().prefix(".routeval-").make_in(folder, |path| File::create_new(path))?;
    let body = download.response.into_body();
    progress.start(&name, body.content_length().unwrap_or(0));
    let mut body = body.into_with_config().limit(LARGEST_FILE).reader();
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
    if download.sha256.is_some_and(|expected| !expected.eq_ignore_ascii_case(&hex(&hasher.finalize()))) {
        return Err(io::Error::other(format!("{name} does not have the checksum that the hub gave")));
    }
    draft.as_file().sync_all()?;
    draft.persist(path)?;
    Ok(())
}
