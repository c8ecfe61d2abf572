//! Finds the cores, sockets and GPUs that lag in a burn-in, and a speed that sags.
//!
//! A core's speed is its clock, times the share of the time that we have it. Turbo and a neighbouring guest move only
//! the clock, so the share is held to much closer limits.

use profiler_core::text::{duration, number, percent};

use super::course::{Stretch, median};
use crate::benchmark::gpu::burn_in::Gpu;
use crate::benchmark::team::quantile;
use crate::benchmark::topology::{LOST_TO_A_NEIGHBOUR, Topology};

/// Favoured cores, and the one that takes the interrupts, differ from the others by a few percent.
const CORE_LAG: f64 = 0.15;

/// Healthy chips of one model differ by up to 7%.
const CHIP_LAG: f64 = 0.1;

const SAG: f64 = 0.1;

/// A chip may run above its sustained power for its first minutes, and lose this much when that ends.
const TURBO_DECAY: f64 = 0.3;
const TURBO_LASTS_S: f64 = 120.0;

/// The start and the end are each a tenth of the run, and at least this many stretches.
const SHORTEST_SPAN: usize = 3;

/// A longer start would take in an early fall.
const LONGEST_START_S: f64 = 30.0;

fn span(stretches: &[Stretch]) -> usize {
    SHORTEST_SPAN.max(stretches.len() / 10)
}

fn can_show_a_sag(stretches: &[Stretch]) -> bool {
    stretches.len() >= 3 * SHORTEST_SPAN
}

fn start(stretches: &[Stretch]) -> &[Stretch] {
    let early =
        stretches.partition_point(|it| it.ends_at_s < stretches[0].ends_at_s + LONGEST_START_S);
    &stretches[..early.clamp(SHORTEST_SPAN, span(stretches))]
}

fn end(stretches: &[Stretch]) -> &[Stretch] {
    &stretches[stretches.len().saturating_sub(span(stretches))..]
}

fn mean(values: impl Iterator<Item = f64> + Clone) -> f64 {
    values.clone().sum::<f64>() / values.count().max(1) as f64
}

fn mostly(stretches: &[Stretch], holds: impl Fn(&Stretch) -> bool) -> bool {
    2 * stretches.iter().filter(|it| holds(it)).count() > stretches.len()
}

pub(super) fn failures(stretches: &[Stretch], topology: &Topology, gpus: &[Gpu]) -> Vec<String> {
    if stretches.len() < SHORTEST_SPAN {
        return Vec::new();
    }
    let mut failures = Vec::from_iter(sag_of_cpus(stretches, topology));
    failures.extend(lagging_cpus(stretches, topology));
    failures
        .extend(gpus.iter().enumerate().filter_map(|(place, _)| of_gpu(stretches, gpus, place)));
    failures
}

pub(super) fn notes(stretches: &[Stretch]) -> Vec<String> {
    if !can_show_a_sag(stretches) {
        return vec!["it was too short to show whether the speed sags".into()];
    }
    let share = median(stretches, |it| mean(it.shares.iter().copied()));
    let low = format!("the load had the CPUs for only {} of the time", percent(share));
    Vec::from_iter((share < 1.0 - TURBO_DECAY).then_some(low))
}

/// By how much each unit falls short of its peers, as `ratios` gives that for one stretch. A fault may show only
/// once the machine is hot, so the last quarter of a long run is judged by itself too.
fn lags(stretches: &[Stretch], ratios: impl Fn(&Stretch) -> Vec<f64>) -> Vec<f64> {
    let all = Vec::from_iter(stretches.iter().map(ratios));
    let late = &all[all.len().saturating_sub((all.len() / 4).max(10 * SHORTEST_SPAN))..];
    let usual = |rows: &[Vec<f64>], unit: usize| {
        quantile(&mut Vec::from_iter(rows.iter().map(|row| row[unit])), 0.5)
    };
    (0..all[0].len()).map(|unit| 1.0 - usual(&all, unit).min(usual(late, unit))).collect()
}

