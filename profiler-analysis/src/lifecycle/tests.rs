use super::Happening::*;
use super::*;

const TAKEN_OUT: Happening = TakenOut { actor: "ada", reason: "new fan", until: Some(time(50)) };
const RETURNED: Happening = Returned { actor: "ada", skips_test: false };
const VOUCHED_FOR: Happening = Returned { actor: "ada", skips_test: true };

const fn time(seconds: i64) -> Time {
    Time::from_timestamp(seconds, 0).unwrap()
}

/// The life cycle after these happenings, each at its second.
fn played(happenings: &[(i64, Happening)]) -> Lifecycle {
    let step = |before: Lifecycle, &(second, happening)| {
        before.after(happening, &"n1".parse().unwrap(), time(second)).0
    };
    happenings.iter().fold(Lifecycle::default(), step)
}

/// The state and the event, or `.` where nothing happens.
fn outcome(before: &Lifecycle, happening: Happening) -> String {
    let (after, event) = before.after(happening, &"n1".parse().unwrap(), time(100));
    let is_unchanged =
        (&after.service, after.offline_since) == (&before.service, before.offline_since);
    let state = match &after.service {
        _ if is_unchanged && event.is_none() => return ".".into(),
        Service::In => "in".into(),
        Service::Out(out) => format!("{:?}@{}", out.state, out.since.timestamp()),
        Service::Retired { reason, since } => format!("{reason:?}@{}", since.timestamp()),
    };
    let offline = if after.offline_since.is_some() { "+off" } else { "" };
    let event = event.map(|event| format!(":{}", event.kind.as_str())).unwrap_or_default();
    format!("{state}{offline}{event}")
}

#[test]
fn each_happening_in_service_and_in_retirement() {
    let states = [
        Lifecycle::default(),
        played(&[(10, ReportsMissed { last_report: time(10) })]),
        played(&[(10, RetiredByAdmin { actor: "ada" })]),
        played(&[(10, SilenceLasted { cutoff: time(0) })]),
        played(&[(10, NodeStayedDeleted)]),
    ];
    let [silence, deleted, admin, admin_before] =
        ["Silence@100", "NodeDeleted@100", "Admin@100", "Admin@10"]
            .map(|state| format!("{state}:node_retired"));
    let back = "in:node_in_service";
    let table: [(_, [&str; 5]); 16] = [
        (AgentConnected, [".", ".", ".", "in", "."]),
        (LoadReported { at: time(90) }, [".", "in:node_returned", ".", ".", "."]),
        (LoadReported { at: time(10) }, ["."; 5]),
        (ReportsMissed { last_report: time(50) }, ["in+off:node_offline", ".", ".", ".", "."]),
        (SilenceLasted { cutoff: time(20) }, [&silence, &silence, ".", ".", "."]),
        (Profiled, [".", ".", "in", "in", "in"]),
        (Replaced, [".", "in", "in", "in", "in"]),
        (NodeRegistered, [".", ".", ".", ".", "in"]),
        (NodeStayedDeleted, [&deleted, &deleted, ".", ".", "."]),
        (
            RetiredByAdmin { actor: "ada" },
            [&admin, &admin, &admin_before, &admin_before, &admin_before],
        ),
        (Degraded, ["."; 5]),
        (Recovered { needs_test: false }, ["."; 5]),
        (
            Recovered { needs_test: true },
            [
                "AwaitingTest@100:node_awaiting_test",
                "AwaitingTest@100+off:node_awaiting_test",
                ".",
                ".",
                ".",
            ],
        ),
        (Passed { at: time(90) }, ["."; 5]),
        (
            TAKEN_OUT,
            [
                "Maintenance@100:maintenance_started",
                "Maintenance@100+off:maintenance_started",
                ".",
                ".",
                ".",
            ],
        ),
        (RETURNED, [".", ".", back, back, back]),
    ];
    for (happening, expected) in table {
        assert_eq!(
            states.each_ref().map(|state| outcome(state, happening)),
            expected,
            "{happening:?}"
        );
    }
}

