//! NVIDIA GPUs' use, through NVML where it is installed.
//!
//! NVML is opened for each reading and closed after it. So a driver that comes late is found, and
//! nothing is held that would block a reset or a change of MIG.

use std::time::{Duration, Instant};

use nvml_wrapper::enum_wrappers::device::TemperatureSensor;
use nvml_wrapper::{Device, Nvml};
use profiler_core::inventory::Inventory;
use profiler_core::load::GpuUse;

use crate::inventory::gpu::is_nvidia;
use crate::probe::Probe;

const DRIVER_TIMEOUT: Duration = Duration::from_secs(2);

/// Opening NVML is slow without persistence mode, so a reading is reused for this many times as long
/// as it took.
const REUSE_FACTOR: u32 = 30;

#[derive(Clone, Default)]
pub(super) struct Reading {
    pub(super) watts: Option<f64>,
    pub(super) hottest_celsius: Option<f64>,
    pub(super) usage: Vec<GpuUse>,
}

#[derive(Default)]
pub(super) struct Gpus {
    has_nvidia: bool,
    driver: Probe<(Reading, Instant)>,
    /// The last reading, and until when it is kept.
    last: Option<(Reading, Instant)>,
}

impl Gpus {
    pub(super) fn adapt(&mut self, inventory: &Inventory) {
        self.has_nvidia = inventory.gpus.iter().flatten().any(is_nvidia);
    }

    /// It is empty while the driver is missing or does not answer.
    pub(super) fn read(&mut self) -> Reading {
        self.last.take_if(|(_, kept_until)| *kept_until <= Instant::now());
        if self.has_nvidia && self.last.is_none() {
            self.last = self.driver.ask(DRIVER_TIMEOUT, || {
                let start = Instant::now();
                let reading = Nvml::init().map(|nvml| Reading::of(&nvml)).unwrap_or_default();
                (reading, start + start.elapsed().min(DRIVER_TIMEOUT) * REUSE_FACTOR)
            });
        }
        self.last.as_ref().map(|(reading, _)| reading.clone()).unwrap_or_default()
    }
}

impl Reading {
    fn of(nvml: &Nvml) -> Self {
        let devices: Vec<Device> = (0..nvml.device_count().unwrap_or(0))
            .filter_map(|index| nvml.device_by_index(index).ok())
            .collect();
        let milliwatts = devices.iter().filter_map(|device| device.power_usage().ok());
        let celsius =
            devices.iter().filter_map(|device| device.temperature(TemperatureSensor::Gpu).ok());
        // A GPU that is split by MIG tells no utilisation.
        let usage = |device: &Device| GpuUse {
            utilisation: device
                .utilization_rates()
                .ok()
                .map(|rates| f64::from(rates.gpu.min(100)) / 100.0),
            memory_used_bytes: device.memory_info().ok().map(|memory| memory.used),
        };
        Self {
            watts: milliwatts.map(|milliwatts| f64::from(milliwatts) / 1e3).reduce(|a, b| a + b),
            hottest_celsius: celsius.max().map(f64::from),
            usage: devices.iter().map(usage).collect(),
        }
    }
}
