//! Times the OpenCL kernels on one device, and checks their results.

#![expect(unsafe_code, reason = "OpenCL cannot check a kernel's arguments or a buffer's lifetime")]

use std::ptr;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, anyhow, ensure};
use opencl3::command_queue::{CL_QUEUE_PROFILING_ENABLE, CommandQueue};
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_CPU, Device};
use opencl3::event::{CL_COMPLETE, Event};
use opencl3::kernel::{ExecuteKernel, Kernel};
use opencl3::memory::{
    Buffer, CL_MAP_READ, CL_MAP_WRITE, CL_MEM_ALLOC_HOST_PTR, CL_MEM_READ_WRITE,
};
use opencl3::program::Program;
use opencl3::types::{CL_BLOCKING, CL_NON_BLOCKING};
use profiler_core::metric::Metric;

use crate::benchmark::sampler::{self, Estimate};

const SOURCE: &str = include_str!("kernels.cl");

/// A kernel is launched again and again for this long. The first half raises the GPU's clocks.
const RUN_TIME: Duration = Duration::from_millis(300);

/// The length of one launch: long beside the cost of launching, and short beside a desktop's watchdog.
const LAUNCH_SECONDS: f64 = 0.01;

/// The length of one launch in a burn-in: long beside the time that checking every result takes.
const BURN_LAUNCH_SECONDS: f64 = 0.1;

/// These follow from `kernels.cl`. A `float` counts exactly up to 2^24, which bounds the rounds.
const MULTIPLY_ADDS_A_ROUND: u32 = 128;
const MOST_ROUNDS: u32 = 1 << 16;
const FILL_FACTOR: u32 = 2_654_435_761;

const READS_A_WORK_ITEM: usize = 32;
const TRANSFER_BYTES: usize = 64 << 20;

pub(super) struct Session {
    device: Device,
    queue: CommandQueue,
    context: Context,
    is_cpu: bool,
}

/// A function that is called while the device has work.
type Watcher<'a> = &'a mut dyn FnMut();

impl Session {
    pub(super) fn open(device: Device) -> Result<Self> {
        let context = Context::from_device(&device).context("cannot open it")?;
        let queue = CommandQueue::create_default(&context, CL_QUEUE_PROFILING_ENABLE)?;
        Ok(Self { device, queue, context, is_cpu: device.dev_type()? & CL_DEVICE_TYPE_CPU != 0 })
    }

    pub(super) fn has_doubles(&self) -> bool {
        self.device.double_fp_config().is_ok_and(|features| features != 0)
    }

    pub(super) fn measure(&self, metric: Metric, watcher: Watcher) -> Result<Estimate> {
        match metric {
            Metric::GpuFp32 => {
                self.flops("float", self.device.native_vector_width_float()?, watcher)
            }
            Metric::GpuFp64 => {
                self.flops("double", self.device.native_vector_width_double()?, watcher)
            }
            Metric::GpuMemBandwidth => self.memory_bandwidth(watcher),
            _ => self.transfer(watcher),
        }
    }

    fn build(&self, definitions: &str) -> Result<Program> {
        Program::create_and_build_from_source(&self.context, SOURCE, definitions)
            .map_err(|log| anyhow!("its driver cannot compile the kernel: {log}"))
    }

    fn buffer(&self, words: usize, flags: u64) -> Result<Buffer<u32>> {
        // SAFETY: no host memory is lent to it.
        let buffer = unsafe {
            Buffer::create(&self.context, CL_MEM_READ_WRITE | flags, words, ptr::null_mut())
        };
        buffer.context("cannot allocate memory on it")
    }

    fn read(&self, buffer: &Buffer<u32>, words: usize) -> Result<Vec<u32>> {
        let mut content = vec![0; words];
        // SAFETY: the call blocks, so `content` outlives the copy. OpenCL checks the buffer's size.
        unsafe { self.queue.enqueue_read_buffer(buffer, CL_BLOCKING, 0, &mut content, &[]) }?;
        Ok(content)
    }

    /// The size of a work group: a power of two.
    fn group_size(&self, kernel: &Kernel) -> Result<usize> {
        let most = kernel
            .get_work_group_size(self.device.id())?
            .clamp(1, if self.is_cpu { 16 } else { 256 });
        Ok(1 << most.ilog2())
    }

