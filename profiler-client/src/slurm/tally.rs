//! Adds nodes and jobs up by partition, by union and in total, counting each once.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use profiler_core::slurm::{Pool, SlurmNode, SlurmUser, Snapshot, TOTAL};
use profiler_core::text::printable;

use super::parse;

const MOST_PROBLEMS: usize = 20;

/// The states in which a job holds what it was given.
const ALLOCATED_STATES: [&str; 3] = ["RUNNING", "COMPLETING", "CONFIGURING"];

/// How many jobs have each list of partitions and each state.
type JobCounts<'a> = HashMap<(&'a str, &'a str), u32>;

pub(super) fn snapshot(
    sinfo: &str,
    squeue: &str,
    unions: &BTreeMap<String, Vec<String>>,
) -> Snapshot {
    let mut problems = Vec::new();
    let mut complain = |program: &str, line: &str| {
        if problems.len() < MOST_PROBLEMS && !line.trim().is_empty() {
            problems.push(format!(
                "{program}: cannot understand: {}",
                printable(line).chars().take(200).collect::<String>()
            ));
        }
    };
    // `sinfo -N` repeats a node for each of its partitions.
    let mut nodes = BTreeMap::<String, SlurmNode>::new();
    for line in sinfo.lines() {
        match parse::node(line) {
            Some(node) => drop(
                nodes
                    .entry(node.name.clone())
                    .and_modify(|known| known.partitions.extend(node.partitions.clone()))
                    .or_insert(node),
            ),
            None => complain("sinfo", line),
        }
    }
    let (mut jobs, mut users) = (JobCounts::new(), BTreeMap::<&str, SlurmUser>::new());
    for line in squeue.lines() {
        let Some(job) = parse::job(line) else {
            complain("squeue", line);
            continue;
        };
        *jobs.entry((job.partitions, job.state)).or_default() += 1;
        let user = users
            .entry(job.user)
            .or_insert_with(|| SlurmUser { name: job.user.into(), ..SlurmUser::default() });
        *user.jobs.entry(job.state.to_lowercase()).or_default() += 1;
        if ALLOCATED_STATES.contains(&job.state) {
            add_allocation(user, &job);
        }
    }

    let mut nodes: Vec<SlurmNode> = nodes.into_values().collect();
    forget_shared_hosts(&mut nodes);
    let names: BTreeSet<&String> = nodes.iter().flat_map(|node| &node.partitions).collect();
    let pool = |name: &String, members| {
        fill(Pool { name: name.clone(), members, ..Pool::default() }, &nodes, &jobs, Pool::holds)
    };
    let union = |(name, patterns): (&String, &Vec<String>)| {
        let matches = |name: &str, pattern: &String| {
            pattern.strip_suffix('*').map_or(name == pattern, |start| name.starts_with(start))
        };
        let members: Vec<String> = names
            .iter()
            .filter(|name| patterns.iter().any(|pattern| matches(name, pattern)))
            .map(ToString::to_string)
            .collect();
        match () {
            () if names.contains(name) || name == TOTAL => {
                Err(format!("the union {name} is left out: that name is taken"))
            }
            () if members.is_empty() => {
                Err(format!("the union {name} is left out: it matches no partition"))
            }
            () => Ok(pool(name, members)),
        }
    };
    if names.iter().any(|name| *name == TOTAL) {
        problems.push(format!("the partition {TOTAL} has the name of the sum of all, so tables and metrics leave it out"));
    }
    Snapshot {
        total: fill(Pool { name: TOTAL.into(), ..Pool::default() }, &nodes, &jobs, |_, _| true),
        partitions: names.iter().map(|name| pool(name, Vec::new())).collect(),
        unions: unions
            .iter()
            .filter_map(|entry| union(entry).map_err(|problem| problems.push(problem)).ok())
            .collect(),
        users: users.into_values().collect(),
        nodes,
        problems,
        ..Snapshot::default()
    }
}

fn add_allocation(user: &mut SlurmUser, job: &parse::Job) {
    user.cpus_allocated = user.cpus_allocated.saturating_add(job.cpus);
    user.gpus_allocated = user.gpus_allocated.saturating_add(job.gpus);
    if let Some(account) = job.account {
        let held = user.accounts.entry(account.into()).or_default();
        held.cpus_allocated = held.cpus_allocated.saturating_add(job.cpus);
        held.gpus_allocated = held.gpus_allocated.saturating_add(job.gpus);
    }
}

/// The agent of a host that runs several of Slurm's nodes speaks for none of them.
fn forget_shared_hosts(nodes: &mut [SlurmNode]) {
    let mut uses = HashMap::<String, usize>::new();
    for name in nodes.iter().flat_map(SlurmNode::names) {
        *uses.entry(name.clone()).or_default() += 1;
    }
    for node in nodes {
        node.host.take_if(|host| uses[host] > 1);
    }
}

fn fill(
    mut pool: Pool,
    nodes: &[SlurmNode],
    jobs: &JobCounts,
    holds: impl Fn(&Pool, &[String]) -> bool,
) -> Pool {
    pool.jobs = ["running", "pending"].map(|state| (state.into(), 0)).into();
    for node in nodes {
        if holds(&pool, &node.partitions) {
            pool.resources.add(&node.resources);
            *pool.nodes.entry(node.state.clone()).or_default() += 1;
        }
    }
    for ((partitions, state), count) in jobs {
        if holds(&pool, &partitions.split(',').map(String::from).collect::<Vec<_>>()) {
            *pool.jobs.entry(state.to_lowercase()).or_default() += count;
        }
    }
    let (held, share) = (pool.resources, |part: u32, whole: u32| {
        (whole > 0).then(|| f64::from(part) / f64::from(whole))
    });
    Pool {
        cpu_utilisation: share(held.cpus_allocated, held.cpus_available()),
        gpu_utilisation: share(held.gpus_allocated, held.gpus_available()),
        ..pool
    }
}
