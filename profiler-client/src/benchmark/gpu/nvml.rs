//! What NVML says of a GPU while a benchmark runs on it. An idle GPU slows its clocks and its link.

use nvml_wrapper::bitmasks::device::ThrottleReasons;
use nvml_wrapper::enum_wrappers::device::{EccCounter, MemoryError, TemperatureSensor};
use nvml_wrapper::{Device, Nvml};
use profiler_core::metric::Metric;
use profiler_core::profile::{GpuState, Warning, WarningKind};
use profiler_core::text::join;

/// The throttle reasons that show a fault. Reaching the power limit is ordinary at full load, so it is not among them.
const FAULTS: ThrottleReasons = ThrottleReasons::HW_SLOWDOWN
    .union(ThrottleReasons::HW_THERMAL_SLOWDOWN)
    .union(ThrottleReasons::SW_THERMAL_SLOWDOWN)
    .union(ThrottleReasons::HW_POWER_BRAKE_SLOWDOWN);

pub(super) struct NvmlObserver<'a> {
    id: &'a str,
    device: Option<Device<'a>>,
    reasons: ThrottleReasons,
    /// The best PCIe generation and width seen so far.
    link: [Option<u32>; 2],
}

fn names(reasons: ThrottleReasons) -> Vec<String> {
    reasons.iter_names().map(|(name, _)| name.to_lowercase()).collect()
}

impl<'a> NvmlObserver<'a> {
    pub(super) fn new(nvml: Option<&'a Nvml>, id: &'a str) -> Self {
        let device = nvml.and_then(|nvml| nvml.device_by_pci_bus_id(id).ok());
        Self { id, device, reasons: ThrottleReasons::empty(), link: [None; 2] }
    }

    /// Takes a reading. Call it while the GPU has work.
    pub(super) fn look(&mut self) {
        let Some(device) = &self.device else { return };
        let reasons = device.current_throttle_reasons().unwrap_or(ThrottleReasons::empty());
        self.reasons |= reasons - ThrottleReasons::GPU_IDLE;
        self.link[0] = self.link[0].max(device.current_pcie_link_gen().ok());
        self.link[1] = self.link[1].max(device.current_pcie_link_width().ok());
    }

    pub(super) fn celsius(&self) -> Option<f64> {
        self.device.as_ref()?.temperature(TemperatureSensor::Gpu).ok().map(f64::from)
    }

    pub(super) fn is_throttled(&self) -> bool {
        self.reasons.intersects(FAULTS)
    }

    pub(super) fn state(&self) -> Option<GpuState> {
        let errors =
            self.device.as_ref()?.total_ecc_errors(MemoryError::Uncorrected, EccCounter::Volatile);
        Some(GpuState {
            throttle_reasons: names(self.reasons),
            uncorrected_errors: errors.ok(),
            pcie_generation: self.link[0],
            pcie_lanes: self.link[1],
        })
    }

    pub(super) fn warnings(&self, metric: Metric) -> Vec<Warning> {
        let (id, faults) = (self.id, self.reasons & FAULTS);
        let throttled = (!faults.is_empty()).then(|| {
            WarningKind::Throttled
                .because(format!("the GPU {id} slowed down: {}", join(names(faults), ", ")))
        });
        let slow_link = || {
            let device = self.device.as_ref().filter(|_| metric == Metric::GpuTransfer)?;
            let (generation, lanes) = (self.link[0]?, self.link[1]?);
            let (best, widest) =
                (device.max_pcie_link_gen().ok()?, device.max_pcie_link_width().ok()?);
            (generation < best || lanes < widest).then(|| {
                WarningKind::SlowLink.because(format!(
                    "under load the GPU {id} has PCIe {generation} x{lanes}, and could have {best} x{widest}"
                ))
            })
        };
        throttled.into_iter().chain(slow_link()).collect()
    }
}
