//! The Standard Workload Format of the Parallel Workloads Archive: 18 numbers a job, -1 for unknown.

use super::{Trace, TraceError, Users};
use crate::{Job, Request, Size};

const FIELDS: usize = 18;
const CANCELLED: i64 = 5;

pub(super) fn parse<'a>(
    lines: impl Iterator<Item = (usize, &'a str)>,
) -> Result<Trace, TraceError> {
    let (mut trace, mut users, mut nodes) = (Trace::default(), Users::default(), None);
    let mut words = Vec::new();
    for (line, text) in lines {
        if let Some(comment) = text.strip_prefix([';', '#']) {
            let (key, value) = comment.split_once(':').unwrap_or_default();
            let number = value
                .split_whitespace()
                .next()
                .and_then(|word| word.parse::<u32>().ok())
                .filter(|&number| number > 0);
            match (key.trim().to_lowercase().as_str(), number) {
                ("maxprocs", Some(number)) => {
                    trace.cpus = Some((number.into(), "the trace's MaxProcs"))
                }
                ("maxnodes", Some(number)) => nodes = Some((number.into(), "the trace's MaxNodes")),
                _ => {}
            }
            continue;
        }
        words.clear();
        words.extend(text.split_whitespace());
        if words.len() != FIELDS {
            let cause = format!(
                "a job in Standard Workload Format has {FIELDS} numbers, and this has {} words",
                words.len()
            );
            return Err(TraceError { line, cause });
        }
        // Numbered as in the format's definition.
        let field = |number: usize| {
            let word: &str = words[number - 1];
            let value = word
                .parse::<f64>()
                .ok()
                .filter(|value| value.abs() < 1e12)
                .map(|value| value.round() as i64);
            value.ok_or_else(|| TraceError {
                line,
                cause: format!("field {number} is {word:?}, not a number"),
            })
        };
        let cpus = if field(8)? > 0 { field(8)? } else { field(5)? };
        let request = Request {
            submit: field(2)?,
            size: Size { cpus, gpus: 0 },
            time_limit: Some(field(9)?),
            user: users.number(words[11]),
        };
        let run = if field(4)? == 0 && field(11)? == CANCELLED { -1 } else { field(4)? };
        trace.add(Job { id: field(1)?.to_string(), request, run });
    }
    trace.cpus = trace.cpus.or(nodes);
    Ok(trace)
}
