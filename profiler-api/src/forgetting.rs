//! Deletes retired nodes, and keeps what their kinds of machine scored.

use std::collections::BTreeMap;

use profiler_analysis::hardware::KindSurvey;
use profiler_core::hardware::MachineKind;
use profiler_core::name::NodeName;
use serde::{Deserialize, Serialize};

use crate::app::Shared;
use crate::store::Document;

/// Nodes in one transaction, so that ingest never waits long.
const CHUNK: usize = 200;
const MOST_KINDS: usize = 2000;

/// What the last forgotten nodes of each kind scored, with the suite, by the kind's name.
#[derive(Default, Serialize, Deserialize)]
struct ForgottenKinds(BTreeMap<String, (Option<String>, MachineKind)>);

impl Document for ForgottenKinds {
    const NAME: &str = "forgotten_kinds";
}

/// Says how many were deleted. A node that has returned meanwhile is not.
pub(crate) async fn forget(
    app: &Shared,
    nodes: &[NodeName],
    actor: Option<&str>,
) -> sqlx::Result<usize> {
    let mut forgotten = 0;
    for names in nodes.chunks(CHUNK) {
        let (assessment, mut survey) = (app.store.assessment().await?, KindSurvey::default());
        for stored in app.store.stored_nodes(names).await? {
            survey.add(&stored.into(), assessment.suite());
        }
        let ForgottenKinds(mut kinds) = app.store.document().await?;
        for kind in survey.kinds().into_iter().filter(|kind| !kind.scores.is_empty()) {
            if kinds.len() < MOST_KINDS || kinds.contains_key(&kind.name) {
                kinds.insert(
                    kind.name.clone(),
                    (
                        assessment.suite().map(Into::into),
                        MachineKind { nodes: 0, retired: 0, ..kind },
                    ),
                );
            }
        }
        app.store.put(&ForgottenKinds(kinds)).await?;
        forgotten += app.store.forget(names, actor).await?;
    }
    Ok(forgotten)
}

/// Adds the kinds of which no node with scores of this suite is left.
pub(crate) async fn add_forgotten_kinds(
    app: &Shared,
    kinds: &mut Vec<MachineKind>,
    suite: Option<&str>,
) -> sqlx::Result<()> {
    let ForgottenKinds(mut forgotten) = app.store.document().await?;
    forgotten.retain(|_, (own_suite, _)| own_suite.as_deref() == suite);
    for kind in kinds.iter_mut() {
        if let Some((_, earlier)) = forgotten.remove(&kind.name).filter(|_| kind.scores.is_empty())
        {
            (kind.scores, kind.spread) = (earlier.scores, earlier.spread);
        }
    }
    kinds.extend(forgotten.into_values().map(|(_, kind)| kind));
    Ok(())
}
