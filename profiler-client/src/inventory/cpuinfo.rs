//! Names from `proc/cpuinfo`, whose layout differs with each architecture.

use std::collections::BTreeMap;

use crate::root::CpuSet;

const IMPLEMENTERS: [(u32, &str); 10] = [
    (0x41, "ARM"),
    (0x42, "Broadcom"),
    (0x43, "Cavium"),
    (0x46, "Fujitsu"),
    (0x48, "HiSilicon"),
    (0x4e, "NVIDIA"),
    (0x51, "Qualcomm"),
    (0x61, "Apple"),
    (0x6d, "Microsoft"),
    (0xc0, "Ampere"),
];

/// Implementer and part, as the main ID register gives them.
#[rustfmt::skip]
const PARTS: &[(u32, &str)] = &[
    (0x41_d03, "Cortex-A53"), (0x41_d05, "Cortex-A55"), (0x41_d07, "Cortex-A57"),
    (0x41_d08, "Cortex-A72"), (0x41_d09, "Cortex-A73"), (0x41_d0a, "Cortex-A75"),
    (0x41_d0b, "Cortex-A76"), (0x41_d0c, "Neoverse-N1"), (0x41_d0d, "Cortex-A77"),
    (0x41_d40, "Neoverse-V1"), (0x41_d41, "Cortex-A78"), (0x41_d42, "Cortex-A78AE"),
    (0x41_d44, "Cortex-X1"), (0x41_d46, "Cortex-A510"), (0x41_d47, "Cortex-A710"),
    (0x41_d48, "Cortex-X2"), (0x41_d49, "Neoverse-N2"), (0x41_d4d, "Cortex-A715"),
    (0x41_d4e, "Cortex-X3"), (0x41_d4f, "Neoverse-V2"), (0x41_d80, "Cortex-A520"),
    (0x41_d81, "Cortex-A720"), (0x41_d82, "Cortex-X4"), (0x41_d84, "Neoverse-V3"),
    (0x41_d85, "Cortex-X925"), (0x41_d87, "Cortex-A725"), (0x41_d8e, "Neoverse-N3"),
    (0x43_0af, "ThunderX2"), (0x46_001, "A64FX"), (0x48_d01, "TaiShan-v110"),
    (0x4e_004, "Carmel"), (0x51_001, "Oryon"), (0x6d_d49, "Azure Cobalt 100"),
    (0xc0_ac3, "Ampere-1"), (0xc0_ac4, "Ampere-1a"),
];

type Fields = BTreeMap<String, String>;

pub(super) struct CpuInfo {
    by_cpu: BTreeMap<u32, Fields>,
    /// The first value of each key, wherever it stands.
    general: Fields,
}

impl CpuInfo {
    pub(super) fn parse(text: &str) -> Self {
        let mut info = Self { by_cpu: BTreeMap::new(), general: Fields::new() };
        let mut current = None;
        for (key, value) in text.lines().filter_map(|line| line.split_once(':')) {
            let (key, value) = (key.trim(), value.split_whitespace().collect::<Vec<_>>().join(" "));
            if key == "processor" {
                current = value.parse::<u32>().ok();
            }
            if let Some(cpu) = current {
                info.by_cpu
                    .entry(cpu)
                    .or_default()
                    .entry(key.into())
                    .or_insert_with(|| value.clone());
            }
            info.general.entry(key.into()).or_insert(value);
        }
        info
    }

    pub(super) fn microcode(&self) -> Option<String> {
        self.general.get("microcode").cloned()
    }

    pub(super) fn processors(&self) -> CpuSet {
        self.by_cpu.keys().copied().collect()
    }

    pub(super) fn model(&self, cpu: u32) -> Option<String> {
        let fields = self.by_cpu.get(&cpu).unwrap_or(&self.general);
        if let Some((maker, part)) = hex(fields, "CPU implementer").zip(hex(fields, "CPU part")) {
            let known = PARTS.iter().find(|(id, _)| *id == maker << 12 | part);
            return Some(known.map_or_else(
                || format!("{} part {part:#05x}", implementer(maker)),
                |(_, name)| (*name).into(),
            ));
        }
        let mainframe = || {
            let line = self.general.iter().find(|(key, _)| key.starts_with("processor "))?.1;
            Some(format!("IBM Z {}", line.split_once("machine = ")?.1))
        };
        ["model name", "cpu", "uarch"]
            .iter()
            .find_map(|key| fields.get(*key).cloned())
            .or_else(mainframe)
    }

    pub(super) fn vendor(&self) -> Option<String> {
        let arm = || hex(&self.general, "CPU implementer").map(implementer);
        let power = || {
            self.general.get("cpu").filter(|model| model.starts_with("POWER")).map(|_| "IBM".into())
        };
        self.general.get("vendor_id").cloned().or_else(arm).or_else(power)
    }

    pub(super) fn architecture(&self) -> Option<String> {
        let has = |key: &str| self.general.contains_key(key);
        let has_flag = |wanted| self.flags().iter().any(|flag| flag == wanted);
        let name = match () {
            () if has("flags") && has_flag("lm") => "x86_64",
            () if has("CPU implementer") && has_flag("asimd") => "aarch64",
            () if has("timebase") => "ppc64",
            () if has("# processors") => "s390x",
            () => return None,
        };
        Some(name.into())
    }

    pub(super) fn flags(&self) -> Vec<String> {
        let line = ["flags", "Features", "features"].iter().find_map(|key| self.general.get(*key));
        line.map(|line| line.split_whitespace().map(String::from).collect()).unwrap_or_default()
    }
}

fn hex(fields: &Fields, key: &str) -> Option<u32> {
    u16::from_str_radix(fields.get(key)?.strip_prefix("0x")?, 16).ok().map(u32::from)
}

fn implementer(id: u32) -> String {
    let known = IMPLEMENTERS.iter().find(|(known, _)| *known == id);
    known.map_or_else(|| format!("implementer {id:#04x}"), |(_, name)| (*name).into())
}
