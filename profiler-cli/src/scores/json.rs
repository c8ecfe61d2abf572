//! Profiles as JSON: one, a list, a page of the API, or several of these in a row.
//!
//! They are read one at a time, so that a file of any size fits in memory.

use std::cell::Cell;
use std::fmt;
use std::io::{self, BufReader, Read};

use anyhow::{Context, Result};
use profiler_core::api::MAX_IMPORT_BYTES;
use profiler_core::profile::Profile;
use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde_json::{Deserializer, Map, Value};

pub(super) fn for_each(
    source: impl Read,
    mut each: impl FnMut(Profile) -> Result<()>,
) -> Result<()> {
    let (since_last_profile, mut number) = (Cell::new(0), 0);
    let mut take = |item: Value| {
        number += 1;
        since_last_profile.set(0);
        let place = format!("profile {number}");
        let profile: Profile = serde_path_to_error::deserialize(item).context(place.clone())?;
        profile.validate().with_context(|| format!("{place} ({})", profile.node))?;
        each(profile)
    };
    let mut items = Items { take: &mut take, failure: None };
    let source = Bounded { source, bytes_read: &since_last_profile };
    let mut reader = Deserializer::from_reader(BufReader::new(source));
    while reader.end().is_err() {
        let parsed = (&mut items).deserialize(&mut reader);
        items.failure.take().map_or(Ok(()), Err)?;
        parsed.context("it is not valid JSON")?;
    }
    Ok(())
}

/// A reader that fails once more has been read than any one profile can hold.
struct Bounded<'a, R> {
    source: R,
    bytes_read: &'a Cell<usize>,
}

impl<R: Read> Read for Bounded<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.bytes_read.get() > MAX_IMPORT_BYTES {
            return Err(io::Error::other("one profile is larger than a whole import may be"));
        }
        self.source.read(buffer).inspect(|count| self.bytes_read.update(|sum| sum + count))
    }
}

/// Hands on each profile of a value as it is parsed.
struct Items<'a> {
    take: &'a mut dyn FnMut(Value) -> Result<()>,
    /// Why a profile was not taken, which serde's own error cannot carry.
    failure: Option<anyhow::Error>,
}

impl Items<'_> {
    fn hand_on<E: de::Error>(&mut self, item: Value) -> Result<(), E> {
        self.failure = (self.take)(item).err();
        if self.failure.is_some() { Err(E::custom("a profile is refused")) } else { Ok(()) }
    }
}

impl<'de> DeserializeSeed<'de> for &mut Items<'_> {
    type Value = ();

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for &mut Items<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a profile, or a list of them")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        while let Some(item) = list.next_element()? {
            self.hand_on::<A::Error>(item)?;
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<(), A::Error> {
        let (mut fields, mut is_page) = (Map::new(), false);
        while let Some(key) = object.next_key::<String>()? {
            if key == "profiles" {
                is_page = true;
                object.next_value_seed(&mut *self)?;
            } else {
                fields.insert(key, object.next_value()?);
            }
        }
        if is_page { Ok(()) } else { self.hand_on(fields.into()) }
    }
}
