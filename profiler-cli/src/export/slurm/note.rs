//! What an export adds to a line's comment, so that the next can tell the site's settings from its own.

use std::fmt;

use profiler_core::text::join;

const FEATURE_MARK: &str = "profiler:";
const WEIGHT_MARK: &str = "site-weight=";

pub(super) struct Note {
    /// The rest of the comment.
    text: String,
    /// The weight that the site gave the node, where the line no longer shows it.
    pub(super) site_weight: Option<u32>,
    pub(super) added_feature: Option<String>,
}

impl Note {
    pub(super) fn parse(comment: &str) -> Self {
        let (text, added_feature) = take_word_after(comment, FEATURE_MARK);
        let (text, weight) = take_word_after(&text, WEIGHT_MARK);
        Self { text, added_feature, site_weight: weight.and_then(|weight| weight.parse().ok()) }
    }
}

/// The text without the mark and the word after it, and that word.
fn take_word_after(text: &str, mark: &str) -> (String, Option<String>) {
    let Some((before, marked)) = text.split_once(mark) else { return (text.into(), None) };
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
