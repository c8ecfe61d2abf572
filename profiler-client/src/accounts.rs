//! Users and their groups, through glibc so that LDAP and SSSD work.

use std::collections::HashMap;
use std::ffi::CString;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use nix::unistd::{Group, Uid, User, getgrouplist};

/// `nobody`, and the users that systemd makes up for its services.
const SERVICE_UIDS: std::ops::RangeInclusive<u32> = 61_184..=65_535;

pub(crate) fn is_person(uid: u32, first_user_uid: u32) -> bool {
    uid != 0 && uid >= first_user_uid && !SERVICE_UIDS.contains(&uid)
}

const CACHED_FOR: Duration = Duration::from_mins(5);

#[derive(Clone, Debug)]
pub(crate) struct Account {
    pub(crate) name: String,
    /// Which of the groups of interest the user is in; `None` if a look-up failed.
    pub(crate) groups: Option<Vec<String>>,
}

pub(crate) struct Accounts {
    of_interest: Vec<String>,
    cache: HashMap<u32, Account>,
    since: Instant,
}

pub(crate) fn group(name: &str) -> Result<Group> {
    Group::from_name(name)
        .ok()
        .flatten()
        .with_context(|| format!("there is no Unix group named {name:?}"))
}

impl Accounts {
    pub(crate) fn new(groups_of_interest: Vec<String>) -> Self {
        Self { of_interest: groups_of_interest, cache: HashMap::new(), since: Instant::now() }
    }

    pub(crate) fn get(&mut self, uid: u32) -> &Account {
        if self.since.elapsed() > CACHED_FOR {
            (self.cache, self.since) = (HashMap::new(), Instant::now());
        }
        self.cache.entry(uid).or_insert_with(|| match User::from_uid(Uid::from_raw(uid)) {
            Ok(Some(user)) => {
                Account { groups: memberships(&user, &self.of_interest), name: user.name }
            }
            _ => Account { name: uid.to_string(), groups: None },
        })
    }
}

fn memberships(user: &User, of_interest: &[String]) -> Option<Vec<String>> {
    if of_interest.is_empty() {
        return Some(Vec::new());
    }
    let own = getgrouplist(&CString::new(user.name.as_str()).ok()?, user.gid).ok()?;
    Some(
        of_interest
            .iter()
            .filter(|name| group(name).is_ok_and(|group| own.contains(&group.gid)))
            .cloned()
            .collect(),
    )
}
