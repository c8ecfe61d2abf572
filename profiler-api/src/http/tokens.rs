//! Tokens, for deployment tools that cannot reach the database.

use axum::Json;
use axum::extract::State;
use utoipa_axum::routes;

use super::caller::{Admin, TokenHolder};
use super::extract::Body;
use super::{Failure, Reply, Routes};
use crate::access::{self, Issued};
use crate::app::App;
use crate::identity::{Identity, TokenRequest};

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(issue_token)).routes(routes!(own_token))
}

/// Issue a token
#[utoipa::path(post, path = "/tokens", tag = "server", request_body = TokenRequest, responses((status = 200, body = Issued)))]
async fn issue_token(
    admin: Admin,
    State(app): State<App>,
    Body(request): Body<TokenRequest>,
) -> Reply<Issued> {
    request.validate().map_err(Failure::invalid)?;
    if admin.dry_run {
        return Ok(Json(Issued {
            id: 0,
            role: request.role,
            name: request.name,
            token: String::new(),
        }));
    }
    Ok(Json(access::issue(&app.store, request, &admin.name).await?))
}

/// Whom the token of this request stands for
#[utoipa::path(get, path = "/tokens/self", tag = "server", responses((status = 200, body = Identity)))]
async fn own_token(TokenHolder(identity): TokenHolder) -> Json<Identity> {
    Json(identity)
}