fn lagging_cpus(stretches: &[Stretch], topology: &Topology) -> Vec<String> {
    let limit = |on_metal| if topology.is_virtual { LOST_TO_A_NEIGHBOUR } else { on_metal };
    let (mut failures, mut explained, heat) = (Vec::new(), Vec::new(), heat(end(stretches)));
    let of_sockets = lags(stretches, |it| {
        let of_cpus = topology.against_class(&it.clocks);
        // Judge a socket by its median core, so that one slow core is named as a core and not as a socket.
        let typical = |places: &Vec<usize>| {
            quantile(&mut Vec::from_iter(places.iter().map(|&place| of_cpus[place])), 0.5)
        };
        let each = topology.sockets.values().map(typical);
        let best = each.clone().fold(0.0, f64::max);
        each.map(|socket| socket / best).collect()
    });
    for ((number, places), lag) in topology.sockets.iter().zip(of_sockets) {
        if lag > limit(CHIP_LAG) {
            failures
                .push(format!("socket {number} is {} slower than the fastest{heat}", percent(lag)));
            explained.extend(places.iter().copied());
        }
    }
    let clocks = lags(stretches, |it| topology.against_class(&it.clocks));
    // A quota is not shared out evenly.
    let shares = lags(stretches, |it| {
        let excused = if it.is_at_quota { 1.0 } else { it.beside_one_cpu };
        Vec::from_iter(topology.against_class(&it.shares).into_iter().map(|ratio| ratio + excused))
    });
    for (place, cpu) in topology.cpus.iter().enumerate() {
        let slower =
            |lag| format!("CPU {cpu} is {} slower than the others of its class", percent(lag));
        if shares[place] > CORE_LAG {
            failures.push(format!(
                "{}: something that cannot be seen from here runs on it",
                slower(shares[place])
            ));
        } else if clocks[place] > limit(CORE_LAG) && !explained.contains(&place) {
            failures.push(slower(clocks[place]) + &heat);
        }
    }
    failures
}

/// What heat may have to do with a failure, as the end of a sentence.
fn heat(stretches: &[Stretch]) -> String {
    let hottest = stretches.iter().filter_map(|it| it.celsius).reduce(f64::max);
    let celsius = hottest.map(|celsius| format!(", at {} °C", number(celsius))).unwrap_or_default();
    celsius + if mostly(stretches, |it| it.is_hot) { ", with throttling for heat" } else { "" }
}

/// Compares the end with the start, and says by how much it fell and after how long, if that is over `limit`.
fn sag(stretches: &[Stretch], limit: f64, of: &dyn Fn(&Stretch) -> f64) -> Option<String> {
    if !can_show_a_sag(stretches) {
        return None;
    }
    let (first, last) = (median(start(stretches), of), median(end(stretches), of));
    // The fall began where the run is best split into a part above the midway line and a part below it.
    let sums = stretches.iter().scan(0.0, |sum, it| {
        *sum += of(it) - f64::midpoint(first, last);
        Some((*sum, it.ends_at_s))
    });
    let (fall, (_, began_s)) = (1.0 - last / first, sums.max_by(|a, b| a.0.total_cmp(&b.0))?);
    (fall > limit).then(|| format!("sagged by {} after {}", percent(fall), duration(began_s)))
}

/// The sag of a clock, which may decay while the chip's turbo lasts, unless that is for heat.
fn sag_of_clock(
    stretches: &[Stretch],
    least: f64,
    is_hot: bool,
    of: &dyn Fn(&Stretch) -> f64,
) -> Option<String> {
    let settled = &stretches[stretches.partition_point(|it| it.ends_at_s < TURBO_LASTS_S)..];
    sag(stretches, if is_hot { least } else { least.max(TURBO_DECAY) }, of)
        .or_else(|| sag(settled, least, of))
}

fn sag_of_cpus(stretches: &[Stretch], topology: &Topology) -> Option<String> {
    let last = end(stretches);
    let share = |it: &Stretch| mean(it.shares.iter().copied());
    let excused = median(last, |it| it.cores_beside) / topology.cpus.len() as f64;
    if let Some(sag) = sag(stretches, SAG + excused, &share) {
        let cause = match mostly(last, |it| it.is_at_quota) {
            true => "a CPU quota holds it back",
            false => "something that cannot be seen from here takes their time",
        };
        return Some(format!("the speed of the CPUs {sag}{}: {cause}", heat(last)));
    }
    let least = if topology.is_virtual { LOST_TO_A_NEIGHBOUR } else { SAG };
    let clock = |it: &Stretch| mean(it.clocks.iter().copied());
    let sag = sag_of_clock(stretches, least, mostly(last, |it| it.is_hot), &clock);
    // A machine that is too hot from the start shows no sag.
    let is_always_hot = can_show_a_sag(stretches) && mostly(stretches, |it| it.is_hot);
    let fault =
        sag.or_else(|| is_always_hot.then(|| "was held down for most of the run".into()))?;
    Some(format!("the speed of the CPUs {fault}{}", heat(last)))
}

