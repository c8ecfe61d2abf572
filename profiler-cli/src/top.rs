//! `profiler top`: the status, live.

mod draw;
mod view;

use std::io::IsTerminal;
use std::process::ExitCode;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use anyhow::{Result, ensure};
use profiler_core::status::{NodeStatus, StatusFilter};
use profiler_remote::Remote;
use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, KeyCode, KeyModifiers};

use view::View;

const REFRESH: Duration = Duration::from_secs(2);
const KEY_WAIT: Duration = Duration::from_millis(200);

type Update = Result<Vec<NodeStatus>, profiler_remote::Error>;

pub(crate) fn run(server: Remote, filter: StatusFilter) -> Result<ExitCode> {
    ensure!(std::io::stdout().is_terminal(), "`top` needs a terminal: use `profiler status`");
    let view = View::new(server.status(&filter)?.nodes);
    // Fetch on a separate thread, so that a slow server does not hold up the keys.
    let (sender, updates) = mpsc::channel();
    std::thread::spawn(move || {
        while {
            std::thread::sleep(REFRESH);
            sender.send(server.status(&filter).map(|page| page.nodes)).is_ok()
        } {}
    });
    let outcome = interact(&mut ratatui::try_init()?, view, &updates);
    ratatui::restore();
    outcome.map(|()| ExitCode::SUCCESS)
}

fn interact(
    terminal: &mut DefaultTerminal,
    mut view: View,
    updates: &Receiver<Update>,
) -> Result<()> {
    loop {
        updates
            .try_iter()
            .for_each(|update| view.update(update.map_err(|error| error.to_string())));
        let page = terminal
            .draw(|frame| draw::draw(frame, &mut view))?
            .area
            .height
            .saturating_sub(4)
            .max(1)
            .into();
        let Some(key) = event::poll(KEY_WAIT)?
            .then(event::read)
            .transpose()?
            .and_then(|event| event.as_key_press_event())
        else {
            continue;
        };
        match key.code {
            KeyCode::Char('q') | KeyCode::Esc => return Ok(()),
            KeyCode::Char('c') if key.modifiers == KeyModifiers::CONTROL => return Ok(()),
            KeyCode::Char('u') | KeyCode::Tab => view.switch(),
            KeyCode::Char('s' | '>') | KeyCode::Right => view.sort_by_next(1),
            KeyCode::Char('<') | KeyCode::Left => view.sort_by_next(-1),
            KeyCode::Char('r') => view.reversed = !view.reversed,
            KeyCode::Char('j') | KeyCode::Down => view.scroll += 1,
            KeyCode::Char('k') | KeyCode::Up => view.scroll = view.scroll.saturating_sub(1),
            KeyCode::Char(' ') | KeyCode::PageDown => view.scroll += page,
            KeyCode::PageUp => view.scroll = view.scroll.saturating_sub(page),
            KeyCode::Home => view.scroll = 0,
            _ => {}
        }
    }
}
