//! Each row gives an input at a second of the agent's life, the actions that must follow, and the
//! obstacle to a profile that the agent then reports.

use super::Action::{JoinTest, LeaveTest, StartProfile, StopProfile, Warn};
use super::Input::{ProfileDelivered, ProfileFailed, ProfileFinished, TestEnded};
use super::*;

type Row<'a> = (u64, Input, &'a [Action], Option<&'a str>);

const START: &[Action] = &[StartProfile(Due::Asked)];
const GIVE_WAY: &[Action] = &[StopProfile { reason: "work has arrived" }];

const PROFILING: Option<&str> = Some(BEING_PROFILED);
const TESTING: Option<&str> = Some("it takes part in a network test");
const GAVE_WAY: Option<&str> = Some("its last profile gave way to other work");
const BUSY: Option<&str> = Some("it is busy: 3 cores are in use");

#[track_caller]
fn play_from(mut state: State, rows: &[Row]) -> State {
    let start = Instant::now();
    for (second, input, actions, obstacle) in rows {
        let now = start + Duration::from_secs(*second);
        let (next, done) = state.step(input.clone(), now);
        let found = next.profile_obstacle(now);
        assert_eq!((&done[..], found.as_deref()), (*actions, *obstacle), "{input:?} at {second} s");
        state = next;
    }
    state
}

/// Plays the rows on a quiet node with the default settings.
#[track_caller]
fn play(rows: &[Row]) -> State {
    let (state, _) = State::new(None, Duration::ZERO).step(quiet(), Instant::now());
    play_from(state, rows)
}

fn sampled(change: impl FnOnce(&mut Conditions)) -> Input {
    let mut conditions =
        Conditions { usable_cores: 8.0, link: Some(Link::Free), ..Conditions::default() };
    change(&mut conditions);
    Input::Sampled(conditions)
}

fn quiet() -> Input {
    sampled(|_| {})
}

fn busy() -> Input {
    sampled(|node| node.cores_used = 3.0)
}

fn slurm_job() -> Input {
    sampled(|node| node.has_slurm_job = true)
}

fn due(due: Due, profile_now: bool) -> Input {
    Input::Replied(LoadReply { profile_due: Some(due), profile_now, ..LoadReply::default() })
}

fn turn() -> Input {
    due(Due::Asked, true)
}

fn network_test() -> Input {
    Input::Replied(LoadReply { network_test: true, ..LoadReply::default() })
}

fn polled(other_cores: f64) -> Input {
    Input::Polled { other_cores, has_descendants: false }
}

#[test]
fn a_profile_starts_on_its_turn_and_a_late_reply_does_not_repeat_it() {
    play(&[
        (0, due(Due::Asked, false), &[], None),
        (1, turn(), START, PROFILING),
        (2, busy(), &[], PROFILING),
        (3, turn(), &[], PROFILING),
        (4, polled(0.2), &[], PROFILING),
        (5, ProfileFinished, &[], PROFILING),
        (6, quiet(), &[], PROFILING),
        (7, turn(), &[], PROFILING),
        (8, ProfileDelivered, &[], None),
        (9, turn(), START, PROFILING),
    ]);
}

#[test]
fn a_turn_is_not_taken_once_there_is_an_obstacle() {
    let obstacles = [
        (busy(), BUSY),
        (slurm_job(), Some(SLURM_JOB)),
        (sampled(|node| node.has_busy_gpu = true), Some("it is busy: a GPU is in use")),
        (sampled(|node| node.has_hung_scratch = true), Some("its scratch folder does not answer")),
    ];
    for (sample, obstacle) in obstacles {
        play(&[(0, sample, &[], obstacle), (1, turn(), &[], obstacle), (2, quiet(), &[], None)]);
    }
}

#[test]
fn hidden_processes_are_warned_of_once_and_prevent_profiles() {
    let hidden = || sampled(|node| node.are_processes_hidden = true);
    let obstacle = Some(HIDDEN_PROCESSES);
    play(&[
        (0, hidden(), &[Warn(format!("warning: {HIDDEN_PROCESSES}"))], obstacle),
        (5, hidden(), &[], obstacle),
        (6, turn(), &[], obstacle),
    ]);
}

#[test]
fn quiet_follows_the_nodes_size_unless_it_is_configured() {
    let large = || sampled(|node| (node.usable_cores, node.cores_used) = (128.0, 3.0));
    play(&[(0, large(), &[], None)]);
    play_from(State::new(Some(2.0), Duration::ZERO), &[(0, large(), &[], BUSY)]);
}

#[test]
fn a_profile_gives_way_for_pauses_that_double_until_one_finishes() {
    play(&[
        (0, turn(), START, PROFILING),
        (1, polled(0.4), GIVE_WAY, GAVE_WAY),
        (2, turn(), &[], GAVE_WAY),
        (3, turn(), START, PROFILING),
        (4, polled(1.0), GIVE_WAY, GAVE_WAY),
        (7, turn(), &[], GAVE_WAY),
        (8, turn(), START, PROFILING),
        (9, ProfileFinished, &[], PROFILING),
        (9, ProfileDelivered, &[], None),
        (10, turn(), START, PROFILING),
        (11, polled(1.0), GIVE_WAY, GAVE_WAY),
        (13, turn(), START, PROFILING),
    ]);
}

#[test]
fn the_pause_grows_no_longer_than_five_minutes() {
    let round = |index: u64| {
        [(index * 300, turn(), START, PROFILING), (index * 300, polled(1.0), GIVE_WAY, GAVE_WAY)]
    };
    let mut rows: Vec<Row> = (0..12).flat_map(round).collect();
    rows.push((12 * 300 - 1, turn(), &[], GAVE_WAY));
    play(&rows);
}

