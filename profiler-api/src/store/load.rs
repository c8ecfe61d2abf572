//! Stores agents' reports: the samples, each node's latest, and the roll-ups, all in one transaction.

use std::collections::{BTreeMap, HashMap};

use chrono::TimeDelta;
use profiler_analysis::live::{Latest, Record};
use profiler_analysis::usage::steps::Rollups;
use profiler_core::Time;
use profiler_core::load::{Action, LoadReport, Sample};
use profiler_core::name::NodeName;
use sqlx::types::Json;
use sqlx::{query, query_as};

use super::bulk::{Bulk, LatestRow, SampleRow};
use super::usage::record_usage;
use super::{Rows, Slice, Store, to_json};

/// A smaller difference between the clocks may be the time that the report took to arrive.
const NOTABLE_SKEW: TimeDelta = TimeDelta::seconds(5);

/// How long after its end a sample still describes the present, in addition to its own length.
const PRESENT: TimeDelta = TimeDelta::seconds(10);

/// A sample's time is taken a little after its counters, so only this share of it is sure to be covered.
const SURELY_COVERED: f64 = 0.75;

/// What to add to the times of a node that says that it sent something at `sent_at`.
pub(crate) fn clock_error(sent_at: Option<Time>, received_at: Time) -> TimeDelta {
    sent_at
        .map(|sent| received_at - sent)
        .filter(|skew| skew.abs() > NOTABLE_SKEW)
        .unwrap_or_default()
}

/// The times of a report's samples and actions by the node's own clock, in microseconds.
struct OwnTimes {
    samples: Vec<i64>,
    actions: Vec<i64>,
}

/// Puts a report's times on the server's clock.
fn correct_clock(report: &mut LoadReport, received_at: Time) -> OwnTimes {
    let skew = clock_error(report.sent_at, received_at);
    let correct = |time: &mut Time| {
        std::mem::replace(time, (*time + skew).clamp(Time::UNIX_EPOCH, received_at))
            .timestamp_micros()
    };
    OwnTimes {
        samples: report.samples.iter_mut().map(|sample| correct(&mut sample.taken_at)).collect(),
        actions: report.actions.iter_mut().map(|action| correct(&mut action.time)).collect(),
    }
}

/// The report's present sample, if it has one. A backlog must not pass for the present, so only a sample that has just
/// ended counts.
fn latest(report: &LoadReport, now: Time) -> Option<Latest> {
    let sample = report.samples.iter().max_by_key(|sample| sample.taken_at)?;
    let is_present = (now - sample.taken_at - PRESENT).as_seconds_f64() < report.agent.interval_s;
    is_present.then(|| Latest { seen_at: now, agent: report.agent.clone(), sample: sample.clone() })
}

impl Store {
    /// Takes reports with the times at which they arrived, and returns how many samples of each were new.
    pub(crate) async fn add_reports(
        &self,
        reports: &[(LoadReport, Time)],
        records: &HashMap<NodeName, Record>,
        now: Time,
    ) -> sqlx::Result<Vec<usize>> {
        let correct = |(mut report, arrived)| {
            let own_times = correct_clock(&mut report, arrived);
            (report, own_times)
        };
        let corrected: Vec<_> = reports.iter().cloned().map(correct).collect();
        self.add_corrected_reports(&corrected, records, now).await
    }

    async fn add_corrected_reports(
        &self,
        reports: &[(LoadReport, OwnTimes)],
        records: &HashMap<NodeName, Record>,
        now: Time,
    ) -> sqlx::Result<Vec<usize>> {
        let (mut samples, mut newest) =
            (Vec::<SampleRow>::new(), BTreeMap::<&str, (Latest, i64)>::new());
        for (report, own_times) in reports {
            for (sample, &time) in report.samples.iter().zip(&own_times.samples) {
                samples.push((report.node.as_str(), time, to_json(sample)?));
            }
            let is_newer = |latest: &Latest| {
                newest
                    .get(report.node.as_str())
                    .is_none_or(|(other, _)| other.sample.taken_at < latest.sample.taken_at)
            };
            if let Some(latest) = latest(report, now).filter(is_newer) {
                let own_time = own_times.samples.iter().copied().max().unwrap_or_default();
                newest.insert(report.node.as_str(), (latest, own_time));
            }
        }
        // Rows are always written in the order of their keys, so that replicas cannot deadlock.
        samples.sort_by_key(|(node, time, _)| (*node, *time));
        let newest = newest
            .into_iter()
            .map(|(node, (latest, end))| {
                let start = end - (latest.sample.seconds * SURELY_COVERED * 1e6) as i64;
                let fresh_until = now + latest.longest_silence();
                Ok(LatestRow { node, body: to_json(&latest)?, fresh_until, covers: [start, end] })
            })
            .collect::<sqlx::Result<Vec<_>>>()?;

        let membership = self.slurm_membership().await?;
        Ok(in_transaction!(self, |tx| {
            let mut new = tx.insert_samples(&samples, now).await?;
            tx.replace_latest(&newest, now).await?;
            let (mut rollups, mut stored) = (Rollups::default(), Vec::new());
            for (report, own_times) in reports {
                let unseen = report
                    .samples
                    .iter()
                    .zip(&own_times.samples)
                    .filter(|(_, time)| new.remove(&(report.node.to_string(), **time)));
                let add = |(sample, _): (&Sample, _)| {
                    rollups.add(sample.taken_at, sample.seconds, |totals, seconds| {
                        let record = &records[&report.node];
                        totals.add_sample(record, &report.agent.owners, sample, seconds);
                        totals.add_slurm_load(&membership, record, sample, seconds);
                    });
                };
                stored.push(unseen.map(add).count());
                for (action, time) in report.actions.iter().zip(&own_times.actions) {
                    let insert = query(
                        "INSERT INTO actions (node, taken_us, pid, received_at, body) VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING",
                    );
                    insert
                        .bind(report.node.as_str())
                        .bind(time)
                        .bind(i64::from(action.pid))
                        .bind(now)
                        .bind(Json(action))
                        .execute(&mut *tx)
                        .await?;
                }
            }
            record_usage!(tx, &mut rollups);
            stored
        }))
    }

    /// A node's samples, newest first, with their keys.
    pub(crate) async fn samples(
        &self,
        node: &NodeName,
        slice: Slice<i64>,
    ) -> sqlx::Result<Rows<Sample>> {
        let sql = "SELECT taken_us, body FROM samples WHERE node = $1 AND taken_us < $2 ORDER BY taken_us DESC LIMIT $3";
        let before = slice.after.unwrap_or(i64::MAX);
        with_pool!(self, |pool| Rows::read(
            query_as(sql).bind(node.as_str()).bind(before).bind(slice.limit).fetch(pool)
        )
        .await)
    }

    /// What was done for owners, newest first, with ids.
    pub(crate) async fn actions(&self, slice: Slice<i64>) -> sqlx::Result<Rows<Action>> {
        let sql =
            "SELECT id, CAST(body AS TEXT) FROM actions WHERE id < $1 ORDER BY id DESC LIMIT $2";
        let before = slice.after.unwrap_or(i64::MAX);
        with_pool!(self, |pool| Rows::read(
            query_as(sql).bind(before).bind(slice.limit).fetch(pool)
        )
        .await)
    }
}
