//! A burn-in's load on every GPU at once. It runs in a child process, as the GPU benchmarks do.

use std::io::{BufRead, BufReader};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use profiler_core::inventory::Inventory;
use serde::{Deserialize, Serialize};

use super::kernels::Session;
use super::nvml::NvmlObserver;
use super::{GpuSettings, LONGEST_TIMEOUT, missing_driver, say, worker};
use crate::benchmark::burn_in::Fault;

/// One line of the child's output. A number is a place in the list.
#[derive(Serialize, Deserialize)]
enum Message {
    Listed(Vec<Gpu>),
    InUse(String),
    Measured(usize, Reading),
    Failed(String),
}

#[derive(Serialize, Deserialize)]
pub(in crate::benchmark) struct Gpu {
    pub(in crate::benchmark) id: String,
    pub(in crate::benchmark) model: Option<String>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(in crate::benchmark) struct Reading {
    pub(in crate::benchmark) gflops: f64,
    /// Whether the GPU is throttled by heat or a hardware fault, and not by its power limit.
    pub(in crate::benchmark) is_throttled: bool,
    pub(in crate::benchmark) celsius: Option<f64>,
}

/// The child's work, which goes on until it is killed.
pub(crate) fn load_all(settings: GpuSettings) -> Result<()> {
    nix::sys::prctl::set_pdeathsig(nix::sys::signal::Signal::SIGKILL)?;
    let nvml = nvml_wrapper::Nvml::init().ok();
    let devices = worker::devices(settings.device_type, nvml.as_ref());
    if let Some((id, _)) = devices.iter().find(|(id, _)| worker::may_be_in_use(nvml.as_ref(), id)) {
        return say(&Message::InUse(id.clone()));
    }
    let listed =
        devices.iter().map(|(id, device)| Gpu { id: id.clone(), model: device.name().ok() });
    say(&Message::Listed(listed.collect()))?;
    let burn = |place, id: &str, device| {
        let errors = || NvmlObserver::new(nvml.as_ref(), id).state()?.uncorrected_errors;
        Session::open(device)?.burn(|gflops| {
            ensure!(errors().unwrap_or(0) == 0, "it has had uncorrected memory errors");
            let mut observer = NvmlObserver::new(nvml.as_ref(), id);
            observer.look();
            let (is_throttled, celsius) = (observer.is_throttled(), observer.celsius());
            say(&Message::Measured(place, Reading { gflops, is_throttled, celsius }))
        })
    };
    std::thread::scope(|scope| {
        for (place, (id, device)) in devices.iter().enumerate() {
            let fail = move |error| say(&Message::Failed(format!("on the GPU {id}: {error:#}")));
            scope.spawn(move || burn(place, id, *device).or_else(fail));
        }
    });
    Ok(())
}

/// The parent's handle on the GPU load. Dropping it ends the load.
pub(in crate::benchmark) struct GpuLoad {
    child: Child,
    messages: Receiver<Message>,
    pub(in crate::benchmark) gpus: Vec<Gpu>,
    /// Each GPU's last reading, and when that reading or the list of GPUs came.
    latest: Vec<(Option<Reading>, Instant)>,
}

impl GpuLoad {
    /// Starts the load, or returns `None` where there is no GPU.
    pub(in crate::benchmark) fn start(
        settings: GpuSettings,
        inventory: &Inventory,
    ) -> Result<Option<Self>> {
        if settings.reason_to_skip(inventory).is_some() {
            return Ok(None);
        }
        let mut command = Command::new("/proc/self/exe");
        command.args([
            "burn-in",
            "--for=1s",
            "--config=/dev/null",
            "--gpu-worker",
            "--gpu-settings",
        ]);
        command.arg(serde_json::to_string(&settings)?).stdin(Stdio::null()).stdout(Stdio::piped());
        // In its own process group, the child does not get Ctrl-C, which would look like a crash.
        let mut child = command.process_group(0).spawn()?;
        let (output, (sender, messages)) =
            (child.stdout.take().context("no pipe")?, mpsc::channel());
        // A driver may print lines of its own.
        let lines = BufReader::new(output).split(b'\n').map_while(Result::ok);
        let mut parsed = lines.filter_map(|line| serde_json::from_slice(&line).ok());
        std::thread::spawn(move || parsed.try_for_each(|message| sender.send(message)).is_ok());
        let mut load = Self { child, messages, gpus: Vec::new(), latest: Vec::new() };
        match load.messages.recv_timeout(LONGEST_TIMEOUT) {
            Ok(Message::Listed(gpus)) => load.gpus = gpus,
            Ok(Message::InUse(id)) => bail!("the GPU {id} is in use"),
            _ => {
                bail!(Fault("while listing the devices, the OpenCL driver crashed or hung".into()))
            }
        }
        let has_none = load.gpus.is_empty() && inventory.compute_gpus().next().is_some();
        let advice = "or set gpu.device_type = \"none\"";
        ensure!(!has_none, "{}, {advice}", missing_driver(inventory));
        load.latest = vec![(None, Instant::now()); load.gpus.len()];
        Ok(Some(load).filter(|load| !load.gpus.is_empty()))
    }

    pub(in crate::benchmark) fn pid(&self) -> u32 {
        self.child.id()
    }

    /// Each GPU's last reading, once all have one.
    pub(in crate::benchmark) fn read(&mut self) -> Result<Option<Vec<Reading>>> {
        for message in self.messages.try_iter() {
            match message {
                Message::Measured(place, reading) => {
                    self.latest[place] = (Some(reading), Instant::now())
                }
                Message::Failed(cause) => bail!(Fault(cause)),
                Message::Listed(_) | Message::InUse(_) => {}
            }
        }
        if let Some(status) = self.child.try_wait()? {
            // A service manager stops every process of the agent with this signal.
            ensure!(status.signal() != Some(nix::libc::SIGTERM), "it was asked to stop");
            bail!(Fault(format!("the OpenCL driver crashed ({status})")));
        }
        for (gpu, (_, heard_at)) in self.gpus.iter().zip(&self.latest) {
            ensure!(
                heard_at.elapsed() < LONGEST_TIMEOUT,
                Fault(format!("the GPU {} no longer answers", gpu.id))
            );
        }
        Ok(self.latest.iter().map(|(reading, _)| *reading).collect())
    }
}

impl Drop for GpuLoad {
    /// Does not wait long for the child, since a process that is stuck in a driver outlives a kill.
    fn drop(&mut self) {
        self.child.kill().ok();
        std::thread::sleep(Duration::from_millis(50));
        self.child.try_wait().ok();
    }
}
