//! `profiler-api serve`: opens the store, starts the loops, and listens until told to stop.

use std::io::IsTerminal;
use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use axum_server::Handle;
use axum_server::accept::NoDelayAcceptor;
use axum_server::tls_rustls::RustlsAcceptor;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use profiler_analysis::hardware::PriceList;
use tokio::signal::unix::{SignalKind, signal};

use super::tls;
use crate::access::{self, AccessControl};
use crate::app::{App, Shared};
use crate::config::Config;
use crate::http;
use crate::ingest;
use crate::kubernetes;
use crate::leader;
use crate::store::Store;

/// Agents that reconnect all at once wait in this queue; the kernel may shorten it.
const BACKLOG: u32 = 8192;
const SHUTDOWN_GRACE: Duration = Duration::from_secs(5);

/// A server that has begun to listen.
pub(super) struct Listening {
    pub(super) app: App,
    pub(super) url: String,
    pub(super) admin_token: String,
    /// The line with the sign-in link, if that was printed.
    pub(super) sign_in: Option<String>,
}

/// `prepare` runs before any request is answered or any loop starts. `start_more` starts whatever else is to run in this process.
#[tokio::main]
pub(super) async fn run(
    config: Config,
    prepare: impl AsyncFnOnce(&Shared) -> Result<()>,
    start_more: impl FnOnce(Listening),
) -> Result<()> {
    let webhooks = crate::webhook::configure(&config.webhooks)?;
    let listener = bind(config.listen()?)?;
    let address = listener.local_addr()?;
    let tls = tls::configure(&config).await?;
    let store = Store::open(&config).await?;
    // The demo has only made-up users.
    let open_reads = config.open_reads || (config.is_demo && address.ip().is_loopback());
    let kubernetes = kubernetes::connect(&config.kubernetes).await?;
    let pods = kubernetes.clone().zip(config.kubernetes.agent_service_account.clone());
    let admin_token =
        if config.is_demo { access::new_secret()? } else { access::admin_token(&config)? };
    // A terminal's scrollback and a browser's history outlast the server, and this token does not.
    let link_token = access::new_secret()?;
    let access = AccessControl::new(store.clone(), pods, [&admin_token, &link_token], open_reads);
    let (ingest_queue, reports) = ingest::channel();
    let terms = ingest::Terms {
        schedule: config.profiles.clone(),
        prices: PriceList::new(&config.prices()),
    };
    let app = Arc::new(Shared {
        config,
        store,
        access,
        ingest_queue,
        kubernetes,
        webhooks,
        started_at: chrono::Utc::now(),
        changed: Default::default(),
        snapshot: Default::default(),
    });

    prepare(&app).await?;
    let url = format!("{}://{address}", if tls.is_some() { "https" } else { "http" });
    println!("Listening on {url}");
    let sign_in = (std::io::stdout().is_terminal() && !app.config.is_demo)
        .then(|| sign_in_line(address, tls.is_some(), &link_token));
    sign_in.iter().for_each(|line| println!("{line}"));
    let service = http::router(app.clone()).into_make_service_with_connect_info::<SocketAddr>();
    let handle = Handle::new();
    let mut server = axum_server::from_tcp(listener)?.http1_only().handle(handle.clone());
    server.http_builder().http1().max_buf_size(http::CONNECTION_BUFFER_BYTES);
    let serving = async {
        match tls {
            Some(tls) => {
                server
                    .acceptor(RustlsAcceptor::new(tls).acceptor(NoDelayAcceptor))
                    .serve(service)
                    .await
            }
            None => server.acceptor(NoDelayAcceptor).serve(service).await,
        }
    };
    start_more(Listening { app: app.clone(), url, admin_token, sign_in });
    tokio::spawn(stop_on_signal(handle));
    tokio::select! {
        served = serving => Ok(served?),
        ended = tokio::spawn(ingest::run(app.store.clone(), terms, reports)) => ended.context("the loop that stores reports failed"),
        ended = tokio::spawn(leader::run(app)) => ended.context("the leader's loop failed"),
    }
}

fn sign_in_line(address: SocketAddr, has_tls: bool, token: &str) -> String {
    let host = match address.ip().is_unspecified() {
        true => format!("localhost:{}", address.port()),
        false => address.to_string(),
    };
    let scheme = if has_tls { "https" } else { "http" };
    format!("Open {scheme}://{host}/#token={token} to sign in as an admin until the server stops.")
}

fn bind(address: SocketAddr) -> Result<TcpListener> {
    // Each agent keeps a connection open, and the usual soft limit is 1,024 files.
    let (_, most_files) = getrlimit(Resource::RLIMIT_NOFILE)?;
    setrlimit(Resource::RLIMIT_NOFILE, most_files, most_files).ok();
    let listen = |address: SocketAddr| {
        let socket = if address.is_ipv4() {
            tokio::net::TcpSocket::new_v4()
        } else {
            tokio::net::TcpSocket::new_v6()
        }?;
        socket.set_reuseaddr(true)?;
        socket.set_keepalive(true)?;
        socket.bind(address)?;
        socket.listen(BACKLOG)?.into_std()
    };
    // `[::]` means every address, also on a kernel that has no IPv6.
    let without_ipv6 = |error: std::io::Error| match error.raw_os_error() {
        Some(nix::libc::EAFNOSUPPORT) if address.ip().is_unspecified() => {
            listen(SocketAddr::from(([0; 4], address.port())))
        }
        _ => Err(error),
    };
    listen(address)
        .or_else(without_ipv6)
        .with_context(|| format!("cannot listen on {address} (choose another with --listen)"))
}

async fn stop_on_signal(handle: Handle<SocketAddr>) -> std::io::Result<()> {
    let (mut terminate, mut interrupt) =
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    tokio::select! {
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
    }
    handle.graceful_shutdown(Some(SHUTDOWN_GRACE));
    Ok(())
}
