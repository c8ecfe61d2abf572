//! The output of `sacct --parsable2`, with its columns in any order.

use chrono::NaiveDateTime;
use profiler_core::slurm::{count, gpus_in_tres};

use super::{Trace, TraceError, Users};
use crate::{Job, Request, Seconds, Size};

const ADVICE: &str = "run sacct -a -X --parsable2 -o JobID,User,Submit,Eligible,Start,End,Elapsed,Timelimit,NCPUS,AllocTRES,State";
const NO_VALUE: [&str; 6] = ["", "Unknown", "None", "UNLIMITED", "Partition_Limit", "INVALID"];
const UNFINISHED: [&str; 4] = ["RUNNING", "PENDING", "SUSPENDED", "REQUEUED"];

struct Row<'a, 'b> {
    header: &'b [String],
    cells: Vec<&'a str>,
}

impl<'a> Row<'a, '_> {
    /// The first of these columns that there is, if it has a value.
    fn text(&self, names: &[&str]) -> Option<&'a str> {
        let index = names.iter().find_map(|name| self.header.iter().position(|own| own == name))?;
        Some(self.cells[index]).filter(|cell| !NO_VALUE.contains(cell))
    }

    fn read<T>(
        &self,
        names: &[&str],
        parse: impl Fn(&str) -> Option<T>,
    ) -> Result<Option<T>, String> {
        self.text(names)
            .map(|cell| parse(cell).ok_or_else(|| format!("{cell:?} is no value for {}", names[0])))
            .transpose()
    }

    /// The job and when it started, or why it is of no use.
    fn job(
        &self,
        users: &mut Users<'a>,
    ) -> Result<Result<(Job, Option<Seconds>), &'static str>, String> {
        let id = self
            .read(&["jobid", "jobidraw"], |id| {
                id.starts_with(|c: char| c.is_ascii_digit()).then(|| id.to_owned())
            })?
            .ok_or("it has no JobID")?;
        if id.contains('.') {
            return Ok(Err("steps, not jobs"));
        }
        let (start, end) = (self.read(&["start"], time)?, self.read(&["end"], time)?);
        let lacks = |name: &str, value: Option<Seconds>| {
            value.is_none() && self.header.iter().any(|own| own == name)
        };
        if lacks("start", start) {
            return Ok(Err("never ran"));
        } else if lacks("end", end)
            || self.text(&["state"]).is_some_and(|state| UNFINISHED.contains(&state))
        {
            return Ok(Err("not finished"));
        }
        let whole = |text: &str| text.parse::<u32>().ok().map(Seconds::from);
        let elapsed = self.read(&["elapsedraw"], whole)?.or(self.read(&["elapsed"], length)?);
        let cpus = self.read(&["ncpus", "alloccpus", "reqcpus"], count)?.unwrap_or(0).into();
        let request = Request {
            // Until it is eligible, a job waits for a dependency or a hold, and not for the queue.
            submit: self.read(&["eligible"], time)?.or(self.read(&["submit"], time)?).unwrap_or(-1),
            size: Size {
                cpus,
                gpus: self.read(&["alloctres", "reqtres"], gpus_in_tres)?.unwrap_or(0).into(),
            },
            time_limit: self
                .read(&["timelimit"], length)?
                .or(self.read(&["timelimitraw"], whole)?.map(|minutes| minutes * 60)),
            user: users.number(self.text(&["user", "uid"]).unwrap_or_default()),
        };
        let run = elapsed.or(start.zip(end).map(|(start, end)| end - start)).unwrap_or(-1);
        // A job that was cancelled while it waited starts and ends at that moment.
        let never_ran =
            run == 0 && self.text(&["state"]).is_some_and(|state| state.starts_with("CANCELLED"));
        Ok(if never_ran { Err("never ran") } else { Ok((Job { id, request, run }, start)) })
    }
}

/// Slurm's usual form, or with `SLURM_TIME_FORMAT=%s` seconds since 1970.
fn time(text: &str) -> Option<Seconds> {
    let written =
        || NaiveDateTime::parse_from_str(&text.replace(' ', "T"), "%Y-%m-%dT%H:%M:%S").ok();
    text.parse::<u32>().ok().map(Seconds::from).or_else(|| Some(written()?.and_utc().timestamp()))
}

/// `[DAYS-][HOURS:]MINUTES:SECONDS`
fn length(text: &str) -> Option<Seconds> {
    let (days, clock) = text.split_once('-').unwrap_or(("0", text));
    let parts: Vec<Seconds> = [days]
        .into_iter()
        .chain(clock.split(':'))
        .map(|part| part.parse::<u32>().ok().map(Seconds::from))
        .collect::<Option<_>>()?;
    match parts[..] {
        [days, hours, minutes, seconds] => {
            Some(((days * 24 + hours) * 60 + minutes) * 60 + seconds)
        }
        [0, minutes, seconds] => Some(minutes * 60 + seconds),
        _ => None,
    }
}

pub(super) fn parse<'a>(
    lines: impl Iterator<Item = (usize, &'a str)>,
) -> Result<Trace, TraceError> {
    let mut lines = lines.filter(|(_, text)| !text.starts_with([';', '#']));
    let (line, first) = lines.next().unwrap_or_default();
    let header: Vec<String> = first.split('|').map(|name| name.trim().to_lowercase()).collect();
    let needed = [
        &["jobid", "jobidraw"][..],
        &["submit"],
        &["ncpus", "alloccpus", "reqcpus"],
        &["elapsed", "elapsedraw", "end"],
    ];
    if let Some(names) =
        needed.iter().find(|names| !header.iter().any(|own| names.contains(&own.as_str())))
    {
        return Err(TraceError {
            line,
            cause: format!("the header has no column {}: {ADVICE}", names[0]),
        });
    }
    let (mut trace, mut users, mut steps) = (Trace::default(), Users::default(), Vec::new());
    let mut seen = std::collections::HashSet::new();
    // Several outputs may have been joined, each with its header.
    for (line, text) in lines.filter(|(_, text)| *text != first) {
        let row = Row { header: &header, cells: text.split('|').map(str::trim).collect() };
        if row.cells.len() != header.len() {
            return Err(TraceError {
                line,
                cause: format!(
                    "it has {} fields, but the header has {}",
                    row.cells.len(),
                    header.len()
                ),
            });
        }
        match row.job(&mut users).map_err(|cause| TraceError { line, cause })? {
            Ok((job, start)) if !seen.insert((job.id.clone(), job.request.submit, start)) => {
                trace.skip("listed twice")
            }
            Ok((job, start)) => {
                let cpus = job.request.size.cpus;
                steps.extend(
                    start
                        .into_iter()
                        .flat_map(|start| [(start, cpus), (start + job.run.max(1), -cpus)]),
                );
                trace.add(job);
            }
            Err(reason) => trace.skip(reason),
        }
    }
    steps.sort_unstable();
    let in_use = steps.iter().scan(0, |in_use, (_, change)| {
        *in_use += change;
        Some(*in_use)
    });
    trace.cpus = in_use
        .max()
        .filter(|&most| most > 0)
        .map(|most| (most, "the most that the trace used at once"));
    Ok(trace)
}