#[test]
fn a_profile_with_descendants_gives_way_after_three_busy_polls_in_a_row() {
    let polled = |other_cores| Input::Polled { other_cores, has_descendants: true };
    play(&[
        (0, turn(), START, PROFILING),
        (1, polled(1.0), &[], PROFILING),
        (2, polled(1.0), &[], PROFILING),
        (3, polled(0.0), &[], PROFILING),
        (4, polled(1.0), &[], PROFILING),
        (5, polled(1.0), &[], PROFILING),
        (6, polled(1.0), GIVE_WAY, GAVE_WAY),
    ]);
}

#[test]
fn a_first_profile_goes_ahead_on_a_busy_node_but_never_beside_a_slurm_job() {
    let first = || due(Due::First, true);
    play(&[
        (0, busy(), &[], BUSY),
        (0, first(), &[], BUSY),
        (20, first(), &[], BUSY),
        (21, first(), &[StartProfile(Due::First)], PROFILING),
        (22, polled(3.0), &[], PROFILING),
        (23, slurm_job(), &[StopProfile { reason: "a Slurm job has started" }], Some(SLURM_JOB)),
        (24, first(), &[], Some(SLURM_JOB)),
        (25, busy(), &[], None),
        (26, turn(), &[], BUSY),
    ]);
}

#[test]
fn a_profile_that_fails_or_is_refused_is_followed_by_ten_minutes_of_rest() {
    play(&[
        (0, turn(), START, PROFILING),
        (1, ProfileFailed("crashed".into()), &[Warn("crashed".into())], Some("crashed")),
        (600, turn(), &[], Some("crashed")),
        (601, turn(), START, PROFILING),
        (602, ProfileFinished, &[], PROFILING),
        (603, ProfileFailed("refused".into()), &[Warn("refused".into())], Some("refused")),
        (604, network_test(), &[JoinTest], TESTING),
        (605, TestEnded, &[], Some("refused")),
    ]);
}

#[test]
fn a_profile_is_stopped_once_its_time_and_the_sites_have_passed() {
    let reason = "its last profile did not finish";
    let stop = [StopProfile { reason: "it takes too long" }, Warn(reason.into())];
    play_from(
        State::new(None, Duration::from_mins(1)),
        &[
            (0, turn(), START, PROFILING),
            (240, polled(0.0), &[], PROFILING),
            (241, polled(0.0), &stop, Some(reason)),
        ],
    );
}

#[test]
fn a_network_test_and_a_profile_wait_for_each_other() {
    play(&[
        (0, network_test(), &[JoinTest], TESTING),
        (1, network_test(), &[], TESTING),
        (2, turn(), &[], TESTING),
        (3, slurm_job(), &[LeaveTest], Some(SLURM_JOB)),
        (4, quiet(), &[], TESTING),
        (5, TestEnded, &[], None),
        (6, turn(), START, PROFILING),
        (7, network_test(), &[], PROFILING),
        (8, TestEnded, &[], PROFILING),
    ]);
}

#[test]
fn only_a_quiet_node_with_a_free_link_joins_a_network_test() {
    let with = |link| sampled(|node| node.link = link);
    let (unusable, loaded) =
        (Link::Unusable { cause: "no route".into() }, Link::Busy { traffic_mbps: 500.0 });
    let cases = [
        (with(None), None, None),
        (with(Some(unusable)), None, Some("no route")),
        (with(Some(loaded)), None, Some("it is busy: its network carries 500 Mb/s")),
        (busy(), BUSY, BUSY),
        (slurm_job(), Some(SLURM_JOB), Some(SLURM_JOB)),
    ];
    for (sample, to_profile, to_test) in cases {
        let state = play(&[(0, sample, &[], to_profile), (1, network_test(), &[], to_profile)]);
        assert_eq!(state.test_obstacle().as_deref(), to_test);
    }
}

#[test]
fn a_node_that_is_set_aside_does_not_wait_out_its_pause() {
    let asking = |is_set_aside| {
        let reply =
            LoadReply { profile_due: Some(Due::Asked), profile_now: true, ..LoadReply::default() };
        Input::Replied(LoadReply { is_set_aside, ..reply })
    };
    let work = Input::Polled { other_cores: 3.0, has_descendants: false };
    play(&[
        (0, asking(false), START, PROFILING),
        (1, work.clone(), GIVE_WAY, GAVE_WAY),
        (1, asking(true), START, PROFILING),
        (2, work, GIVE_WAY, GAVE_WAY),
        (2, asking(true), &[], GAVE_WAY),
    ]);
}

#[test]
fn a_burn_in_runs_once_for_each_order_and_stops_when_that_is_withdrawn() {
    let order = |second| BurnInOrder {
        ordered_at: chrono::DateTime::from_timestamp(second, 0).unwrap(),
        seconds: 60.0,
    };
    let told = |order| Input::Replied(LoadReply { burn_in: order, ..LoadReply::default() });
    let job = Input::Sampled(Conditions { has_slurm_job: true, ..Conditions::default() });
    let steps = [
        (told(Some(order(1))), vec![Action::StartBurnIn(order(1))]),
        (told(Some(order(1))), vec![]),
        (told(None), vec![Action::StopBurnIn]),
        (told(Some(order(2))), vec![]),
        (Input::BurnInEnded, vec![]),
        (told(Some(order(1))), vec![]),
        (job, vec![]),
        (told(Some(order(2))), vec![Action::RefuseBurnIn(order(2), SLURM_JOB.into())]),
        (told(Some(order(2))), vec![]),
    ];
    steps.into_iter().fold(State::new(None, Duration::ZERO), |state, (input, expected)| {
        let (next, actions) = state.step(input.clone(), Instant::now());
        assert_eq!(actions, expected, "{input:?}");
        next
    });
}
