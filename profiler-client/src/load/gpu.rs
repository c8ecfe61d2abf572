//! NVIDIA GPUs' use, through NVML where it is installed.

use nvml_wrapper::enum_wrappers::device::TemperatureSensor;
use nvml_wrapper::{Device, Nvml};
use profiler_core::inventory::Inventory;
use profiler_core::load::GpuUse;

use crate::inventory::gpu::is_nvidia;

pub(super) struct Gpus(Option<Nvml>);

impl Gpus {
    pub(super) fn open(inventory: &Inventory) -> Self {
        Self(inventory.gpus.iter().flatten().any(is_nvidia).then(|| Nvml::init().ok()).flatten())
    }

    fn devices(&self) -> impl Iterator<Item = Device<'_>> {
        self.0.iter().flat_map(|nvml| {
            (0..nvml.device_count().unwrap_or(0))
                .filter_map(|index| nvml.device_by_index(index).ok())
        })
    }

    pub(super) fn watts(&self) -> Option<f64> {
        let milliwatts = self.devices().filter_map(|device| device.power_usage().ok());
        milliwatts.map(|milliwatts| f64::from(milliwatts) / 1e3).reduce(|sum, watts| sum + watts)
    }

    pub(super) fn hottest_celsius(&self) -> Option<f64> {
        self.devices()
            .filter_map(|device| device.temperature(TemperatureSensor::Gpu).ok())
            .max()
            .map(f64::from)
    }

    /// A GPU that is split by MIG tells no utilisation.
    pub(super) fn usage(&self) -> Vec<GpuUse> {
        let usage = |device: Device| GpuUse {
            utilisation: device
                .utilization_rates()
                .ok()
                .map(|rates| f64::from(rates.gpu.min(100)) / 100.0),
            memory_used_bytes: device.memory_info().ok().map(|memory| memory.used),
        };
        self.devices().map(usage).collect()
    }
}
