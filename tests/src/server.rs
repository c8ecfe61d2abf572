//! A server on a port of its own: on SQLite, or on Postgres where `PROFILER_TEST_POSTGRES` names one.

use std::process::Command;
use std::sync::Arc;

use serde_json::{Value, json};

use crate::{Home, Ran, Running, eventually};

pub struct Server {
    pub process: Running,
    pub home: Arc<Home>,
    pub url: String,
    pub token: String,
    pub database_url: String,
    args: Vec<String>,
    agent: ureq::Agent,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub content_type: String,
    pub text: String,
}

impl Reply {
    #[track_caller]
    pub fn ok(self) -> Value {
        assert_eq!(self.status, 200, "{self:?}");
        serde_json::from_str(&self.text).unwrap()
    }

    #[track_caller]
    pub fn is_problem(&self, status: u16, cause: &str) {
        let problem: Value = serde_json::from_str(&self.text).unwrap_or_default();
        let named = problem["detail"].as_str().is_some_and(|detail| detail.contains(cause));
        let typed = self.content_type == "application/problem+json" && problem["status"] == status;
        assert!(self.status == status && typed && named, "expected {status} {cause:?} of {self:?}");
    }
}

/// The URL of a new Postgres database, or nothing where the tests run on SQLite.
///
/// `PROFILER_TEST_POSTGRES` is the folder of the server's socket.
pub fn new_database(home: &Home) -> String {
    let Some(socket) =
        std::env::var("PROFILER_TEST_POSTGRES").ok().filter(|socket| !socket.is_empty())
    else {
        return String::new();
    };
    let name: String = home.path("").chars().filter(char::is_ascii_alphanumeric).collect();
    Ran::of(Command::new("createdb").args(["-h", &socket, "-U", "profiler", &name])).ok();
    format!("postgres:///{name}?host={socket}&user=profiler")
}

impl Server {
    pub fn start() -> Self {
        Self::with("", &[])
    }

    /// With this configuration file and these flags.
    pub fn with(config: &str, args: &[&str]) -> Self {
        Self::in_home(Home::default(), config, args)
    }

    pub fn in_home(home: Home, config: &str, args: &[&str]) -> Self {
        home.write("server.toml", config);
        let database_url = new_database(&home);
        Self::launch(
            Arc::new(home),
            database_url,
            args.iter().map(ToString::to_string).collect(),
            "127.0.0.1:0",
        )
    }

    /// On the SQLite file in `home`, or on a Postgres database that `restore` fills, given its URL.
    pub fn restored(home: Home, config: &str, restore: impl FnOnce(&str)) -> Self {
        home.write("server.toml", config);
        let database_url = new_database(&home);
        if !database_url.is_empty() {
            restore(&database_url);
        }
        Self::launch(Arc::new(home), database_url, Vec::new(), "127.0.0.1:0")
    }

    pub fn on_database(url: &str) -> Self {
        let home = Home::default();
        home.write("server.toml", "");
        Self::launch(Arc::new(home), url.into(), Vec::new(), "127.0.0.1:0")
    }

    /// Another server on the same database.
    pub fn replica(&self) -> Self {
        Self::launch(self.home.clone(), self.database_url.clone(), self.args.clone(), "127.0.0.1:0")
    }

    /// Kills the server, and starts it again at the same address.
    pub fn restart(&mut self) {
        self.process.kill();
        let address = self.url.split_once("://").unwrap().1;
        *self =
            Self::launch(self.home.clone(), self.database_url.clone(), self.args.clone(), address);
    }

    /// Restarts the server with other flags.
    pub fn restart_with(&mut self, args: &[&str]) {
        self.args = args.iter().map(ToString::to_string).collect();
        self.restart();
    }

