//! A tantivy index of one part of the text: one document a skill, in one segment, in memory.

use tantivy::directory::RamDirectory;
use tantivy::schema::{self, IndexRecordOption, Schema, TextFieldIndexing, TextOptions};
use tantivy::{IndexSettings, ReloadPolicy, Searcher, TantivyDocument};

use crate::catalog::{Field, SkillId};
use crate::router::lexical::{Corpus, Saturation, idf};

/// The normaliser leaves none of these in a word.
pub(super) const PAIR_JOINER: &str = "_";

/// Only sizes the writer's first hash table, which grows as needed.
const WRITER_BYTES: usize = 200_000;

pub(super) const FIELD: schema::Field = schema::Field::from_field_id(0);

/// Each has an index of its own, so that they are built in parallel.
#[derive(Debug, Clone, Copy)]
pub(super) enum Part {
    /// Every passage.
    Text,
    Name,
    /// Neighbouring words of the name and the triggers.
    Pairs,
}

pub(super) struct Index {
    pub searcher: Searcher,
}

impl Index {
    pub(super) fn new(corpus: &Corpus, part: Part) -> tantivy::Result<Self> {
        // The corpus has split and stemmed the text, once for each distinct word.
        let indexing = TextFieldIndexing::default()
            .set_tokenizer("whitespace")
            .set_index_option(IndexRecordOption::WithFreqs);
        let mut schema = Schema::builder();
        schema.add_text_field("terms", TextOptions::default().set_indexing_options(indexing));
        // This writer starts no thread, and numbers documents in order, so each has its skill's id.
        let mut writer = tantivy::Index::builder()
            .schema(schema.build())
            .settings(IndexSettings { docstore_compress_dedicated_thread: false, ..IndexSettings::default() })
            .single_segment_index_writer(RamDirectory::create(), WRITER_BYTES)?;
        for skill in corpus.skills() {
            writer.add_document(document(corpus, skill, part))?;
        }
        let reader = writer.finalize()?.reader_builder().reload_policy(ReloadPolicy::Manual).try_into()?;
        Ok(Self { searcher: reader.searcher() })
    }

    /// Calls `each` with every term and its BM25 score in each skill that has it.
    pub(super) fn read(
        &self,
        saturation: Saturation,
        mut each: impl FnMut(&str, &[(SkillId, f32)]),
    ) -> tantivy::Result<()> {
        let Some(segment) = self.searcher.segment_readers().first() else { return Ok(()) };
        let (inverted, lengths) = (segment.inverted_index(FIELD)?, segment.get_fieldnorms_reader(FIELD)?);
        let skills = segment.max_doc() as usize;
        let average_length = inverted.total_num_tokens() as f32 / skills as f32;
        let (mut terms, mut scores) = (inverted.terms().stream()?, Vec::new());
        while let Some((term, info)) = terms.next() {
            let idf = idf(info.doc_freq as f32, skills);
            let mut block = inverted.read_block_postings_from_terminfo(info, IndexRecordOption::WithFreqs)?;
            scores.clear();
            while !block.docs().is_empty() {
                scores.extend(block.docs().iter().zip(block.freqs()).map(|(&skill, &occurrences)| {
                    let length = lengths.fieldnorm(skill) as f32 / average_length;
                    (SkillId(skill), idf * saturation.of(occurrences as f32, length))
                }));
                block.advance();
            }
            each(&String::from_utf8_lossy(term), &scores);
        }
        Ok(())
    }
}

fn document(corpus: &Corpus, skill: SkillId, part: Part) -> TantivyDocument {
    let mut text = String::new();
    for span in corpus.spans(skill) {
        let terms = corpus.words_in(span).map(|word| corpus.term(corpus.term_of(word)));
        match part {
            Part::Name if span.field != Field::Name => {}
            Part::Text | Part::Name => text.extend(terms.flat_map(|term| [term, " "])),
            Part::Pairs if span.is_phrase() => {
                text.extend(terms.clone().zip(terms.skip(1)).flat_map(|(a, b)| [a, PAIR_JOINER, b, " "]));
            }
            Part::Pairs => {}
        }
    }
    let mut document = TantivyDocument::new();
    document.add_text(FIELD, text);
    document
}
