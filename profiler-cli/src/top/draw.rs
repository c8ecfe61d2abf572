//! Fits the view to the terminal, leaving out the least useful columns where it is narrow.

use profiler_core::status::State;
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout};
use ratatui::style::{Style, Stylize};
use ratatui::text::Line;
use ratatui::widgets::{self, Table};

use super::view::{Row, View};

const GAP: u16 = 2;

/// The last column takes what is left, and is worth showing from this width.
const LAST_COLUMN: usize = 12;

pub(super) fn draw(frame: &mut Frame, view: &mut View) {
    let [head, body, foot] =
        Layout::vertical([Constraint::Length(1), Constraint::Fill(1), Constraint::Length(1)])
            .areas(frame.area());
    frame.render_widget(
        view.headline().map_or_else(
            |stale| Line::from(stale).red().reversed(),
            |totals| Line::from(totals).bold(),
        ),
        head,
    );
    frame.render_widget(
        Line::from("q quit  u users/nodes  s sort  r reverse  ↑↓ scroll").dim(),
        foot,
    );

    let (columns, rows) = (view.columns(), view.rows());
    let width = |index: usize| {
        let widest = rows
            .iter()
            .map(|row| row.cells[index].0.chars().count())
            .max()
            .unwrap_or(0)
            .max(columns[index].0.len() + 1);
        if index + 1 == columns.len() { LAST_COLUMN } else { widest }
    };
    let mut shown: Vec<(usize, usize)> =
        (0..columns.len()).map(|index| (index, width(index))).collect();
    while shown.iter().map(|(_, width)| width + usize::from(GAP)).sum::<usize>()
        > usize::from(body.width + GAP)
    {
        let spare = shown
            .iter()
            .map(|&(index, _)| index)
            .filter(|&index| columns[index].1 > 0 && index != view.sort);
        let Some(least) = spare.max_by_key(|&index| columns[index].1) else { break };
        shown.retain(|&(index, _)| index != least);
    }

    let height = usize::from(body.height.saturating_sub(1));
    view.scroll = view.scroll.min(rows.len().saturating_sub(height));
    let align = |line: Line<'static>, index: usize| {
        if rows.first().is_some_and(|row| row.cells[index].1.is_some()) {
            line.right_aligned()
        } else {
            line
        }
    };
    let mark = |index| {
        if index != view.sort {
            ""
        } else if view.reversed {
            "▲"
        } else {
            "▼"
        }
    };
    let header = shown
        .iter()
        .map(|&(index, _)| align(format!("{}{}", columns[index].0, mark(index)).into(), index));
    let lines = rows.iter().skip(view.scroll).take(height).map(|row| {
        widgets::Row::new(
            shown.iter().map(|&(index, _)| align(row.cells[index].0.clone().into(), index)),
        )
        .style(style(row))
    });
    let widths = shown.iter().map(|&(index, width)| {
        if index + 1 == columns.len() {
            Constraint::Fill(1)
        } else {
            Constraint::Length(width as u16)
        }
    });
    frame.render_widget(
        Table::new(lines, widths).header(widgets::Row::new(header).reversed()).column_spacing(GAP),
        body,
    );
}

fn style(row: &Row) -> Style {
    match row.state {
        Some(State::Offline) => Style::new().red(),
        _ if row.degraded => Style::new().yellow(),
        Some(State::Idle) => Style::new().green(),
        _ => Style::new(),
    }
}
