//! `--local`: the server's own machine is its first node.

use anyhow::Result;
use clap::Parser;
use profiler_client::cli::{ProfileArgs, profile_table};

use crate::app::App;

#[derive(Parser)]
struct Defaults {
    #[command(flatten)]
    profile: ProfileArgs,
}

pub(crate) async fn run(app: App, url: String) {
    match profile(&app).await {
        Ok(()) => println!("\nOpen {url}/"),
        Err(error) => tracing::error!("cannot profile this machine: {error:#}"),
    }
}

async fn profile(app: &App) -> Result<()> {
    let args = Defaults::try_parse_from(["profile"])?.profile;
    let profile = tokio::task::spawn_blocking(move || args.measure()).await??;
    app.store.add_profiles(std::slice::from_ref(&profile), chrono::Utc::now()).await?;
    app.changed.notify_one();
    println!("\n{}", profile_table(&profile));
    Ok(())
}