    /// Launches a kernel again and again, and returns its work per second, by the device's own clock.
    fn rate(
        &self,
        work: f64,
        watcher: Watcher,
        mut launch: impl FnMut() -> Result<Event>,
    ) -> Result<Estimate> {
        // The first half is not counted. A GPU raises its clocks then, and may say that it is throttled meanwhile.
        let start = Instant::now();
        for _ in (0..).take_while(|&launches| launches < 2 || start.elapsed() < RUN_TIME / 2) {
            launch()?.wait()?;
        }
        let (start, mut counted) = (Instant::now(), Vec::new());
        while start.elapsed() < RUN_TIME / 2 || counted.len() < 2 {
            let event = launch()?;
            self.queue.flush()?;
            // Asking the driver takes time, so it is done at exponentially growing intervals.
            if (counted.len() + 1).is_power_of_two() {
                watcher();
            }
            counted.push(work / seconds(&event)?);
        }
        counted.sort_by(f64::total_cmp);
        Ok(Estimate { value: counted[counted.len() * 3 / 4], spread: sampler::spread(&counted) })
    }

    fn flops(&self, real: &str, native_width: u32, watcher: Watcher) -> Result<Estimate> {
        let work = MultiplyAdds::prepare(self, real, native_width, LAUNCH_SECONDS)?;
        let estimate = self.rate(work.gflop(work.rounds), watcher, || work.launch(work.rounds))?;
        work.check(work.rounds)?;
        Ok(estimate)
    }

    /// Keeps the device busy, checks every result, and gives each launch's GFLOP/s to `report`. It ends only with an error.
    pub(super) fn burn(&self, mut report: impl FnMut(f64) -> Result<()>) -> Result<()> {
        let width = self.device.native_vector_width_float()?;
        let work = MultiplyAdds::prepare(self, "float", width, BURN_LAUNCH_SECONDS)?;
        // The results differ from one launch to the next, so one that does nothing is found.
        for rounds in [work.rounds, work.rounds - 1].into_iter().cycle() {
            let event = work.launch(rounds)?;
            self.queue.flush()?;
            // NVIDIA's driver would spin on a CPU while it waits, and so slow the core under test.
            while event.command_execution_status()?.0 > CL_COMPLETE {
                std::thread::sleep(Duration::from_millis(5));
            }
            let rate = work.gflop(rounds) / seconds(&event)?;
            work.check(rounds)?;
            report(rate)?;
        }
        Ok(())
    }

    fn memory_bandwidth(&self, watcher: Watcher) -> Result<Estimate> {
        // Far more than any cache: a power of two, and at most a quarter of the memory.
        let wanted = if self.is_cpu { 512 << 20 } else { 2 << 30 };
        let most = self.device.max_mem_alloc_size()?.min(self.device.global_mem_size()? / 4);
        let words = (1usize << most.clamp(1 << 20, wanted).ilog2()) / 4;
        let width = if self.is_cpu { 16 } else { 4 };
        let program = self
            .build(&format!("-DWORDS=uint{width} -DWIDTH={width} -DREADS={READS_A_WORK_ITEM}"))?;
        let (fill, sum) = (Kernel::create(&program, "fill")?, Kernel::create(&program, "sum")?);
        let items = words / width / READS_A_WORK_ITEM;
        // A CPU runs a group's work items one after another, so each should read a run of its own.
        let group = if self.is_cpu { 1 } else { self.group_size(&sum)? };
        let (data, out) = (self.buffer(words, 0)?, self.buffer(items, 0)?);
        let mut call = ExecuteKernel::new(&fill);
        call.set_global_work_size(words).set_local_work_size(self.group_size(&fill)?);
        // SAFETY: `data` has a word for each work item.
        unsafe { call.set_arg(&data).enqueue_nd_range(&self.queue) }?.wait()?;
        let launch = || -> Result<Event> {
            let mut call = ExecuteKernel::new(&sum);
            call.set_global_work_size(items).set_local_work_size(group);
            // SAFETY: the work items read each word of `data` once, and each writes one of `out`.
            Ok(unsafe { call.set_arg(&out).set_arg(&data).enqueue_nd_range(&self.queue) }?)
        };
        seconds(&launch()?)?;
        let estimate = self.rate(4.0 * words as f64 / 1e6, watcher, launch)?;
        let total = self.read(&out, items)?.into_iter().fold(0, u32::wrapping_add);
        let expected = ((words * (words - 1) / 2) as u32).wrapping_mul(FILL_FACTOR);
        ensure!(total == expected, "what was read from its memory is not what had been written");
        Ok(estimate)
    }