#[test]
fn each_happening_out_of_service() {
    let states = [
        played(&[(10, TAKEN_OUT)]),
        played(&[(5, TAKEN_OUT), (10, RETURNED)]),
        played(&[(5, Degraded), (10, Recovered { needs_test: true })]),
        played(&[(10, Degraded); 3]),
    ];
    let back = "in:node_in_service";
    let table: [(_, [&str; 4]); 13] = [
        (SilenceLasted { cutoff: time(20) }, ["."; 4]),
        (Profiled, ["."; 4]),
        (Replaced, [".", ".", "in", "in"]),
        (
            NodeStayedDeleted,
            [".", ".", "NodeDeleted@100:node_retired", "NodeDeleted@100:node_retired"],
        ),
        (Degraded, ["."; 4]),
        (Recovered { needs_test: false }, ["."; 4]),
        (Recovered { needs_test: true }, [".", "AwaitingTest@100", "AwaitingTest@100", "."]),
        (Passed { at: time(9) }, ["."; 4]),
        (Passed { at: time(90) }, [".", back, back, "."]),
        (TAKEN_OUT, ["Maintenance@100:maintenance_started"; 4]),
        (PeriodEnded, ["Maintenance@10:maintenance_overrun", ".", ".", "."]),
        (RETURNED, ["AwaitingTest@100:node_awaiting_test"; 4]),
        (VOUCHED_FOR, [back; 4]),
    ];
    for (happening, expected) in table {
        assert_eq!(
            states.each_ref().map(|state| outcome(state, happening)),
            expected,
            "{happening:?}"
        );
    }
}

#[test]
fn a_retirement_does_not_end_maintenance() {
    let retired = played(&[(10, TAKEN_OUT), (20, RetiredByAdmin { actor: "ada" })]);
    assert_eq!(
        [Profiled, RETURNED, VOUCHED_FOR, Replaced].map(|happening| outcome(&retired, happening)),
        ["Maintenance@10", "AwaitingTest@100:node_awaiting_test", "in:node_in_service", "in"]
    );
}

#[test]
fn a_burn_in_ends_with_a_test_or_with_the_node_as_it_was() {
    let order = (20, BurnInOrdered { actor: "ada", seconds: 60.0 });
    let states =
        [played(&[order]), played(&[(10, TAKEN_OUT), order]), played(&[order, (30, TAKEN_OUT)])];
    let ended = |second, has_run| {
        let happening = BurnInEnded { ordered_at: Some(time(second)), has_run };
        states.each_ref().map(|state| outcome(state, happening))
    };
    assert_eq!(ended(20, true), ["AwaitingTest@100:node_awaiting_test", "Maintenance@10", "."]);
    assert_eq!(ended(20, false), ["in:node_in_service", "Maintenance@10", "."]);
    assert_eq!(ended(19, true), ["."; 3]);
    assert_eq!([21, 25].map(|second| states[0].due_burn_in(time(second)).is_some()), [false, true]);
}

#[test]
fn only_three_faults_within_a_week_and_since_the_last_return_keep_a_node_out() {
    let day = |day: i64, happening| (day * 86_400, happening);
    let is_kept_out =
        |days: &[(i64, Happening)]| played(days).since_when(OutState::KeptOut).is_some();
    assert!(is_kept_out(&[0, 3, 6].map(|on| day(on, Degraded))));
    assert!(!is_kept_out(&[0, 4, 8].map(|on| day(on, Degraded))));
    for between in [vec![Degraded, VOUCHED_FOR], vec![TAKEN_OUT, Degraded, Degraded, VOUCHED_FOR]] {
        let all = [Degraded, Degraded].into_iter().chain(between).chain([Degraded]);
        assert!(!is_kept_out(&Vec::from_iter(all.map(|happening| day(0, happening)))));
    }
}

#[test]
fn silence_is_planned_until_the_period_ends_and_while_a_returning_node_boots() {
    let excused = |happenings: &[(i64, Happening)], is_closed| {
        [40, 60, 2000].map(|second| played(happenings).excuses_silence(is_closed, time(second)))
    };
    assert_eq!([excused(&[], false), excused(&[], true)], [[false; 3], [true; 3]]);
    assert_eq!(excused(&[(10, TAKEN_OUT)], true), [true, false, false]);
    assert_eq!(excused(&[(10, TAKEN_OUT), (20, RETURNED)], true), [true, true, false]);
}
