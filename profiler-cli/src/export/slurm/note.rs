//! What an export adds to a line's comment, so that the next export can tell the site's settings from its own.

use std::fmt;

use anyhow::{Context, Result};
use profiler_core::text::join;

use super::conf::NodeLine;

const FEATURE_MARK: &str = "profiler:";
const WEIGHT_MARK: &str = "site-weight=";

#[derive(Clone)]
pub(super) struct Note {
    /// The rest of the comment.
    text: String,
    /// The weight that the site gave the node, where the line no longer shows it.
    pub(super) site_weight: Option<u32>,
    pub(super) added_feature: Option<String>,
}

impl Note {
    pub(super) fn of(line: &NodeLine) -> Result<Self> {
        let has = |word: &String| {
            line.features().is_some_and(|all| all.split(',').any(|own| own == word))
        };
        // The site's own comment may contain the mark too, so it counts only if one of the line's features
        // follows it.
        let (text, added_feature) = Some(take_word_after(&line.comment, FEATURE_MARK))
            .filter(|(_, word)| word.as_ref().is_some_and(has))
            .unwrap_or_else(|| (line.comment.clone(), None));
        let (text, weight) = take_word_after(&text, WEIGHT_MARK);
        let parse = |word: String| {
            word.parse()
                .with_context(|| format!("{}: {WEIGHT_MARK}{word} is no weight", line.place))
        };
        Ok(Self { text, added_feature, site_weight: weight.map(parse).transpose()? })
    }
}

/// The text without the mark and the word after it, and that word.
fn take_word_after(text: &str, mark: &str) -> (String, Option<String>) {
    let Some((before, marked)) = text.rsplit_once(mark) else { return (text.into(), None) };
    let (word, after) = marked.trim().split_once(' ').unwrap_or((marked.trim(), ""));
    (format!("{} {after}", before.trim()).trim().into(), Some(word.into()))
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = [
            Some(self.text.clone()).filter(|text| !text.is_empty()),
            self.site_weight.map(|weight| format!("{WEIGHT_MARK}{weight}")),
            self.added_feature.as_ref().map(|feature| format!("{FEATURE_MARK} {feature}")),
        ];
        f.write_str(&join(parts.into_iter().flatten(), " "))
    }
}
