//! Takes profiles in, and gives them back.

use axum::extract::State;
use axum::http::StatusCode;
use axum::{Extension, Json};
use chrono::Datelike;
use profiler_core::Time;
use profiler_core::api::{Import, MAX_IMPORT_BYTES, MAX_IMPORT_PROFILES, ProfilePage, Receipt};
use profiler_core::profile::Profile;
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;

use super::admission::ArrivalTime;
use super::caller::{Admin, Reader, Reporter, spend};
use super::extract::{Body, DryRun, Query};
use super::nodes::Named;
use super::page::Paging;
use super::{Failure, Reply, Routes};
use crate::access::Allowance;
use crate::app::App;
use crate::store::Source;

/// Each profile costs a row and a regrouping, so it counts as at least this large.
const LEAST_PROFILE_BYTES: usize = 4 << 10;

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

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct ProfileQuery {
    /// The present time by the sender's clock. The server corrects `taken_at` by how far off it is.
    #[param(value_type = Option<String>, format = DateTime)]
    sent_at: Option<Time>,
}

/// Report the JSON that `profiler-client profile` prints
///
/// A success means that it is committed. Sent twice, it is stored once.
#[utoipa::path(post, path = "/profiles", tag = "profiles", request_body = Profile, params(ProfileQuery), responses((status = 200, body = Receipt)))]
async fn add_profile(
    reporter: Reporter,
    State(app): State<App>,
    Extension(ArrivalTime(arrived)): Extension<ArrivalTime>,
    Query(ProfileQuery { sent_at }): Query<ProfileQuery>,
    Query(DryRun { dry_run }): Query<DryRun>,
    Body(profile): Body<Profile>,
) -> Reply<Receipt> {
    let client = reporter.speaks_for(&profile.node)?;
    check(&profile)?;
    if dry_run {
        return Ok(Json(Receipt::default()));
    }
    if sent_at.is_some_and(|time| !(1970..=9999).contains(&time.year())) {
        return Err(Failure::invalid("sent_at must be between 1970 and 9999"));
    }
    let size =
        || serde_json::to_vec(&profile).map_or(0, |json| json.len()).max(LEAST_PROFILE_BYTES);
    spend(&app, &client, Allowance::ProfileBytes, size)?;
    let now = chrono::Utc::now();
    // The time that the body took to arrive is no error of the sender's clock.
    let sent_at = sent_at.map(|time| time + (now - arrived));
    let source = Source::Report { sent_at };
    let receipt = app.store.add_profiles(vec![profile], source, now).await?;
    app.changed.notify_one();
    Ok(Json(receipt))
}

/// Store many profiles, all or none, and wait for the regrouping
#[utoipa::path(post, path = "/imports", tag = "profiles", request_body = Import, responses((status = 200, body = Receipt)))]
async fn import(
    admin: Admin,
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
    if admin.dry_run {
        return Ok(Json(Receipt::default()));
    }
    let receipt = app
        .store
        .add_profiles(import.profiles, Source::Import { actor: &admin.name }, chrono::Utc::now())
        .await?;
    app.wait_until_shown().await?;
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
