//! Carries out admins' commands as part of a regrouping, so that they are stored with its result.

use std::collections::BTreeMap;

use chrono::TimeDelta;
use profiler_analysis::{Assessment, History, RenameError};
use profiler_core::Time;
use profiler_core::event::{EventKind, NewEvent};
use profiler_core::label::LabelChange;
use profiler_core::name::NodeName;

use crate::command::{Answer, Command, FleetCommand};
use crate::store::{Completion, Effect, Queued, Store};

/// A command, with what it is to change in the database or why it is refused.
pub(super) type Applied<'a> = (&'a Queued<FleetCommand>, Result<Effect, Answer>);

/// Moves what a replica of release 0.1.0 has asked for into the queue of commands.
pub(super) async fn queue_old_renames(store: &Store) -> sqlx::Result<()> {
    for (old, new) in store.take_old_renames().await? {
        if let (Ok(old), Ok(new)) = (old.parse(), new.parse()) {
            let (command, expiry) =
                (FleetCommand::Rename { old, new }, chrono::Utc::now() + TimeDelta::minutes(1));
            store.add_command(FleetCommand::TASK, "admin", &command, expiry).await?;
        }
    }
    Ok(())
}

/// The part that comes before the analysis.
pub(super) fn apply_to_histories<'a>(
    queued: &'a [Queued<FleetCommand>],
    histories: &mut BTreeMap<NodeName, History>,
) -> Vec<Applied<'a>> {
    let unknown = |node| Answer::NotFound(format!("no node has the name {node}"));
    let apply = |command: &FleetCommand| match command {
        FleetCommand::Rename { old, new } => {
            Ok(Effect::RenameUsage { old: old.clone(), new: new.clone() })
        }
        FleetCommand::Reprofile { node } => Ok(Effect::AskForProfile { node: node.clone() }),
        FleetCommand::Retire { node } => {
            histories.get_mut(node).ok_or_else(|| unknown(node.clone()))?.retired = true;
            Ok(Effect::Retire { node: node.clone() })
        }
        FleetCommand::Accept { node } => {
            let history = histories.get_mut(node).ok_or_else(|| unknown(node.clone()))?;
            let newest = history.profiled_at().filter(|_| !history.retired).ok_or_else(|| {
                Answer::Conflict(format!(
                    "{node} is retired or waits for a profile, so it has no scores to accept"
                ))
            })?;
            // It covers the profiles that are here now, and none that arrives later with a later time.
            let time = newest + TimeDelta::microseconds(1);
            history.accept(time);
            Ok(Effect::Accept { node: node.clone(), time })
        }
    };
    queued.iter().zip(queued.iter().map(|queued| &queued.command).map(apply)).collect()
}

/// The part that comes after it: renames groups, and words each answer from the result.
pub(super) async fn finish(
    store: &Store,
    applied: Vec<Applied<'_>>,
    next: &mut Assessment,
    changes: &mut Vec<LabelChange>,
    now: Time,
) -> sqlx::Result<(Vec<Completion>, Vec<Effect>)> {
    let (mut completions, mut effects) = (Vec::new(), Vec::new());
    for (queued, mut outcome) in applied {
        if let Ok(Effect::RenameUsage { old, new }) = &outcome {
            match next.rename(old, new, now) {
                Ok(renamed) => changes.extend(renamed),
                Err(error @ RenameError::Unknown(_)) => {
                    outcome = Err(Answer::NotFound(error.to_string()))
                }
                Err(error @ RenameError::Taken(_)) => {
                    outcome = Err(Answer::Conflict(error.to_string()))
                }
            }
        }
        completions.push(match outcome {
            Err(refusal) => queued.answered(&refusal, None)?,
            Ok(effect) => {
                let (event, advice) = describe(store, &effect, next, now).await?;
                effects.push(effect);
                queued.answered(&Answer::Done(format!("{}{advice}", event.text)), Some(event))?
            }
        });
    }
    Ok((completions, effects))
}

/// The event for what was done, and what else the admin is told.
async fn describe(
    store: &Store,
    effect: &Effect,
    next: &Assessment,
    now: Time,
) -> sqlx::Result<(NewEvent, String)> {
    Ok(match effect {
        Effect::RenameUsage { old, new } => (
            NewEvent::new(EventKind::GroupRenamed, format!("Renamed {old} to {new}.")),
            String::new(),
        ),
        Effect::Accept { node, .. } => {
            let text = format!("What {node} now scores is its baseline.");
            let group = next.nodes.get(node).and_then(|node| node.group.as_ref());
            let advice = group.map(|group| format!(" It is in {group}.")).unwrap_or_default();
            (NewEvent::new(EventKind::FindingsAccepted, text).about(node), advice)
        }
        Effect::Retire { node } => (
            NewEvent::new(EventKind::NodeRetired, format!("Retired {node}.")).about(node),
            " It returns with its next profile: see `profiler reprofile`.".into(),
        ),
        Effect::AskForProfile { node } => {
            let latest = store.live_node(node).await?.1.filter(|latest| latest.is_fresh(now));
            let advice = match latest.and_then(|latest| latest.agent.profile_basis) {
                Some(_) => " Its agent takes it in the next quiet gap.",
                None => {
                    " It has no running agent that takes profiles: start one, or run `profiler-client profile` there."
                }
            };
            let text = format!("Asked for a profile of {node}.");
            (NewEvent::new(EventKind::ProfileRequested, text).about(node), advice.into())
        }
    })
}
