//! Takes profiles in, and gives them back.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use profiler_core::api::{Import, MAX_IMPORT_BYTES, MAX_IMPORT_PROFILES, ProfilePage, Receipt};
use profiler_core::profile::Profile;
use utoipa_axum::routes;

use super::caller::{Admin, Reader, Reporter};
use super::extract::{Body, Query};
use super::nodes::Named;
use super::page::Paging;
use super::{Failure, Reply, Routes};
use crate::app::App;
use crate::leader;

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_profiles, add_profile))
        .routes(routes!(list_node_profiles))
        .routes(routes!(import))
}

fn check(profile: &Profile) -> Result<(), Failure> {
    profile.validate().map_err(|error| {
        Failure::invalid(format!("the profile of {} is refused: {error}", profile.node))
    })
}

/// Report the JSON that `profiler-client profile` prints
///
/// A success means that it is committed. Sent twice, it is stored once.
#[utoipa::path(post, path = "/profiles", tag = "profiles", request_body = Profile, responses((status = 200, body = Receipt)))]
async fn add_profile(
    reporter: Reporter,
    State(app): State<App>,
    Body(profile): Body<Profile>,
) -> Reply<Receipt> {
    reporter.speaks_for(&profile.node)?;
    check(&profile)?;
    let receipt = app.store.add_profiles(&[profile], chrono::Utc::now()).await?;
    app.changed.notify_one();
    Ok(Json(receipt))
}

/// Store many profiles, all or none, and wait for the regrouping
#[utoipa::path(post, path = "/imports", tag = "profiles", request_body = Import, responses((status = 200, body = Receipt)))]
async fn import(
    _: Admin,
    State(app): State<App>,
    Body(import): Body<Import, MAX_IMPORT_BYTES>,
) -> Reply<Receipt> {
    if import.profiles.len() > MAX_IMPORT_PROFILES {
        return Err(Failure::new(
            StatusCode::PAYLOAD_TOO_LARGE,
            format!("an import holds at most {MAX_IMPORT_PROFILES} profiles"),
        ));
    }
    import.profiles.iter().try_for_each(check)?;
    let receipt = app.store.add_profiles(&import.profiles, chrono::Utc::now()).await?;
    drop(import);
    leader::settled(&app).await?;
    Ok(Json(receipt))
}

/// Every profile, in the order of arrival
#[utoipa::path(get, path = "/profiles", tag = "profiles", params(Paging), responses((status = 200, body = ProfilePage)))]
async fn list_profiles(
    _: Reader,
    State(app): State<App>,
    Query(paging): Query<Paging>,
) -> Reply<ProfilePage> {
    let (profiles, next_cursor) = paging.cut_rows(app.store.profiles(paging.slice()?).await?);
    Ok(Json(ProfilePage { profiles, next_cursor }))
}

/// One node's profiles, newest first
#[utoipa::path(get, path = "/nodes/{name}/profiles", tag = "profiles", params(Named, Paging), responses((status = 200, body = ProfilePage)))]
async fn list_node_profiles(
    _: Reader,
    State(app): State<App>,
    Named { name }: Named,
    Query(paging): Query<Paging>,
) -> Reply<ProfilePage> {
    let (profiles, next_cursor) =
        paging.cut_rows(app.store.profiles_of(&name, paging.slice()?).await?);
    Ok(Json(ProfilePage { profiles, next_cursor }))
}
