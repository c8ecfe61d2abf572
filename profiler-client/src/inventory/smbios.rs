//! Memory modules from the firmware's table (DMTF DSP0134, structure 17).
//!
//! The dmidecode crate refuses the short structures that older firmware writes.

use anyhow::{Result, bail, ensure};
use profiler_core::inventory::MemoryModule;

use crate::root::Dir;

const MEMORY_DEVICE: u8 = 17;
const END_OF_TABLE: u8 = 127;
const FLASH: u8 = 0x09;

pub(super) fn read(root: &Dir) -> Result<Vec<MemoryModule>> {
    let table = match root.bytes("sys/firmware/dmi/tables/DMI") {
        Err(error) if error.kind() == std::io::ErrorKind::PermissionDenied => {
            bail!("only root may read SMBIOS")
        }
        Err(_) if root.mounts().iter().any(|mount| mount.point.ends_with("sys/firmware")) => {
            bail!("the container runtime hides /sys/firmware")
        }
        Err(_) => bail!("the firmware has no SMBIOS table"),
        Ok(table) => table,
    };
    // `dmidecode --dump-bin` puts an entry point in the first 32 bytes.
    let table =
        if table.starts_with(b"_SM") { table.get(32..).unwrap_or_default() } else { &table };
    let structures = structures(table);
    ensure!(!structures.is_empty(), "the SMBIOS table is corrupt");
    Ok(structures
        .iter()
        .filter(|found| found.fields[0] == MEMORY_DEVICE)
        .filter_map(module)
        .collect())
}

struct Structure<'a> {
    fields: &'a [u8],
    strings: &'a [u8],
}

fn structures(mut table: &[u8]) -> Vec<Structure<'_>> {
    let mut all = Vec::new();
    while let [kind, length @ 4..=255, ..] = *table
        && kind != END_OF_TABLE
        && let Some((fields, rest)) = table.split_at_checked(length.into())
        && let Some(end) = rest.windows(2).position(|pair| pair == [0, 0])
    {
        all.push(Structure { fields, strings: &rest[..end] });
        table = &rest[end + 2..];
    }
    all
}

impl Structure<'_> {
    fn word(&self, at: usize) -> Option<u16> {
        Some(u16::from_le_bytes(*self.fields.get(at..)?.first_chunk()?))
    }

    fn double_word(&self, at: usize) -> Option<u32> {
        Some(u32::from_le_bytes(*self.fields.get(at..)?.first_chunk()?) & 0x7fff_ffff)
    }

    fn string(&self, at: usize) -> Option<String> {
        let index = self.fields.get(at)?.checked_sub(1)?;
        let bytes = self.strings.split(|&byte| byte == 0).nth(index.into())?;
        Some(String::from_utf8_lossy(bytes).trim().into())
    }

    fn speed(&self, at: usize, extended_at: usize) -> Option<u32> {
        match self.word(at)? {
            0 => None,
            0xffff => self.double_word(extended_at),
            speed => Some(speed.into()),
        }
    }
}

/// `None` for an empty slot, and for the firmware's own flash chip.
fn module(device: &Structure) -> Option<MemoryModule> {
    let size_bytes = match device.word(0x0c)? {
        0 => return None,
        0xffff => None,
        0x7fff => device.double_word(0x1c).map(|mib| u64::from(mib) << 20),
        kib @ 0x8000.. => Some(u64::from(kib & 0x7fff) << 10),
        mib => Some(u64::from(mib) << 20),
    };
    let kind = match device.fields.get(0x12).copied() {
        Some(FLASH) => return None,
        Some(0x12) => Some("DDR"),
        Some(0x13 | 0x14) => Some("DDR2"),
        Some(0x18) => Some("DDR3"),
        Some(0x1a) => Some("DDR4"),
        Some(0x1d) => Some("LPDDR3"),
        Some(0x1e) => Some("LPDDR4"),
        Some(0x1f) => Some("non-volatile"),
        Some(0x20 | 0x21 | 0x24) => Some("HBM"),
        Some(0x22) => Some("DDR5"),
        Some(0x23) => Some("LPDDR5"),
        _ => None,
    };
    Some(MemoryModule {
        slot: device.string(0x10),
        size_bytes,
        kind: kind.map(String::from),
        speed_mts: device.speed(0x15, 0x54),
        configured_speed_mts: device.speed(0x20, 0x58),
        width_bits: device.word(0x0a).filter(|width| ![0, 0xffff].contains(width)),
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]
        #[test]
        fn any_bytes_give_structures_that_lie_within_them(table in prop::collection::vec(prop_oneof![Just(0u8), Just(17), any::<u8>()], 0..400)) {
            let found = structures(&table);
            prop_assert!(found.iter().map(|s| s.fields.len() + s.strings.len() + 2).sum::<usize>() <= table.len());
            prop_assert!(found.iter().filter_map(module).all(|module| module.speed_mts != Some(0) || module.size_bytes != Some(0)));
        }
    }
}
