//! Carries out admins' commands as part of a regrouping, so that they are stored with its result.

use std::collections::BTreeMap;

use chrono::TimeDelta;
use profiler_analysis::{Assessment, HealthMemory, History, RenameError};
use profiler_core::Time;
use profiler_core::event::{EventKind, NewEvent};
use profiler_core::name::NodeName;
use profiler_core::text::join;

use crate::command::{Answer, FleetCommand};
use crate::store::{Effect, Outcome, Queued, Store};

/// A command, with what it is to change in the database or why it is refused.
pub(super) type Applied<'a> = (&'a Queued<FleetCommand>, Result<Vec<Effect>, Answer>);

/// The part that comes before the analysis. `histories` has every known node that the commands name.
pub(super) fn apply<'a>(
    queued: &'a [Queued<FleetCommand>],
    histories: &mut BTreeMap<NodeName, History>,
    assessment: &mut Assessment,
    now: Time,
) -> Vec<Applied<'a>> {
    let mut apply = |queued: &Queued<FleetCommand>| {
        let effects = effects_of(&queued.command, &queued.actor, histories, assessment, now)?;
        for effect in &effects {
            match effect {
                Effect::Retire { node, .. } => {
                    histories.entry(node.clone()).or_default().retired = true
                }
                Effect::Accept { node, profiles_until, .. } => {
                    let history = histories.entry(node.clone()).or_default();
                    profiles_until.iter().for_each(|&time| history.accept(time));
                    history.accept_checks();
                    history.is_just_accepted = true;
                }
                Effect::RenameUsage { old, new } => {
                    assessment.rename(old, new).map_err(|error| match error {
                        RenameError::Unknown(_) => Answer::NotFound(error.to_string()),
                        RenameError::Taken(_) | RenameError::Declared(_) => {
                            Answer::Conflict(error.to_string())
                        }
                    })?
                }
                Effect::AskForProfile { .. } | Effect::Nothing { .. } => {}
            }
        }
        Ok(effects)
    };
    queued.iter().map(|queued| (queued, apply(queued))).collect()
}

fn effects_of(
    command: &FleetCommand,
    actor: &str,
    histories: &BTreeMap<NodeName, History>,
    last: &Assessment,
    now: Time,
) -> Result<Vec<Effect>, Answer> {
    let history = |node| {
        histories.get(node).ok_or_else(|| Answer::NotFound(format!("no node has the name {node}")))
    };
    let effect = match command {
        FleetCommand::Several { commands } => {
            let each =
                commands.iter().map(|command| effects_of(command, actor, histories, last, now));
            return Ok(each.collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect());
        }
        FleetCommand::Rename { old, new } => {
            Effect::RenameUsage { old: old.clone(), new: new.clone() }
        }
        FleetCommand::Reprofile { node } => {
            history(node).map(|_| Effect::AskForProfile { node: node.clone() })?
        }
        FleetCommand::Retire { node } => {
            history(node).map(|_| Effect::Retire { node: node.clone(), actor: actor.into() })?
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
            // What has arrived since the last pass is not in that assessment yet.
            let is_unassessed = !history.check_findings.is_empty()
                || history.profiled_at() > last.health.get(node).and_then(HealthMemory::seen_until);
            let findings = last.nodes.get(node).into_iter().flat_map(|node| &node.findings);
            let problem = join(findings.map(|finding| &finding.evidence), "; ");
            match last.has_anything_against(node) || history.has_departed() || is_unassessed {
                true => Effect::Accept {
                    node: node.clone(),
                    problem,
                    profiles_until,
                    checks_until: now,
                },
                false => Effect::Nothing { node: node.clone() },
            }
        }
    };
    Ok(vec![effect])
}

/// The part that comes after the analysis: it writes each command's answer from the result.
pub(super) async fn finish(
    store: &Store,
    applied: Vec<Applied<'_>>,
    next: &Assessment,
    now: Time,
) -> sqlx::Result<Outcome> {
    let mut finished = Outcome::default();
    for (queued, outcome) in applied {
        let answer = match outcome {
            Err(refusal) => refusal,
            Ok(effects) => {
                let mut lines = Vec::new();
                for effect in effects {
                    let (kind, text, advice) = describe(store, &effect, next, now).await?;
                    lines.push(format!("{text}{advice}"));
                    let event = kind.map(|kind| NewEvent::new(kind, text).by(&queued.actor));
                    finished.events.extend(
                        event.map(|event| NewEvent { node: effect.node().cloned(), ..event }),
                    );
                    finished.effects.push(effect);
                }
                Answer::Done(lines.join("\n"))
            }
        };
        finished.completions.push(queued.answered(&answer, None)?);
    }
    Ok(finished)
}

/// The kind of event, what was done, and what else the admin is told. A retirement's event comes from the
/// node's life cycle.
async fn describe(
    store: &Store,
    effect: &Effect,
    next: &Assessment,
    now: Time,
) -> sqlx::Result<(Option<EventKind>, String, String)> {
    Ok(match effect {
        Effect::RenameUsage { old, new } => {
            (Some(EventKind::GroupRenamed), format!("Renamed {old} to {new}."), String::new())
        }
        Effect::Accept { node, problem, .. } => {
            let assessed = next.nodes.get(node);
            let group = assessed.and_then(|node| node.group.as_ref());
            let advice = group.map(|group| format!(" It is in {group}.")).unwrap_or_default();
            let text = if assessed.is_some_and(|node| !node.findings.is_empty()) {
                format!(
                    "{node} still has a finding, since one odd run is not taken as a baseline. The next runs will settle it."
                )
            } else if problem.is_empty() {
                format!("What {node} now scores is its baseline.")
            } else {
                format!("Accepted on {node}: {problem}. What it now scores is its baseline.")
            };
            (Some(EventKind::FindingsAccepted), text, advice)
        }
        Effect::Nothing { node } => {
            (None, format!("{node} has no findings, so nothing has changed."), String::new())
        }
        Effect::Retire { node, .. } => {
            let advice = " It returns with its next profile: see `profiler reprofile`.";
            (None, format!("Retired {node}."), advice.into())
        }
        Effect::AskForProfile { node } => {
            let latest = store.live_node(node).await?.1.filter(|latest| latest.is_fresh(now));
            let advice = match latest.and_then(|latest| latest.agent.profile_basis) {
                Some(_) => " Its agent takes it in the next quiet gap.",
                None => {
                    " It has no running agent that takes profiles: start one, or run `profiler-client profile` there."
                }
            };
            (
                Some(EventKind::ProfileRequested),
                format!("Asked for a profile of {node}."),
                advice.into(),
            )
        }
    })
}
