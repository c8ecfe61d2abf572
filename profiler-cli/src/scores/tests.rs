use profiler_core::metric::Metric;
use profiler_core::profile::WarningKind;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

const CLEAN: &str = "node,time,cpu_single,seq_read\na1,2026-01-02,1234.5,80\na2,2026-01-31,2000,\n";

fn read(text: &str) -> Result<Vec<Profile>> {
    parse(text, TableOptions::default(), &Catalogue::default(), drop)
}

fn refusal(text: &str) -> String {
    format!("{:#}", read(text).unwrap_err())
}

#[test]
fn a_table_as_people_save_it_reads_as_the_clean_one() {
    let saved = [
        "Node;Time;CPU single;Seq-Read (MB/s)\r\nA1;02.01.2026;1.234,5;80\r\na2;31.01.2026;2.000;\r\n",
        "Our \"fleet\"\n\nnode\ttime\tcpu_single\tseq_read\n\t\t\t\na1\t1/2/26\t1,234.5\t80\na2\t1/31/26\t2,000\tn/a\n",
        "sep=,\rnode, time, cpu_single, seq_read,\ra1, 2 Jan 2026, 1.2345E+03, 80,\ra2, 46053, 2000\rTotal,,3234.5,80",
        "seq_read,cpu_single,node,time,rack\n80,\"1 234,5\",a1,2026-01-02T01:00:00+01:00,x\n,2000,a2,\"Jan 31, 2026 12:00 AM\",y\n",
    ];
    for text in saved {
        assert_eq!(read(text).unwrap(), read(CLEAN).unwrap(), "{text}");
    }
}

#[test]
fn what_is_ambiguous_or_wrong_is_refused_with_its_line_and_cause() {
    let cases = [
        (
            "node;cpu_single\n\na;1,234",
            "line 3: cpu_single: \"1,234\" could be 1234 or 1.234: say --decimal",
        ),
        (
            "title\nnode,time,cpu_single\na,01/02/2026,1",
            "line 3: \"01/02/2026\" could be 1 February or 2 January",
        ),
        ("node,cpu_single\na,1\nb,-5", "line 3: cpu_single is -5"),
        ("node,cpu_single\na,NaN", "line 2: cpu_single is NaN"),
        ("node,cpu_single\na,1,5", "line 2: it has 3 cells"),
        ("node,cpu_single\n,1", "line 2: it has scores but no node"),
        ("node,cpu_single,CPU Single\na,1,2", "line 1: there are two columns"),
        ("node,cpu_single,hardware\na,1,\"open\nb,2,x", "line 2: a quotation mark"),
        ("node,speed\na,1", "line 1: no column is named after a metric"),
        (
            r#"{"node": "a", "suite": "s", "scores": {"cpu_single": {"value": "x"}}}"#,
            "profile 1: scores.cpu_single.value",
        ),
    ];
    for (text, expected) in cases {
        assert!(refusal(text).starts_with(expected), "{}", refusal(text));
    }
}

#[test]
fn a_score_that_is_not_declared_is_read_from_its_column_and_written_back() {
    let profiles = read("node,cpu_single,score:hpl\na,100,5\nb,,6\n").unwrap();
    let hpl = Metric::named("hpl").unwrap();
    assert_eq!(
        Vec::from_iter(profiles.iter().map(|profile| profile.scores[&hpl].value)),
        [5.0, 6.0]
    );
    assert_eq!(read(&table::write(&profiles, &Catalogue::default()).unwrap()).unwrap(), profiles);
    assert_eq!(read("node,cpu_single,Score: HPL (GFLOP/s)\na,100,5\nb,,6\n").unwrap(), profiles);
}

#[test]
fn a_hint_settles_what_the_table_leaves_open() {
    let hints = TableOptions {
        decimal: Some(numbers::DecimalMark::Comma),
        date_order: Some(dates::Order::Mdy),
        sizes: false,
    };
    let profiles =
        parse("node;time;cpu_single\na;01/02/2026;1,234", hints, &Catalogue::default(), drop)
            .unwrap();
    assert_eq!(profiles, read("node,time,cpu_single\na,2026-01-02,1.234").unwrap());
}

#[test]
fn an_export_holds_no_formula_and_keeps_warnings_and_versions() {
    let mut profile = Profile::imported("a".parse().unwrap(), [(Metric::SeqRead, 1.0)]);
    profile.hardware = Some("=SUM(A1)".into());
    profile.versions.insert(Metric::SeqRead, 2);
    profile
        .scores
        .get_mut(&Metric::SeqRead)
        .unwrap()
        .warnings
        .push(WarningKind::BusyNode.because("busy node"));
    let text = table::write(std::slice::from_ref(&profile), &Catalogue::default()).unwrap();
    assert!(text.contains(",'=SUM(A1),"));
    assert_eq!(read(&text).unwrap(), [profile]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn an_export_reads_back_exactly(value in 1e-9..1e15f64, micros in 0..4_000_000_000_000_000i64, hardware in "[-=+@'a-z]( ?[!-~]){0,20}x") {
        let mut profile = Profile::imported("a".parse().unwrap(), [(Metric::CpuSingle, value)]);
        (profile.taken_at, profile.hardware) = (profiler_core::Time::from_timestamp_micros(micros), Some(hardware));
        prop_assert_eq!(read(&table::write(std::slice::from_ref(&profile), &Catalogue::default()).unwrap()).unwrap(), [profile]);
    }

    #[test]
    fn any_rows_give_valid_profiles_or_an_error_with_a_line(rows in "[a0-9,.;:/ \"é\n-]{0,60}") {
        match read(&format!("node,time,cpu_single\n{rows}")) {
            Ok(profiles) => prop_assert!(profiles.iter().all(|profile| profile.validate().is_ok())),
            Err(error) => prop_assert!(error.to_string().starts_with("line ")),
        }
    }
}
