//! A node that is throttled for heat is suspected, and never degraded for that alone.

use profiler_tests::{Server, each, eventually, load};
use serde_json::json;

use crate::service::measure;

#[test]
fn a_hot_node_among_cool_twins_under_load_is_tested_once() {
    let server = Server::with("profiles.confirm_after = '0s'", &[]);
    let report = |node, cores, is_hot| {
        let mut report = load(node, cores);
        report["agent"]["cpu_overheats"] = json!(is_hot);
        server.post("load", &report).ok()["profile_due"].clone()
    };
    let kinds = || each(&server.get("findings")["findings"], "kind");
    ["hot", "cool", "idle"].into_iter().for_each(|node| measure(&server, node, 100.0));
    report("hot", 8.0, true);
    report("idle", 0.0, false);
    std::thread::sleep(std::time::Duration::from_secs(3));
    assert_eq!(kinds(), json!([]), "an idle twin proves nothing");

    report("cool", 8.0, false);
    eventually("it is suspected", || kinds() == json!(["overheating"]));
    assert!(server.profiler(&["findings"]).ok().contains("unlike in 1 twin under load"));
    assert_eq!(server.get("nodes/hot")["labels"]["health"], "ok");
    assert_eq!(report("hot", 8.0, true), "finding");

    measure(&server, "hot", 100.0);
    report("hot", 8.0, true);
    std::thread::sleep(std::time::Duration::from_secs(3));
    assert_eq!(server.events_of("hot"), ["finding_opened", "finding_closed"]);
}
