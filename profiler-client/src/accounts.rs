//! Users and their groups, through glibc so that LDAP and SSSD work.

use std::collections::HashMap;
use std::ffi::CString;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use nix::unistd::{Group, Uid, User, getgrouplist};

use crate::root::Dir;

const NOBODY_UIDS: [u32; 3] = [65_534, 65_535, u32::MAX - 1];

/// systemd takes its services' users from this range of ids, but a directory may have given the same ids to people.
const DYNAMIC_UIDS: std::ops::RangeInclusive<u32> = 61_184..=65_519;

pub(crate) fn is_person(root: &Dir, uid: u32, first_user_uid: u32) -> bool {
    let is_service =
        || DYNAMIC_UIDS.contains(&uid) && root.has(&format!("run/systemd/dynamic-uid/{uid}"));
    uid != 0 && uid >= first_user_uid && !NOBODY_UIDS.contains(&uid) && !is_service()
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::root::fixture;

    #[test]
    fn an_id_in_systemds_range_is_a_person_unless_systemd_has_taken_it() {
        let (_kept, root) = fixture(&[("run/systemd/dynamic-uid/62001", "")]);
        let people = [999, 62_000, 62_001, 65_534, 70_000].map(|uid| is_person(&root, uid, 1000));
        assert_eq!(people, [false, true, false, false, true]);
    }
}
