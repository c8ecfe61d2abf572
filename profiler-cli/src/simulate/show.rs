//! The runs side by side: as tables, as a chart, and job by job.

use std::collections::BTreeMap;

use anyhow::Result;
use profiler_core::table::Table;
use profiler_core::text::{count, join, number, percent};
use profiler_queue::{Class, Figures, Job};

use super::{Run, Summary};
use crate::output::paragraphs;

impl Run {
    fn name(&self) -> String {
        join(
            [Some(self.policy), self.migrate.then_some("migrating"), self.placement]
                .into_iter()
                .flatten(),
            " ",
        )
    }

    fn figures(&self, class: Option<Class>) -> Option<&Figures> {
        class.map_or(Some(&self.report.overall), |class| self.report.classes.get(&class))
    }
}

/// All jobs, then each class.
fn parts() -> impl Iterator<Item = (Option<Class>, &'static str)> {
    [None]
        .into_iter()
        .chain(Class::ALL.map(Some))
        .map(|class| (class, class.map_or("all", Class::name)))
}

fn time(seconds: f64) -> String {
    if seconds < 3600.0 {
        format!("{:.1} min", seconds / 60.0)
    } else {
        format!("{:.2} h", seconds / 3600.0)
    }
}

pub(super) fn unusable(reasons: &BTreeMap<&str, usize>) -> String {
    let each = join(reasons.iter().map(|(reason, jobs)| format!("{jobs} {reason}")), "; ");
    if reasons.is_empty() { each } else { format!("Left out: {each}.") }
}

pub(super) fn tables(summary: &Summary) -> String {
    let table = |(class, name): (_, &str)| {
        let title = format!(
            "{} ({})",
            name.to_uppercase(),
            count(summary.first.figures(class)?.jobs, "job")
        );
        let header = [
            &title,
            ">MEAN WAIT",
            ">MAX WAIT",
            ">RESPONSE",
            ">SLOWDOWN",
            ">RELATIVE",
            ">JOBS/DAY",
            ">USE",
            ">DELAYED",
            ">MAX DELAY",
        ];
        let rows = summary.runs.iter().filter_map(|run| {
            let f = run.figures(class)?;
            let times = [f.mean_wait_s, f.max_wait_s, f.mean_response_s].map(time);
            let ratios = [f.mean_bounded_slowdown, f.mean_relative_response]
                .map(|ratio| format!("{ratio:.2}"));
            let rest = [
                number(f.jobs_per_day),
                percent(f.utilisation),
                percent(f.delayed_share),
                time(f.max_delay_s),
            ];
            Some([&[run.name()][..], &times, &ratios, &rest].concat())
        });
        Some(Table::with_header(header).rows(rows))
    };
    let key =
        "Short is up to 10 minutes, and medium 3 hours. DELAYED jobs end later than under fcfs.";
    paragraphs(
        parts().filter_map(table).chain([
            unusable(summary.unusable),
            format!("{key}\n{}", summary.assumptions.join("\n")),
        ]),
    )
}

pub(super) fn starts(jobs: &[Job], runs: &[Run]) -> Result<String> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(["job", "policy", "submit", "start", "end", "run", "procs"])?;
    for run in runs {
        let name = run.name();
        for (job, outcome) in jobs.iter().zip(&run.outcomes) {
            writer.serialize((
                &job.id,
                &name,
                job.request.submit,
                outcome.start(),
                outcome.end(),
                job.run,
                job.request.size.cpus,
            ))?;
        }
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}

/// A panel of bars for each class, on one logarithmic scale. All its text is our own.
pub(super) fn chart(runs: &[Run]) -> String {
    const LEFT: f64 = 230.0;
    const WIDTH: f64 = 440.0;
    let worst = runs
        .iter()
        .flat_map(|run| parts().filter_map(|(class, _)| run.figures(class)))
        .map(|f| f.mean_bounded_slowdown)
        .fold(10.0, f64::max);
    let decades = worst.log10().ceil();
    let (mut shapes, mut y) = (Vec::new(), 30.0);
    for (class, name) in parts().filter(|(class, _)| runs[0].figures(*class).is_some()) {
        y += 28.0;
        shapes.push(format!(r#"<text x="10" y="{y}" font-weight="bold">{name} jobs</text>"#));
        for (run, figures) in runs.iter().filter_map(|run| Some((run, run.figures(class)?))) {
            y += 20.0;
            let (value, top) = (figures.mean_bounded_slowdown, y - 12.0);
            let length = 1.0 + WIDTH * value.log10() / decades;
            shapes.push(format!(
                r#"<text x="{}" y="{y}" text-anchor="end">{}</text>"#,
                LEFT - 8.0,
                run.name()
            ));
            shapes.push(format!(
                r##"<rect x="{LEFT}" y="{top}" width="{length:.1}" height="15" fill="#2f6fd0"/>"##
            ));
            shapes.push(format!(
                r#"<text x="{:.1}" y="{y}">{}</text>"#,
                LEFT + length + 5.0,
                number(value)
            ));
        }
    }
    let axis = (0..=decades as i32).map(|decade| {
        let x = LEFT + WIDTH * f64::from(decade) / decades;
        format!(r##"<path d="M{x:.1} 44V{}" stroke="#ddd"/><text x="{x:.1}" y="{}" text-anchor="middle">{}</text>"##, y + 10.0, y + 24.0, 10f64.powi(decade))
    });
    let head = format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 740 {}" font-family="sans-serif" font-size="13">"#,
        y + 36.0
    );
    let title = r#"<rect width="100%" height="100%" fill="white"/><text x="10" y="24" font-size="16">Mean bounded slowdown: lower is better, on a logarithmic scale</text>"#;
    join(
        [head, title.into()].into_iter().chain(axis).chain(shapes).chain(["</svg>\n".into()]),
        "\n",
    )
}
