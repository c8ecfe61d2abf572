//! Extractors that admit a request, or refuse it before its body is read.

use std::net::{IpAddr, SocketAddr};
use std::time::Instant;

use axum::extract::{ConnectInfo, FromRequestParts};
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use profiler_core::name::NodeName;

use super::problem::Failure;
use crate::access::{Client, Identity, Role};
use crate::app::App;

macro_rules! callers {
    ($($(#[$doc:meta])* $name:ident: $role:ident;)*) => {$(
        $(#[$doc])*
        pub(super) struct $name;

        impl FromRequestParts<App> for $name {
            type Rejection = Failure;

            async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Failure> {
                admit(parts, app, Role::$role).await.map(|_| Self)
            }
        }
    )*};
}

callers! {
    Admin: Admin;
    Collector: Collector;
    /// A reader or an admin, or anyone where reads are open.
    Reader: Reader;
}

/// The holder of any valid token.
pub(super) struct Holder(pub(super) Identity);

impl FromRequestParts<App> for Holder {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Failure> {
        authenticate(parts, app).await?.map(Self).ok_or_else(no_token)
    }
}

/// A node, or an admin, who may speak for any.
pub(super) struct Reporter(Option<String>);

impl FromRequestParts<App> for Reporter {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Failure> {
        let identity = admit(parts, app, Role::Node).await?;
        Ok(Self(
            identity.filter(|identity| identity.role == Role::Node).map(|identity| identity.name),
        ))
    }
}

impl Reporter {
    pub(super) fn speaks_for(&self, node: &NodeName) -> Result<(), Failure> {
        match &self.0 {
            Some(own) if own != node.as_str() => Err(Failure::new(
                StatusCode::FORBIDDEN,
                format!("this token is for the node {own}, and may not report for {node}"),
            )),
            _ => Ok(()),
        }
    }
}

async fn admit(parts: &Parts, app: &App, needed: Role) -> Result<Option<Identity>, Failure> {
    match authenticate(parts, app).await? {
        anyone if needed == Role::Reader && app.gate.open_reads => Ok(anyone),
        Some(identity) if identity.role == needed || identity.role == Role::Admin => {
            Ok(Some(identity))
        }
        Some(Identity { role, .. }) => {
            let detail = format!(
                "this needs the role {}, and the token has the role {}",
                needed.name(),
                role.name()
            );
            Err(Failure::new(StatusCode::FORBIDDEN, detail))
        }
        None => Err(no_token()),
    }
}

fn no_token() -> Failure {
    let detail =
        "this needs a token: set PROFILER_TOKEN, or send the header Authorization: Bearer TOKEN";
    Failure::new(StatusCode::UNAUTHORIZED, detail)
}

/// Who is calling, if they bring a token. A wrong token, or too many requests, is a failure.
async fn authenticate(parts: &Parts, app: &App) -> Result<Option<Identity>, Failure> {
    let peer = parts
        .extensions
        .get::<ConnectInfo<SocketAddr>>()
        .map_or(IpAddr::from([0; 4]), |peer| peer.ip());
    let identity = match bearer_token(parts) {
        Some(token) => Some(identify(app, token, peer).await?),
        None => None,
    };
    let client = identity.clone().map_or(Client::Anonymous(peer), Client::Known);
    within_rate(app, &client)?;
    app.gate.limiter.charge(client, Instant::now());
    Ok(identity)
}

fn bearer_token(parts: &Parts) -> Option<&str> {
    let (scheme, token) =
        parts.headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

async fn identify(app: &App, token: &str, peer: IpAddr) -> Result<Identity, Failure> {
    if let Some(identity) = app.gate.recall(app, token).await? {
        return Ok(identity);
    }
    within_rate(app, &Client::Guessing(peer))?;
    app.gate.look_up(app, token).await?.ok_or_else(|| {
        app.gate.limiter.charge(Client::Guessing(peer), Instant::now());
        Failure::new(StatusCode::UNAUTHORIZED, "the token is wrong or has been revoked")
    })
}

fn within_rate(app: &App, client: &Client) -> Result<(), Failure> {
    if !app.gate.limiter.is_over(client, Instant::now()) {
        return Ok(());
    }
    let what = if matches!(client, Client::Guessing(_)) { "wrong tokens" } else { "requests" };
    let detail =
        format!("more than {} {what} a second: slow down", client.rate().unwrap_or_default());
    Err(Failure::new(StatusCode::TOO_MANY_REQUESTS, detail))
}
