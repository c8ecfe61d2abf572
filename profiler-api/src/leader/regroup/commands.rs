//! Carries out admins' commands as part of a regrouping, so that they are stored with its result.

use std::collections::BTreeMap;

use chrono::TimeDelta;
use profiler_analysis::{History, Regrouper, RenameError};
use profiler_core::Time;
use profiler_core::event::{EventKind, NewEvent};
use profiler_core::name::NodeName;

use crate::command::{Answer, Command, FleetCommand};
use crate::store::{Completion, Effect, Queued, Store};

/// A command, with what it is to change in the database or why it is refused.
pub(super) type Applied<'a> = (&'a Queued<FleetCommand>, Result<Vec<Effect>, Answer>);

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

/// The part that comes before the analysis. `histories` are those of the nodes that the commands name.
pub(super) fn apply<'a>(
    queued: &'a [Queued<FleetCommand>],
    histories: &mut BTreeMap<NodeName, History>,
    regrouper: &mut Regrouper,
    now: Time,
) -> Vec<Applied<'a>> {
    let mut apply = |command: &FleetCommand| {
        let effects = effects_of(command, histories, now)?;
        for effect in &effects {
            match effect {
                Effect::Retire { node } => {
                    histories.entry(node.clone()).or_default().retired = true
                }
                Effect::Accept { node, profiles_until, .. } => {
                    let history = histories.entry(node.clone()).or_default();
                    profiles_until.iter().for_each(|&time| history.accept(time));
                    history.accept_checks();
                }
                Effect::RenameUsage { old, new } => {
                    regrouper.rename(old, new, now).map_err(|error| match error {
                        RenameError::Unknown(_) => Answer::NotFound(error.to_string()),
                        RenameError::Taken(_) => Answer::Conflict(error.to_string()),
                    })?
                }
                Effect::AskForProfile { .. } => {}
            }
        }
        Ok(effects)
    };
    queued.iter().map(|queued| (queued, apply(&queued.command))).collect()
}

fn effects_of(
    command: &FleetCommand,
    histories: &BTreeMap<NodeName, History>,
    now: Time,
) -> Result<Vec<Effect>, Answer> {
    let history = |node| {
        histories.get(node).ok_or_else(|| Answer::NotFound(format!("no node has the name {node}")))
    };
    let effect = match command {
        FleetCommand::Several { commands } => {
            let each = commands.iter().map(|command| effects_of(command, histories, now));
            return Ok(each.collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect());
        }
        FleetCommand::Refresh => return Ok(Vec::new()),
        FleetCommand::Rename { old, new } => {
            Effect::RenameUsage { old: old.clone(), new: new.clone() }
        }
        FleetCommand::Reprofile { node } => {
            history(node).map(|_| Effect::AskForProfile { node: node.clone() })?
        }
        FleetCommand::Retire { node } => {
            history(node).map(|_| Effect::Retire { node: node.clone() })?
        }
        FleetCommand::Accept { node } => {
            let history = history(node)?;
            // It covers the profiles that are here now, and none that arrives later with a later time.
            let profiles_until =
                history.profiled_at().map(|newest| newest + TimeDelta::microseconds(1));
            if history.retired || (profiles_until.is_none() && history.check_findings.is_empty()) {
                let refusal = format!(
                    "{node} is retired or waits for a profile, so it has no scores to accept"
                );
                return Err(Answer::Conflict(refusal));
            }
            Effect::Accept { node: node.clone(), profiles_until, checks_until: now }
        }
    };
    Ok(vec![effect])
}

/// What is stored of the commands, together with the regrouping.
#[derive(Default)]
pub(super) struct Finished {
    pub(super) completions: Vec<Completion>,
    pub(super) effects: Vec<Effect>,
    pub(super) events: Vec<NewEvent>,
}

/// The part that comes after the analysis: it writes each command's answer from the result.
pub(super) async fn finish(
    store: &Store,
    applied: Vec<Applied<'_>>,
    next: &Regrouper,
    now: Time,
) -> sqlx::Result<Finished> {
    let mut finished = Finished::default();
    for (queued, outcome) in applied {
        let answer = match outcome {
            Err(refusal) => refusal,
            Ok(effects) => {
                let mut lines = Vec::new();
                for effect in effects {
                    let (event, advice) = describe(store, &effect, next, now).await?;
                    lines.push(format!("{}{advice}", event.text));
                    finished.events.push(event.by(&queued.actor));
                    finished.effects.push(effect);
                }
                Answer::Done(lines.join("\n"))
            }
        };
        finished.completions.push(queued.answered(&answer, None)?);
    }
    Ok(finished)
}

/// The event for what was done, and what else the admin is told.
async fn describe(
    store: &Store,
    effect: &Effect,
    next: &Regrouper,
    now: Time,
) -> sqlx::Result<(NewEvent, String)> {
    Ok(match effect {
        Effect::RenameUsage { old, new } => (
            NewEvent::new(EventKind::GroupRenamed, format!("Renamed {old} to {new}.")),
            String::new(),
        ),
        Effect::Accept { node, .. } => {
            let text = format!("What {node} now scores is its baseline.");
            let assessed = next.preview(node);
            let group = assessed.as_ref().and_then(|node| node.group.as_ref());
            let mut advice = group.map(|group| format!(" It is in {group}.")).unwrap_or_default();
            if assessed.is_some_and(|node| !node.findings.is_empty()) {
                advice += " One odd run is not taken as a baseline: the next runs will settle it.";
            }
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
