//! Writes the answer to each admin's command, from the result of the regrouping that carried it out.

use profiler_analysis::{Assessment, confirmed_evidence};
use profiler_core::Time;
use profiler_core::event::{EventKind, NewEvent};
use profiler_core::name::NodeName;

use super::commands::{Applied, is_degraded};
use crate::app::Shared;
use crate::command::Answer;
use crate::store::{Absence, Effect, Outcome};
use crate::views::schedulers::Schedulers;

pub(super) async fn finish(
    app: &Shared,
    applied: Vec<Applied<'_>>,
    next: &Assessment,
    now: Time,
) -> sqlx::Result<Outcome> {
    let mut finished = Outcome::default();
    if applied.is_empty() {
        return Ok(finished);
    }
    let schedulers = Schedulers::read(&app.store, &app.config).await?;
    for (queued, outcome) in applied {
        let answer = match outcome {
            Err(refusal) => refusal,
            Ok(effects) => {
                let mut lines = Vec::new();
                for effect in effects {
                    let (kind, text, advice) =
                        describe(app, &schedulers, &effect, next, now).await?;
                    lines.push(format!("{text}{advice}"));
                    let event = kind.map(|kind| NewEvent::new(kind, text).by(&queued.actor));
                    finished.events.extend(
                        event.map(|event| NewEvent { node: effect.node().cloned(), ..event }),
                    );
                    finished.events.extend(alert_after_maintenance(&effect, next));
                    finished.effects.push(effect);
                }
                Answer::Done(lines.join("\n"))
            }
        };
        finished.completions.push(queued.answered(&answer, None)?);
    }
    Ok(finished)
}

/// The kind of event, what was done, and what else the admin is told. A change in a node's life cycle has
/// its own event.
async fn describe(
    app: &Shared,
    schedulers: &Schedulers,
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
            let advice = match was_out(app, node).await? {
                true => " It stays out of service until you run `profiler return`.",
                false => " It returns with its next profile, or with `profiler return`.",
            };
            (None, format!("Retired {node}."), advice.into())
        }
        Effect::Maintenance { node, .. } => {
            let text = format!("{node} is in maintenance until you run `profiler return {node}`.");
            (None, text, schedulers.why_it_still_gets_work(&app.store, node).await?.into())
        }
        Effect::BurnIn { node, .. } => {
            let text = format!("{node} is out of service for its burn-in.");
            (None, text, schedulers.why_it_still_gets_work(&app.store, node).await?.into())
        }
        Effect::StopBurnIn { node } => {
            let is_running = app.store.live_node(node).await?.0.lifecycle.burn_in().is_some();
            let text = if is_running { "stops its burn-in" } else { "has no burn-in to stop" };
            (is_running.then_some(EventKind::BurnInEnded), format!("{node} {text}."), String::new())
        }
        Effect::Return { node, skips_test, from, .. } => {
            let is_degraded = is_degraded(next, node);
            let awaits_test = !skips_test && was_out(app, node).await?;
            let text = match from {
                _ if awaits_test => format!(
                    "{node} returns with its next good profile.{}",
                    who_profiles(app, node, now).await?
                ),
                Absence::Retirement => format!("{node} is no longer retired."),
                Absence::OutOfService if is_degraded => {
                    format!("{node} is still degraded, and returns when its findings clear.")
                }
                Absence::OutOfService => format!("{node} is back in service."),
                Absence::None if is_degraded => format!("{node} returns when its findings clear."),
                Absence::None => format!("{node} is in service, so nothing has changed."),
            };
            let advice = match is_degraded {
                true => " It is still degraded: see `profiler findings`.",
                false if awaits_test => "",
                false => schedulers.who_may_hold(node),
            };
            (None, text, advice.into())
        }
        Effect::AskForProfile { node } => {
            let advice = who_profiles(app, node, now).await?;
            (
                Some(EventKind::ProfileRequested),
                format!("Asked for a profile of {node}."),
                advice.into(),
            )
        }
    })
}

/// A fault that was found during maintenance has raised no alert yet.
fn alert_after_maintenance(effect: &Effect, next: &Assessment) -> Option<NewEvent> {
    let Effect::Return { node, from: Absence::OutOfService, .. } = effect else { return None };
    let problem =
        Some(confirmed_evidence(next.nodes.get(node)?)).filter(|problem| !problem.is_empty())?;
    Some(
        NewEvent::new(EventKind::NodeDegraded, format!("{node} is still degraded: {problem}."))
            .about(node),
    )
}

/// Whether the node was out of service before the command, or before its retirement.
async fn was_out(app: &Shared, node: &NodeName) -> sqlx::Result<bool> {
    let lifecycle = app.store.live_node(node).await?.0.lifecycle;
    Ok(lifecycle.out().is_some() || lifecycle.past.was_out.is_some())
}

async fn who_profiles(app: &Shared, node: &NodeName, now: Time) -> sqlx::Result<&'static str> {
    let latest = app.store.live_node(node).await?.1.filter(|latest| latest.is_fresh(now));
    Ok(match latest.and_then(|latest| latest.agent.profile_basis) {
        Some(_) => " Its agent takes it in the next quiet gap.",
        None => {
            " It has no running agent that takes profiles: start one, or run `profiler-client profile` there."
        }
    })
}
