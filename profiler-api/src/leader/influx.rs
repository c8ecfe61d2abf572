//! Pushes the cluster's figures to InfluxDB 1.x or 2.x. Its being down stops nothing else.

mod lines;

use std::time::Duration;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use crate::app::{App, Shared};
use crate::config::Influx;
use crate::errors::causes;
use crate::store::{Document, Slice};

const TIMEOUT: Duration = Duration::from_secs(10);
const READINGS_A_PUSH: i64 = 5000;
const REFUSALS_OF_POINTS: [&str; 3] = ["partial write", "unable to parse", "failed to parse"];

/// The last reading that InfluxDB has, so that those from an outage follow later.
#[derive(Default, Serialize, Deserialize)]
struct Pushed(Option<i64>);

impl Document for Pushed {
    const NAME: &str = "influx";
}

pub(super) async fn run(app: App) {
    let Some(url) = &app.config.influx.url else { return };
    let mut last_trouble = None;
    loop {
        let trouble = push(&app, url).await.err().map(|error| causes(error.as_ref()));
        match &trouble {
            _ if trouble == last_trouble => {}
            Some(trouble) => tracing::warn!("cannot push to InfluxDB: {trouble}"),
            None => tracing::info!("InfluxDB answers again"),
        }
        last_trouble = trouble;
        tokio::time::sleep(app.config.influx.every).await;
    }
}

async fn push(app: &Shared, url: &str) -> Result<()> {
    let Pushed(after) = app.store.document().await?;
    let readings = app.store.readings(None, Slice { after, limit: READINGS_A_PUSH }).await?;
    let body = lines::of(&*app.cluster().await?, readings.iter().map(|(_, reading)| reading));
    let (url, settings) = (url.trim_end_matches('/').to_owned(), app.config.influx.clone());
    let refusal = tokio::task::spawn_blocking(move || write(&url, &settings, &body)).await??;
    if let Some((id, _)) = readings.last() {
        app.store.put(&Pushed(Some(*id))).await?;
    }
    refusal.map_or(Ok(()), |reason| Err(anyhow::anyhow!("some points were refused: {reason}")))
}

/// Returns why InfluxDB refused some of the points, which it would refuse again.
fn write(url: &str, settings: &Influx, body: &str) -> Result<Option<String>> {
    let agent = crate::outbound::agent(&url.parse()?, TIMEOUT);
    let post = |path: &str, query: &[(&str, &str)], body: &str| -> Result<(u16, String)> {
        let mut request = agent.post(format!("{url}{path}")).query_pairs(query.iter().copied());
        if let Some(token) = &settings.token {
            request = request.header("Authorization", format!("Token {token}"));
        }
        let mut reply = request.send(body)?;
        Ok((
            reply.status().as_u16(),
            reply.body_mut().read_to_string()?.trim().chars().take(300).collect(),
        ))
    };
    let write = || match &settings.org {
        Some(org) => post(
            "/api/v2/write",
            &[("org", org), ("bucket", &settings.database), ("precision", "ms")],
            body,
        ),
        None => post("/write", &[("db", &settings.database), ("precision", "ms")], body),
    };
    let mut reply = write()?;
    if reply.0 == 404 && settings.org.is_none() {
        post("/query", &[("q", &format!("CREATE DATABASE {:?}", settings.database))], "")?;
        reply = write()?;
    }
    let (status, text) = reply;
    ensure!(status / 100 == 2 || is_about_the_points(status, &text), "HTTP {status}: {text}");
    Ok((status >= 400).then_some(text))
}

/// Whether InfluxDB itself refused the points. A wrong setting, a proxy, or plain HTTP to a TLS port may give 400 too.
fn is_about_the_points(status: u16, text: &str) -> bool {
    matches!(status, 400 | 422) && REFUSALS_OF_POINTS.iter().any(|words| text.contains(words))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_refusal_of_the_points_themselves_lets_them_go() {
        assert!(is_about_the_points(400, r#"{"error":"partial write: field type conflict"}"#));
        assert!(!is_about_the_points(400, "Client sent an HTTP request to an HTTPS server."));
        assert!(!is_about_the_points(400, r#"{"error":"database is required"}"#));
    }
}
