//! One line of `sinfo` or `squeue`.

use profiler_core::slurm::{Resources, SlurmNode, count, gpus_in_tres};

/// States in which a node takes new jobs. Any other, known or not, is unavailable.
const OPEN_STATES: [&str; 8] = [
    "idle",
    "mixed",
    "allocated",
    "completing",
    "planned",
    "reserved",
    "powered_down",
    "powering_up",
];

/// Marks after a state. Of these, a node that does not respond, is in maintenance or reboots is closed.
const SUFFIXES: [char; 10] = ['*', '$', '^', '@', '~', '#', '!', '%', '-', '+'];
const CLOSED_SUFFIXES: [char; 3] = ['*', '$', '^'];

pub(super) struct Job<'a> {
    pub(super) user: &'a str,
    /// With commas between, if it is pending in several.
    pub(super) partitions: &'a str,
    pub(super) state: &'a str,
    pub(super) cpus: u32,
    pub(super) gpus: u32,
}

/// A node in one of its partitions.
pub(super) fn node(line: &str) -> Option<SlurmNode> {
    let [name, _, _, cpus, state, partition, gres, gres_used] =
        line.split_whitespace().collect::<Vec<_>>()[..]
    else {
        return None;
    };
    let [allocated, _idle, other, cpus] =
        cpus.split('/').map(|count| count.parse::<u32>().ok()).collect::<Option<Vec<_>>>()?[..]
    else {
        return None;
    };
    let gpus = count_gres(gres)?;
    let (cpus_allocated, gpus_allocated) = (allocated.min(cpus), count_gres(gres_used)?.min(gpus));
    let base = state.trim_end_matches(SUFFIXES).to_lowercase();
    let is_open = OPEN_STATES.contains(&base.as_str()) && !state.contains(CLOSED_SUFFIXES);
    // What jobs still hold on a closed node stays available, so utilisation never passes 1.
    let resources = Resources {
        cpus,
        cpus_allocated,
        cpus_unavailable: (cpus - cpus_allocated).min(if is_open { other } else { cpus }),
        gpus,
        gpus_allocated,
        gpus_unavailable: if is_open { 0 } else { gpus - gpus_allocated },
    };
    Some(SlurmNode {
        name: name.into(),
        state: base,
        partitions: vec![partition.trim_end_matches('*').into()],
        resources,
        drained_for: None,
    })
}

pub(super) fn job(line: &str) -> Option<Job<'_>> {
    let mut fields = line.split('|').map(str::trim);
    let [_, _, user, partitions, state, _, cpus, tres] = std::array::from_fn(|_| fields.next());
    Some(Job {
        user: user?,
        partitions: partitions?,
        state: state?,
        cpus: count(cpus?)?,
        gpus: gpus_in_tres(tres?)?,
    })
}

/// The GPUs in a list such as `gpu:a100:4(IDX:0,4-5),mps:400`.
fn count_gres(list: &str) -> Option<u32> {
    let outside_brackets: String =
        list.split('(').map(|part| part.split_once(')').map_or(part, |(_, after)| after)).collect();
    let gpus = outside_brackets.split(',').filter(|item| item.split(':').next() == Some("gpu"));
    gpus.map(|item| item.rsplit(':').next().and_then(count).unwrap_or(1))
        .try_fold(0, u32::checked_add)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn each_form_of_gres_counts_a_device_once() {
        let forms = [
            ("(null)", 0),
            ("gpu:8", 8),
            ("gpu", 1),
            ("gpu:a100:4(S:0-1)", 4),
            ("gpu:a:3(IDX:0,4-5),gpu:b:1(IDX:2),mps:400", 4),
            ("gpu:(null):2(IDX:0-1),gpumem:9", 2),
        ];
        for (list, gpus) in forms {
            assert_eq!(count_gres(list), Some(gpus), "{list}");
        }
        assert_eq!(gpus_in_tres("cpu=4,gres/gpu=1,gres/gpu:a100=1,gres/gpumem=4G"), Some(1));
        assert_eq!(gpus_in_tres("gres/gpu:a=1,gres/gpu:b=2"), Some(3));
    }

    #[test]
    fn only_a_known_open_state_is_available() {
        let unavailable = |state| {
            node(&format!("n 0 0 2/6/0/8 {state} main* gpu:4 gpu:1"))
                .map(|n| (n.resources.cpus_unavailable, n.resources.gpus_unavailable))
        };
        assert!(
            ["mixed", "mixed-", "idle~", "allocated+"]
                .iter()
                .all(|state| unavailable(*state) == Some((0, 0)))
        );
        assert!(
            ["draining", "mixed*", "maint", "IDLE+DRAIN", "novel"].iter().all(|state| unavailable(
                *state
            ) == Some((
                6, 3
            )))
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]
        #[test]
        fn no_line_gives_more_allocated_than_available(line in r"n 0 0 ([0-9]{1,10}/){3}[0-9]{1,10} (idle|down)\*? p( (gpu|[:,()é]|[0-9]{1,10}){1,6}){2}") {
            let held = node(&line).unwrap_or_default().resources;
            prop_assert!(held.cpus_allocated <= held.cpus_available() && held.gpus_allocated <= held.gpus_available());
            prop_assert!(job(&line).is_none());
        }
    }
}