    fn launch(home: Arc<Home>, database_url: String, args: Vec<String>, address: &str) -> Self {
        let mut command = home.command("profiler-api", &["serve", "--config", "server.toml"]);
        command.env("PROFILER_LISTEN", address).env("PROFILER_DATABASE_URL", &database_url);
        let mut process = Running::start(command.args(&args));
        let mut url = None;
        eventually("the server listens", || {
            assert!(!process.has_ended(), "the server has ended");
            url = process.log().split_inclusive('\n').find_map(|line| {
                Some(line.strip_prefix("Listening on ")?.strip_suffix('\n')?.to_owned())
            });
            url.is_some()
        });
        let token = std::fs::read_to_string(home.path(".local/share/cluster-profiler/admin-token"))
            .unwrap();
        profiler_remote::install_tls();
        let agent = ureq::Agent::config_builder()
            .http_status_as_error(false)
            .proxy(None)
            .max_idle_connections(0)
            .build()
            .into();
        Self {
            process,
            home,
            url: url.unwrap(),
            token: token.trim().into(),
            database_url,
            args,
            agent,
        }
    }

    /// A GET, or with a body a POST. `path` is under `/api/v1/` unless it begins with a slash.
    pub fn try_request(
        &self,
        token: Option<&str>,
        path: &str,
        body: Option<&str>,
    ) -> Result<Reply, ureq::Error> {
        let url =
            format!("{}{}{path}", self.url, if path.starts_with('/') { "" } else { "/api/v1/" });
        let mut request = ureq::http::Request::builder()
            .method(if body.is_some() { "POST" } else { "GET" })
            .uri(url);
        if let Some(token) = token {
            request = request.header("Authorization", format!("Bearer {token}"));
        }
        let mut reply = match body {
            Some(body) => self.agent.run(request.body(body)?)?,
            None => self.agent.run(request.body(())?)?,
        };
        let content_type = reply.body().mime_type().unwrap_or_default().into();
        Ok(Reply {
            status: reply.status().as_u16(),
            content_type,
            text: reply.body_mut().read_to_string()?,
        })
    }

    pub fn request(&self, token: Option<&str>, path: &str, body: Option<&str>) -> Reply {
        self.try_request(token, path, body).unwrap()
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.request(Some(&self.token), path, None).ok()
    }

    pub fn post(&self, path: &str, body: &Value) -> Reply {
        self.request(Some(&self.token), path, Some(&body.to_string()))
    }

    /// Stores the profiles, and waits for the regrouping.
    #[track_caller]
    pub fn import(&self, profiles: impl IntoIterator<Item = Value>) -> Value {
        self.post("imports", &json!({ "profiles": Vec::from_iter(profiles) })).ok()
    }

    /// A client of this server, which finds the admin token in their common home.
    pub fn command(&self, program: &str, args: &[&str]) -> Command {
        let mut command = self.home.command(program, args);
        command.env("PROFILER_SERVER", &self.url).env("PROFILER_DATABASE_URL", &self.database_url);
        command
    }

    pub fn profiler(&self, args: &[&str]) -> Ran {
        Ran::of(&mut self.command("profiler", args))
    }

    /// Runs SQL on its database, and returns what that prints.
    pub fn sql(&self, statement: &str) -> String {
        let mut command;
        if self.database_url.is_empty() {
            let file = self.home.path(".local/share/cluster-profiler/profiler.db");
            command = Command::new("sqlite3");
            command.args(["-cmd", ".timeout 60000", &file, statement]);
        } else {
            command = Command::new("psql");
            command.args([&self.database_url, "-At", "-v", "ON_ERROR_STOP=1", "-c", statement]);
        }
        Ran::of(&mut command).ok().trim().into()
    }

    /// The kinds of a node's events, oldest first.
    pub fn events_of(&self, node: &str) -> Vec<String> {
        let page = self.get(&format!("events?node={node}"));
        let events = crate::items(&page["events"]).iter().rev();
        events.map(|event| event["kind"].as_str().unwrap().into()).collect()
    }

    /// The text of `/metrics`.
    pub fn metrics(&self) -> String {
        self.request(Some(&self.token), "/metrics", None).text
    }

    pub fn issue(&self, role: &str, name: &str) -> String {
        Ran::of(&mut self.command("profiler-api", &["token", "issue", role, name]))
            .ok()
            .trim()
            .into()
    }
}
