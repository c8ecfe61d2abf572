//! What each release in `tests/releases/` stored still opens whole.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use profiler_tests::{Home, Ran, Running, Server, eventually, items, load, profile, repository};
use serde_json::{Value, json};

fn releases() -> Vec<PathBuf> {
    let folders = fs::read_dir(repository().join("tests/releases"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let found: Vec<PathBuf> =
        folders.filter(|folder| folder.join("profiler.db").exists()).collect();
    assert!(!found.is_empty());
    found
}

fn open(release: &Path) -> Server {
    let home = Home::default();
    home.write(
        ".local/share/cluster-profiler/profiler.db",
        fs::read(release.join("profiler.db")).unwrap(),
    );
    home.write(
        ".config/cluster-profiler/profiler.toml",
        fs::read(release.join("profiler.toml")).unwrap(),
    );
    let restore = |url: &str| {
        drop(
            Ran::of(
                Command::new("psql")
                    .args([url, "-v", "ON_ERROR_STOP=1", "-f"])
                    .arg(release.join("postgres.sql")),
            )
            .ok(),
        )
    };
    Server::restored(home, &fs::read_to_string(release.join("server.toml")).unwrap(), restore)
}

/// Whether `now` has every recorded field with its value. A list must have the same items, in any order.
fn holds(now: &Value, recorded: &Value) -> bool {
    match (now, recorded) {
        (_, Value::Object(fields)) => fields.iter().all(|(key, value)| holds(&now[key], value)),
        (Value::Array(now), Value::Array(recorded)) => {
            now.len() == recorded.len()
                && recorded.iter().all(|item| now.iter().any(|own| holds(own, item)))
        }
        (Value::Number(now), Value::Number(recorded)) => now.as_f64() == recorded.as_f64(),
        _ => now == recorded,
    }
}

#[test]
fn an_old_database_opens_whole_under_its_old_settings() {
    for release in releases() {
        let (server, name) = (open(&release), release.display());
        let mut recorded: Value =
            serde_json::from_slice(&fs::read(release.join("contents.json")).unwrap()).unwrap();
        // A node that is slower than its past and than its twins has one finding, as the changelog says.
        recorded["findings"]
            .as_array_mut()
            .unwrap()
            .dedup_by_key(|it| (it["node"].clone(), it["metric"].clone()));
        // And a node that is confirmed slow is labelled by its own score.
        for node in recorded["labels"]
            .as_array_mut()
            .unwrap()
            .iter_mut()
            .filter(|node| node["name"] == "demo-old1")
        {
            node["labels"]["cpu-single-score"] = "19000".into();
        }
        let printed = |command: &str| -> Value {
            let ran = server.profiler(&Vec::from_iter(command.split(' ').chain(["--json"])));
            assert!(matches!(ran.code, Some(0 | 3)), "{name}: {command}: {ran:?}");
            serde_json::from_str(&ran.stdout).unwrap()
        };
        // A command is answered by a regrouping, so what follows is this build's own result.
        printed("reprofile demo-old1");
        assert_eq!(printed("labels")["nodes"], recorded["labels"], "{name}");
        for (command, part) in [
            ("nodes", "nodes"),
            ("export json", "profiles"),
            ("findings", "findings"),
            ("utilisation --since 3650d", "total"),
        ] {
            let now = &printed(command)[part];
            assert!(holds(now, &recorded[part]), "{name}: {command}: {now}");
        }
        let usage = printed("utilisation --since 3650d");
        let weighted = |row: &Value| row["weighted_core_hours"].as_f64().unwrap_or(0.0);
        let of_users: f64 = items(&usage["users"]).iter().map(weighted).sum();
        let unweighted = usage["total"]["core_hours"].as_f64().unwrap();
        assert!(of_users <= 1.001 * weighted(&usage["total"]).max(unweighted), "{name}: {usage}");
        // More has happened since, so there are more events.
        let events = printed("events");
        for event in items(&recorded["events"]) {
            assert!(
                items(&events["events"]).iter().any(|now| holds(now, event)),
                "{name}: {event}"
            );
        }
        for (path, list) in [
            ("nodes/demo-new1/load", "samples"),
            ("actions", "actions"),
            ("readings", "readings"),
            ("slurm", "nodes"),
        ] {
            assert_eq!(items(&server.get(path)[list]).len(), 1, "{name}: {path}");
        }
    }
}

#[test]
fn an_old_spool_is_delivered_under_an_old_configuration() {
    for release in releases() {
        let (server, config) = (Server::start(), release.join("client.toml").display().to_string());
        let mut spooled = Vec::new();
        for file in fs::read_dir(release.join("spool")).unwrap().map(Result::unwrap) {
            let text = fs::read_to_string(file.path()).unwrap();
            spooled.extend(
                text.lines()
                    .map(|line| serde_json::from_str::<Value>(line).unwrap()["taken_at"].clone()),
            );
            server.home.write(&format!("state/spool/spooled/{}", file.file_name().display()), text);
        }
        let _agent = Running::start(
            &mut server.command("profiler-client", &["--config", &config, "agent", "--no-profile"]),
        );
        let stored = || server.request(Some(&server.token), "nodes/spooled/load", None).text;
        eventually("it is delivered", || {
            spooled.iter().all(|time| stored().contains(&time.to_string()))
        });
        assert!(!spooled.is_empty());
    }
}

fn with_news(value: &mut Value) {
    match value {
        Value::Object(fields)
            if fields.contains_key("name")
                || fields.contains_key("node")
                || fields.contains_key("taken_at") =>
        {
            fields.values_mut().for_each(with_news);
            fields.insert("from_a_later_release".into(), json!({"a": [1]}));
        }
        Value::Object(fields) => fields.values_mut().for_each(with_news),
        Value::Array(list) => list.iter_mut().for_each(with_news),
        _ => {}
    }
}

#[test]
fn each_side_ignores_the_fields_of_a_newer_other() {
    let server = Server::start();
    for (path, mut body) in [("profiles", profile("a", 1, 1.0)), ("load", load("a", 1.0))] {
        with_news(&mut body);
        assert_eq!(server.post(path, &body).ok()["stored"], 1);
    }
    let mut status = server.get("status");
    with_news(&mut status);
    (status["nodes"][0]["scores"]["gpu_flops"], status["nodes"][0]["overdue"]["due"]) =
        (json!(1), json!("novel"));
    let newer = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", newer.local_addr().unwrap());
    std::thread::spawn(move || {
        use std::io::{Read, Write};
        let mut stream = newer.accept().unwrap().0;
        stream
            .read(&mut [0; 4096])
            .and_then(|_| write!(stream, "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n{status}"))
    });
    assert!(server.profiler(&["status", "--server", &url]).ok().contains("7/8"));
}
