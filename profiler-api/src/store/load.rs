//! Stores agents' reports: the samples, each node's latest, and the roll-ups, all in one transaction.

use std::collections::{BTreeMap, HashMap};

use chrono::TimeDelta;
use profiler_analysis::live::{Latest, Record};
use profiler_core::Time;
use profiler_core::load::{Action, LoadReport, Sample};
use profiler_core::name::NodeName;
use sqlx::types::Json;
use sqlx::{query, query_as};

use super::bulk::{Bulk, SampleRow};
use super::usage::Rollups;
use super::{Slice, Store, from_json, to_json};

/// A smaller difference between the clocks may be the time that the report took to arrive.
const NOTABLE_SKEW: TimeDelta = TimeDelta::seconds(5);

/// How long after its end a sample still describes the present, in addition to its own length.
const PRESENT: TimeDelta = TimeDelta::seconds(10);

/// Puts a report's times on the server's clock, and returns those of its samples and actions as sent.
fn correct_clock(report: &mut LoadReport, received_at: Time) -> [Vec<i64>; 2] {
    let skew = report
        .sent_at
        .map(|sent| received_at - sent)
        .filter(|skew| skew.abs() > NOTABLE_SKEW)
        .unwrap_or_default();
    let correct = |time: &mut Time| {
        std::mem::replace(time, (*time + skew).clamp(Time::UNIX_EPOCH, received_at))
            .timestamp_micros()
    };
    [
        report.samples.iter_mut().map(|sample| correct(&mut sample.taken_at)).collect(),
        report.actions.iter_mut().map(|action| correct(&mut action.time)).collect(),
    ]
}

/// A backlog must not pass for the present, so only a sample that has just ended is the latest.
fn latest(report: &LoadReport, now: Time) -> Option<Latest> {
    let sample = report.samples.iter().max_by_key(|sample| sample.taken_at)?;
    let is_present = (now - sample.taken_at - PRESENT).as_seconds_f64() < report.agent.interval_s;
    is_present.then(|| Latest { seen_at: now, agent: report.agent.clone(), sample: sample.clone() })
}

impl Store {
    /// Takes reports with the times at which they arrived, and returns how many samples of each were new.
    pub(crate) async fn add_reports(
        &self,
        reports: &mut [(LoadReport, Time)],
        records: &HashMap<NodeName, Record>,
        now: Time,
    ) -> sqlx::Result<Vec<usize>> {
        let keys: Vec<[Vec<i64>; 2]> =
            reports.iter_mut().map(|(report, arrived)| correct_clock(report, *arrived)).collect();
        let reports: Vec<(&LoadReport, &[Vec<i64>; 2])> =
            reports.iter().map(|(report, _)| report).zip(&keys).collect();
        let (mut samples, mut newest) = (Vec::<SampleRow>::new(), BTreeMap::<&str, Latest>::new());
        for (report, [times, _]) in &reports {
            for (sample, &time) in report.samples.iter().zip(times) {
                samples.push((report.node.as_str(), time, to_json(sample)?));
            }
            let is_newer = |latest: &Latest| {
                newest
                    .get(report.node.as_str())
                    .is_none_or(|other| other.sample.taken_at < latest.sample.taken_at)
            };
            if let Some(latest) = latest(report, now).filter(is_newer) {
                newest.insert(report.node.as_str(), latest);
            }
        }
        // Rows are always written in the order of their keys, so that replicas cannot deadlock.
        samples.sort_by_key(|(node, time, _)| (*node, *time));
        let newest = newest
            .into_iter()
            .map(|(node, latest)| Ok((node, to_json(&latest)?)))
            .collect::<sqlx::Result<Vec<_>>>()?;

        Ok(in_transaction!(self, |tx| {
            let mut new = tx.insert_samples(&samples, now).await?;
            tx.replace_latest(&newest, now).await?;
            let (mut rollups, mut stored) = (Rollups::default(), Vec::new());
            for (report, [sample_times, action_times]) in &reports {
                let unseen = report
                    .samples
                    .iter()
                    .zip(sample_times)
                    .filter(|(_, time)| new.remove(&(report.node.to_string(), **time)));
                let add = |(sample, _): (&Sample, _)| {
                    rollups.add(sample.taken_at, sample.seconds, |ledger, seconds| {
                        ledger.add_sample(
                            &records[&report.node],
                            &report.agent.owners,
                            sample,
                            seconds,
                        );
                    });
                };
                stored.push(unseen.map(add).count());
                for (action, time) in report.actions.iter().zip(action_times) {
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
            tx.add_usage(&rollups.rows()).await?;
            stored
        }))
    }

    /// A node's samples, newest first, with their keys.
    pub(crate) async fn samples(
        &self,
        node: &NodeName,
        slice: Slice<i64>,
    ) -> sqlx::Result<Vec<(i64, Json<Sample>)>> {
        let sql = "SELECT taken_us, body FROM samples WHERE node = $1 AND taken_us < $2 ORDER BY taken_us DESC LIMIT $3";
        let before = slice.after.unwrap_or(i64::MAX);
        let rows: Vec<(i64, String)> = with_pool!(self, |pool| query_as(sql)
            .bind(node.as_str())
            .bind(before)
            .bind(slice.limit)
            .fetch_all(pool)
            .await?);
        rows.into_iter().map(|(key, body)| Ok((key, Json(from_json(&body)?)))).collect()
    }

    /// What was done for owners, newest first, with ids.
    pub(crate) async fn actions(
        &self,
        slice: Slice<i64>,
    ) -> sqlx::Result<Vec<(i64, Json<Action>)>> {
        let sql = "SELECT id, body FROM actions WHERE id < $1 ORDER BY id DESC LIMIT $2";
        with_pool!(self, |pool| query_as(sql)
            .bind(slice.after.unwrap_or(i64::MAX))
            .bind(slice.limit)
            .fetch_all(pool)
            .await)
    }
}
