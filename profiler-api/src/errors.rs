//! Errors as one line of text.

/// An error and its causes on one line, without those that it quotes already.
pub(crate) fn causes(error: &(dyn std::error::Error + 'static)) -> String {
    let chain =
        std::iter::successors(error.source(), |cause| cause.source()).map(ToString::to_string);
    chain.fold(error.to_string(), |all, cause| {
        if all.contains(&cause) { all } else { format!("{all}: {cause}") }
    })
}
