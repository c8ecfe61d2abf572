//! All that the collector changes in Slurm, in the order that never lets a job onto a node that should have none.

use std::collections::BTreeSet;
use std::path::Path;

use profiler_core::service::Urgency;
use profiler_core::slurm::{FleetHealth, Snapshot};
use profiler_remote::Remote;

use super::drain::Drainer;
use super::room::RoomMaker;
use super::steer::Steerer;
use super::{Mode, Settings, snapshot_or_error};

pub(crate) struct Controls<'a> {
    remote: &'a Remote,
    settings: &'a Settings,
    drainer: Option<Drainer<'a>>,
    steerer: Steerer<'a>,
    room_maker: RoomMaker<'a>,
    /// The server's answer in the last round.
    health: FleetHealth,
    /// Slurm's names and the hosts' names of the nodes that are reserved.
    reserved: Vec<String>,
}

impl<'a> Controls<'a> {
    pub(crate) fn new(remote: &'a Remote, settings: &'a Settings, state_dir: &Path) -> Self {
        Self {
            remote,
            settings,
            drainer: Some(Drainer::new(settings, state_dir)),
            steerer: Steerer::new(remote, settings, state_dir),
            room_maker: RoomMaker::new(settings, state_dir),
            health: FleetHealth::default(),
            reserved: Vec::new(),
        }
    }

    /// The fleet's health from the server, or `None` if nothing here needs it.
    fn ask_server(&self, healthy: bool) -> Option<Result<FleetHealth, profiler_remote::Error>> {
        let tests = self.settings.make_room != Mode::Off;
        (tests || self.drainer.is_some()).then(|| self.remote.fleet_health(healthy, tests))
    }

    /// Acts, and returns a snapshot that shows the result, with the first thing that could not be done.
    pub(crate) fn round(&mut self) -> (Snapshot, Option<String>) {
        self.drainer.take_if(|drainer| !drainer.has_work());
        let answer = self.ask_server(self.drainer.as_ref().is_some_and(Drainer::may_have_drained));
        let health = answer.as_ref().and_then(|answer| answer.as_ref().ok());
        // A node that has failed its test is drained before its reservation ends.
        let undrained = self.drainer.as_mut().and_then(|drainer| drainer.act(health).err());
        let unsteered = self.steerer.act().err();
        let mut snapshot = snapshot_or_error(self.settings);
        self.drainer.iter_mut().for_each(|drainer| drainer.mark(&mut snapshot));
        let unreserved = self.room_maker.act(health, &mut snapshot).err();
        let reserved = snapshot.nodes.iter().filter(|node| node.reserved_for_test);
        self.reserved = reserved.flat_map(|node| node.names().cloned()).collect();
        let unheard = answer.and_then(|answer| answer.map(|health| self.health = health).err());
        let failures = [
            ("learn the nodes' health", unheard.map(anyhow::Error::from)),
            ("drain or resume", undrained),
            ("make room for a test", unreserved),
            ("steer", unsteered),
        ];
        let trouble = failures
            .into_iter()
            .find_map(|(act, error)| Some(format!("cannot {act}: {:#}", error?)));
        (snapshot, trouble)
    }

    /// Whether the server has said something since the last round that should not wait for the next. It asks only the server.
    pub(crate) fn has_news(&self) -> bool {
        self.ask_server(false)
            .and_then(Result::ok)
            .is_some_and(|health| self.gist(&health) != self.gist(&self.health))
    }

    /// The nodes that are degraded, held or in maintenance, and the tests that are urgent or have their room.
    fn gist<'h>(&self, health: &'h FleetHealth) -> [BTreeSet<&'h String>; 4] {
        let is_reserved =
            |name: &str| self.reserved.iter().any(|own| profiler_core::hosts::same_host(own, name));
        let tests = health
            .tests
            .iter()
            .filter(|(name, test)| test.urgency == Urgency::Suspect || is_reserved(name));
        let [degraded, held, maintenance] =
            [&health.degraded, &health.held, &health.maintenance].map(|list| list.keys().collect());
        [degraded, held, maintenance, tests.map(|(name, _)| name).collect()]
    }
}
