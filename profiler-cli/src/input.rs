//! Reads a user's file as text.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Result, ensure};
use profiler_core::api::MAX_IMPORT_BYTES;
use profiler_core::text::bytes;

/// The file, or for `-` standard input.
pub(crate) fn open(path: &Path) -> Result<Box<dyn Read>> {
    Ok(if path == "-" { Box::new(std::io::stdin()) } else { Box::new(File::open(path)?) })
}

pub(crate) fn read_text(source: impl Read) -> Result<String> {
    let (text, malformed) = decode(source, MAX_IMPORT_BYTES)?;
    ensure!(!malformed, "it is not UTF-8 text: save it as UTF-8");
    Ok(text)
}

/// The text, and whether any of it was not UTF-8.
pub(crate) fn decode(source: impl Read, most_bytes: usize) -> Result<(String, bool)> {
    let mut content = Vec::new();
    source.take(most_bytes as u64 + 1).read_to_end(&mut content)?;
    ensure!(
        content.len() <= most_bytes,
        "it is larger than {}: split it",
        bytes(most_bytes as u64)
    );
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&content);
    Ok((text.into_owned(), malformed))
}
