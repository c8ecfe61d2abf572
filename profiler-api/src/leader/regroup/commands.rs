//! Carries out admins' commands as part of a regrouping, so that they are stored with its result.

use std::collections::BTreeMap;

use chrono::TimeDelta;
use profiler_analysis::{Assessment, HealthMemory, History, RenameError};
use profiler_core::name::NodeName;
use profiler_core::text::join;

use crate::command::{Answer, FleetCommand};
use crate::store::{Absence, Effect, Queued};

/// A command, with what it is to change in the database or why it is refused.
pub(super) type Applied<'a> = (&'a Queued<FleetCommand>, Result<Vec<Effect>, Answer>);

/// Applies the commands. `histories` has every known node that they name.
pub(super) fn apply<'a>(
    queued: &'a [Queued<FleetCommand>],
    histories: &mut BTreeMap<NodeName, History>,
    assessment: &mut Assessment,
) -> Vec<Applied<'a>> {
    let mut apply = |queued: &Queued<FleetCommand>| {
        let effects = effects_of(&queued.command, &queued.actor, histories, assessment)?;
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
                Effect::Return { node, .. } => {
                    histories.entry(node.clone()).or_default().retired = false
                }
                Effect::Maintenance { .. }
                | Effect::BurnIn { .. }
                | Effect::StopBurnIn { .. }
                | Effect::AskForProfile { .. }
                | Effect::Nothing { .. } => {}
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
) -> Result<Vec<Effect>, Answer> {
    let history = |node| {
        histories.get(node).ok_or_else(|| Answer::NotFound(format!("no node has the name {node}")))
    };
    let effect = match command {
        FleetCommand::Several { commands } => {
            let each = commands.iter().map(|command| effects_of(command, actor, histories, last));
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
        FleetCommand::Maintenance { node, .. } | FleetCommand::BurnIn { node, .. }
            if history(node)?.retired =>
        {
            return Err(Answer::Conflict(format!(
                "{node} is retired: `profiler return` brings it back"
            )));
        }
        FleetCommand::Maintenance { node, reason, until } => Effect::Maintenance {
            node: node.clone(),
            actor: actor.into(),
            reason: reason.clone(),
            until: *until,
        },
        &FleetCommand::BurnIn { ref node, seconds } => {
            Effect::BurnIn { node: node.clone(), actor: actor.into(), seconds }
        }
        FleetCommand::StopBurnIn { node } => {
            history(node).map(|_| Effect::StopBurnIn { node: node.clone() })?
        }
        &FleetCommand::Return { ref node, skips_test } => {
            let from = match history(node)? {
                History { retired: true, .. } => Absence::Retirement,
                History { out_of_service: Some(_), .. } => Absence::OutOfService,
                _ => Absence::None,
            };
            // A node that awaits a test is due for that reason alone.
            let asks = !skips_test
                && (from == Absence::Retirement
                    || (from == Absence::None && is_degraded(last, node)));
            let ask = asks.then(|| Effect::AskForProfile { node: node.clone() });
            let effect =
                Effect::Return { node: node.clone(), actor: actor.into(), skips_test, from };
            return Ok([effect].into_iter().chain(ask).collect());
        }
        FleetCommand::Accept { node } => {
            let history = history(node)?;
            // The acceptance covers the profiles that are here now, and none that arrives later with a later time.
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
                true => Effect::Accept { node: node.clone(), problem, profiles_until },
                false => Effect::Nothing { node: node.clone() },
            }
        }
    };
    Ok(vec![effect])
}

pub(super) fn is_degraded(assessment: &Assessment, node: &NodeName) -> bool {
    assessment
        .nodes
        .get(node)
        .is_some_and(|node| node.findings.iter().any(|finding| finding.confirmed))
}