    /// The speed of copying to the device from pinned memory, as programs that care about speed do it.
    fn transfer(&self, watcher: Watcher) -> Result<Estimate> {
        let words = TRANSFER_BYTES.min(self.device.max_mem_alloc_size()? as usize) / 4;
        let (pinned, mut on_device) =
            (self.buffer(words, CL_MEM_ALLOC_HOST_PTR)?, self.buffer(words, 0)?);
        let (mut mapped, access) = (ptr::null_mut(), CL_MAP_READ | CL_MAP_WRITE);
        // SAFETY: the call blocks, and maps the whole of `pinned`, which outlives the slice.
        let source = unsafe {
            self.queue.enqueue_map_buffer(
                &pinned,
                CL_BLOCKING,
                access,
                0,
                4 * words,
                &mut mapped,
                &[],
            )?;
            std::slice::from_raw_parts_mut(mapped.cast::<u32>(), words)
        };
        source
            .iter_mut()
            .zip(0u32..)
            .for_each(|(word, place)| *word = place.wrapping_mul(FILL_FACTOR));
        let estimate = self.rate(4.0 * words as f64 / 1e6, watcher, || {
            // SAFETY: `source` stays as it is, and OpenCL keeps its buffer until the copy is done.
            Ok(unsafe {
                self.queue.enqueue_write_buffer(&mut on_device, CL_NON_BLOCKING, 0, source, &[])
            }?)
        })?;
        ensure!(
            self.read(&on_device, words)? == source,
            "what arrived on it is not what had been sent"
        );
        Ok(estimate)
    }
}

/// The kernel of multiply-adds, ready to launch.
struct MultiplyAdds<'a> {
    session: &'a Session,
    kernel: Kernel,
    out: Buffer<u32>,
    width: u32,
    group: usize,
    items: usize,
    /// The number of rounds that take about as long as was asked for.
    rounds: u32,
}

impl<'a> MultiplyAdds<'a> {
    fn prepare(session: &'a Session, real: &str, native_width: u32, launch_s: f64) -> Result<Self> {
        let width = if session.is_cpu { native_width.next_power_of_two().min(16) } else { 1 };
        let vector = if width > 1 { format!("{real}{width}") } else { real.into() };
        let program = session.build(&format!("-DREAL={real} -DVECTOR={vector} -DWIDTH={width}"))?;
        let kernel = Kernel::create(&program, "multiply_add")?;
        let group = session.group_size(&kernel)?;
        let units = session.device.max_compute_units()? as usize;
        let items = group * units * if session.is_cpu { 16 } else { 96 };
        let out = session.buffer(items, 0)?;
        let mut work = Self { session, kernel, out, width, group, items, rounds: 4 };
        seconds(&work.launch(1)?)?;
        while work.rounds < MOST_ROUNDS && seconds(&work.launch(work.rounds)?)? < launch_s {
            work.rounds *= 2;
        }
        Ok(work)
    }

    fn launch(&self, rounds: u32) -> Result<Event> {
        let mut call = ExecuteKernel::new(&self.kernel);
        call.set_global_work_size(self.items).set_local_work_size(self.group);
        // SAFETY: the arguments are the kernel's, and `out` has a word for each work item.
        Ok(unsafe {
            call.set_arg(&self.out)
                .set_arg(&rounds)
                .set_arg(&1u32)
                .enqueue_nd_range(&self.session.queue)
        }?)
    }

    fn gflop(&self, rounds: u32) -> f64 {
        2.0 * self.items as f64 * f64::from(self.width * rounds * MULTIPLY_ADDS_A_ROUND) / 1e9
    }

    /// Checks the results of the last launch.
    fn check(&self, rounds: u32) -> Result<()> {
        // The eight chains start at n, n + 1, ... n + 7.
        let expected =
            |item: u32| self.width * (8 * (item % 16) + 28 + rounds * MULTIPLY_ADDS_A_ROUND);
        let (sums, items) = (self.session.read(&self.out, self.items)?.into_iter(), self.items);
        let wrong = sums.zip(0..).filter(|&(sum, item)| sum != expected(item)).count();
        let text = format!("{wrong} of {items} results of its arithmetic were wrong");
        ensure!(wrong == 0, crate::benchmark::WrongResult(text));
        Ok(())
    }
}

/// Waits for a command, and says how long the device worked on it.
fn seconds(event: &Event) -> Result<f64> {
    event.wait().context("a kernel failed")?;
    let nanoseconds =
        event.profiling_command_end()?.saturating_sub(event.profiling_command_start()?);
    ensure!(nanoseconds > 0, "its driver says that a kernel took no time");
    Ok(nanoseconds as f64 / 1e9)
}
