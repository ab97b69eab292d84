//! Shortens the start: the tokenizers become static tables, so that counting loads nothing.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

use regex_automata::dfa::{StartKind, dense};

#[path = "src/cost/tokens/slot.rs"]
mod slot;

const CONTRACTION: &str = "(?i:'s|'t|'re|'ve|'m|'ll|'d)";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rerun-if-changed=src/cost/tokens/slot.rs");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let (lead, upper, lower) =
        (r"[^\r\n\p{L}\p{N}]?", r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]");
    let o200k_words =
        format!("{lead}(?:{upper}*{lower}+){CONTRACTION}?|{lead}{upper}+{lower}*{CONTRACTION}?");
    let cl100k_words = format!(r"{CONTRACTION}|{lead}\p{{L}}+");
    write_splitter(&out.join("o200k.splitter"), &o200k_words, r"[\r\n/]")?;
    write_splitter(&out.join("cl100k.splitter"), &cl100k_words, r"[\r\n]")?;
    write_vocabulary(&out.join("o200k"), bpe_openai::o200k_base())?;
    write_vocabulary(&out.join("cl100k"), bpe_openai::cl100k_base())
}

/// The encoding's published pattern as a DFA. Its look-ahead, `\s+(?!\S)`, is left to the caller,
/// which knows such a run of spaces by its being the second pattern.
fn write_splitter(path: &Path, words: &str, after_signs: &str) -> Result<(), Box<dyn Error>> {
    let pieces = format!(r"{words}|\p{{N}}{{1,3}}| ?[^\s\p{{L}}\p{{N}}]+{after_signs}*|\s*[\r\n]+");
    let config = dense::Config::new().start_kind(StartKind::Anchored).accelerate(false);
    let dfa = dense::Builder::new().configure(config).build_many(&[pieces.as_str(), r"\s+"])?;
    let (bytes, padding) = match env::var("CARGO_CFG_TARGET_ENDIAN")?.as_str() {
        "big" => dfa.to_bytes_big_endian(),
        _ => dfa.to_bytes_little_endian(),
    };
    Ok(fs::write(path, &bytes[padding..])?)
}

/// Every token's bytes in rank order, where each starts, and a hash table from bytes to rank.
fn write_vocabulary(stem: &Path, tokenizer: &bpe_openai::Tokenizer) -> Result<(), Box<dyn Error>> {
    let count = tokenizer.bpe.num_tokens();
    assert!(count < slot::RANK_MASK as usize, "a rank must fit in its slot");
    let mut slots = vec![slot::EMPTY; (count * 2).next_power_of_two()];
    let (mut bytes, mut starts) = (Vec::new(), vec![0]);
    for rank in 0..u32::try_from(count)? {
        let token = tokenizer.bpe.token_bytes(rank);
        bytes.extend_from_slice(token);
        starts.push(u32::try_from(bytes.len())?);
        let (mut index, tag) = slot::locate(token, slots.len());
        while slots[index] != slot::EMPTY {
            index = (index + 1) % slots.len();
        }
        slots[index] = tag | rank;
    }
    let little_endian = |words: &[u32]| words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>();
    fs::write(stem.with_extension("bytes"), bytes)?;
    fs::write(stem.with_extension("starts"), little_endian(&starts))?;
    Ok(fs::write(stem.with_extension("slots"), little_endian(&slots))?)
}