fn of_gpu(stretches: &[Stretch], gpus: &[Gpu], place: usize) -> Option<String> {
    let Gpu { id, model } = &gpus[place];
    let is_throttled = median(end(stretches), |it| it.gpus_throttled[place]) > 0.5;
    let against_its_model = |it: &Stretch| {
        let alike = gpus.iter().zip(&it.gpus).filter(|(gpu, _)| gpu.model == *model);
        vec![it.gpus[place] / quantile(&mut Vec::from_iter(alike.map(|(_, speed)| *speed)), 0.5)]
    };
    let lag = lags(stretches, against_its_model)[0];
    let fault = (lag > CHIP_LAG)
        .then(|| format!("is {} slower than the others of its model", percent(lag)))
        .or_else(|| sag_of_clock(stretches, SAG, is_throttled, &|it| it.gpus[place]))
        .or_else(|| {
            mostly(stretches, |it| it.gpus_throttled[place] > 0.5)
                .then(|| "was held down for most of the run".into())
        })?;
    Some(format!("the GPU {id} {fault}{}", if is_throttled { ", and is throttled" } else { "" }))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Ten minutes on four CPUs in two sockets and two GPUs, with this change to each second.
    fn judged(is_virtual: bool, change: impl Fn(u32, &mut Stretch)) -> Vec<String> {
        let sockets = [(0, vec![0, 1]), (1, vec![2, 3])].into();
        let topology = Topology {
            cpus: vec![0, 1, 2, 3],
            classes: vec![vec![0, 1, 2, 3]],
            sockets,
            is_virtual,
        };
        let stretch = |second| {
            let (clocks, shares, gpus) =
                (vec![100.0, 99.0, 97.0, 96.0], vec![1.0; 4], vec![50.0, 48.0]);
            let ends_at_s = f64::from(second);
            let mut it = Stretch {
                ends_at_s,
                clocks,
                shares,
                gpus,
                gpus_throttled: vec![0.0; 2],
                ..Stretch::default()
            };
            change(second, &mut it);
            it
        };
        let gpus = ["a", "b"].map(|id| Gpu { id: id.into(), model: None });
        failures(&Vec::from_iter((1..=600).map(stretch)), &topology, &gpus)
    }

    fn scale(values: &mut [f64], factor: f64, applies: bool) {
        values.iter_mut().filter(|_| applies).for_each(|value| *value *= factor);
    }

    #[test]
    fn turbo_decay_a_noisy_host_and_a_little_other_work_are_no_failure() {
        let none = Vec::<String>::new();
        assert_eq!(judged(false, |second, it| scale(&mut it.clocks, 0.75, second > 56)), none);
        assert_eq!(judged(true, |second, it| scale(&mut it.clocks[..1], 0.6, second > 300)), none);
        assert_eq!(judged(false, |second, it| scale(&mut it.shares, 0.2, second % 20 == 0)), none);
        assert_eq!(judged(false, |_, it| (it.shares[1], it.beside_one_cpu) = (0.75, 0.25)), none);
    }

    #[test]
    fn a_core_a_socket_or_a_gpu_that_lags_is_named_even_if_only_late_in_the_run() {
        assert_eq!(
            judged(false, |_, it| it.clocks[1] = 70.0),
            ["CPU 1 is 28% slower than the others of its class"]
        );
        let late = |second, it: &mut Stretch| {
            scale(&mut it.clocks[2..], 0.88, second > 400);
            it.celsius = Some(95.0);
        };
        assert_eq!(judged(false, late), ["socket 1 is 15% slower than the fastest, at 95 °C"]);
        assert!(judged(true, |_, it| it.shares[3] = 0.5)[0].starts_with("CPU 3 is 50% slower"));
        assert_eq!(
            judged(false, |_, it| it.gpus[1] = 40.0),
            ["the GPU b is 20% slower than the others of its model"]
        );
    }

    #[test]
    fn a_sag_is_dated_and_turbo_excuses_neither_heat_nor_a_quota_nor_a_late_fall() {
        let sagged = |after: u32, is_hot: bool| {
            judged(false, |second, it| {
                scale(&mut it.clocks, 0.8, second > after);
                it.is_hot = is_hot && second > after;
            })
        };
        assert_eq!(
            sagged(300, false),
            [format!("the speed of the CPUs sagged by 20% after {}", duration(300.0))]
        );
        assert!(judged(false, |_, it| it.is_hot = true)[0].contains("held down"));
        assert!(
            judged(false, |_, it| it.gpus_throttled[0] = 1.0)[0].contains("GPU a was held down")
        );
        assert!(
            judged(false, |second, it| scale(&mut it.shares, 0.5, second > 20))[0]
                .contains("after 20 s")
        );
        assert!(sagged(50, true)[0].ends_with("with throttling for heat"));
        let limited = |second, it: &mut Stretch| {
            if second > 60 {
                (it.shares, it.is_at_quota) = (vec![0.9, 0.6, 0.8, 0.9], true);
            }
        };
        let [failure] = &judged(true, limited)[..] else { panic!("one failure is expected") };
        assert!(
            failure.ends_with(&format!("20% after {}: a CPU quota holds it back", duration(60.0)))
        );
    }
}
