//! The agent's part in network tests: it asks the server for its turns, and listens or connects.

mod interface;
mod transfer;

use std::net::{IpAddr, SocketAddr};
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use log::{info, warn};
use profiler_core::load::Sample;
use profiler_core::name::NodeName;
use profiler_core::network::{Progress, Step, Task, TurnRequest};
use profiler_remote::Remote;
use serde::Deserialize;

use crate::probe::Probe;
use interface::Interface;
use transfer::Listener;

const POLL_INTERVAL: Duration = Duration::from_millis(150);
const INTERFACE_KEPT_FOR: Duration = Duration::from_mins(1);
const FIRST_LOOK_TIMEOUT: Duration = Duration::from_secs(5);

/// A node is busy while its own traffic takes this share of its link.
const BUSY_SHARE: f64 = 0.1;

/// The `[network]` table.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Settings {
    pub(crate) enabled: bool,
    ports: Ports,
    /// The network interface to test. By default it is the one that leads to the server.
    interface: Option<String>,
}

#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
struct Ports(RangeInclusive<u16>);

impl Default for Ports {
    fn default() -> Self {
        Self(5210..=5219)
    }
}

impl TryFrom<String> for Ports {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let (first, last) = text.split_once('-').unwrap_or((&text, &text));
        let ends = first.trim().parse::<u16>().ok().zip(last.trim().parse().ok());
        let range = ends.filter(|(first, last)| (1..=*last).contains(first));
        range
            .map(|(first, last)| Self(first..=last))
            .ok_or_else(|| format!("{text:?} is not a range of ports, such as \"5210-5219\""))
    }
}

/// The state of the link that a test would use.
#[derive(Clone, Debug)]
pub(crate) enum Link {
    Free,
    Busy { traffic_mbps: f64 },
    Unusable { cause: String },
}

pub(crate) struct Tester {
    node: NodeName,
    settings: Settings,
    remote: Arc<Remote>,
    /// Finding the interface looks up the server's name, which may hang.
    finder: Probe<Result<Interface>>,
    interface: Result<Interface>,
    found_at: Option<Instant>,
    /// The thread that takes part in a test, and the flag that makes it leave.
    test: Option<(JoinHandle<()>, Arc<AtomicBool>)>,
}

impl Tester {
    pub(crate) fn new(node: NodeName, settings: Settings, remote: Remote) -> Self {
        let mut tester = Self {
            node,
            settings,
            remote: Arc::new(remote),
            finder: Probe::default(),
            interface: Err(anyhow!("it is still looking up the server's address")),
            found_at: None,
            test: None,
        };
        tester.find_interface(FIRST_LOOK_TIMEOUT);
        tester
    }

    /// Looks up the interface. An answer that takes longer than `patience` is collected by a later call.
    fn find_interface(&mut self, patience: Duration) {
        let (name, remote) = (self.settings.interface.clone(), self.remote.clone());
        let find = move || Interface::find(name.as_deref(), remote.server());
        if let Some(found) = self.finder.ask(patience, find) {
            (self.interface, self.found_at) = (found, Some(Instant::now()));
        }
    }

    pub(crate) fn link_mbps(&self) -> Option<u32> {
        self.interface.as_ref().ok()?.link_mbps
    }

    pub(crate) fn link(&mut self, sample: &Sample) -> Link {
        if self.found_at.is_none_or(|time| time.elapsed() > INTERFACE_KEPT_FOR) {
            self.find_interface(Duration::ZERO);
        }
        let traffic_mbps =
            sample.network.map_or(0.0, |traffic| traffic.read.max(traffic.written) as f64 * 8e-6);
        match &self.interface {
            Err(error) => Link::Unusable { cause: format!("{error:#}") },
            Ok(found) if traffic_mbps > BUSY_SHARE * f64::from(found.link_mbps.unwrap_or(1000)) => {
                Link::Busy { traffic_mbps }
            }
            Ok(_) => Link::Free,
        }
    }

    /// Takes part in the test that the server has announced. Each turn's result goes with the request
    /// for the next turn, so the test talks to the server itself, on a thread of its own.
    pub(crate) fn join(&mut self) {
        let (node, settings, remote) =
            (self.node.clone(), self.settings.clone(), self.remote.clone());
        let must_leave = Arc::new(AtomicBool::new(false));
        let flag = must_leave.clone();
        let thread = thread::spawn(move || {
            if let Err(error) = take_turns(&remote, node, &settings, &flag) {
                warn!("leaving the network test: {error}");
            }
        });
        self.test = Some((thread, must_leave));
        self.found_at = None;
    }

    /// Returns true once, when the node's part in a test is over.
    pub(crate) fn has_just_ended(&mut self) -> bool {
        self.test.take_if(|(thread, _)| thread.is_finished()).is_some()
    }

    pub(crate) fn leave(&self) {
        self.test.iter().for_each(|(_, must_leave)| must_leave.store(true, Ordering::Relaxed));
    }
}

fn take_turns(
    remote: &Remote,
    node: NodeName,
    settings: &Settings,
    must_leave: &AtomicBool,
) -> Result<()> {
    let interface = Interface::find(settings.interface.as_deref(), remote.server())?;
    let ports = &settings.ports;
    info!("taking part in a network test, at {}", interface.address);
    let mut request =
        TurnRequest { node, address: interface.address, mtu: interface.mtu, progress: None };
    // Dropping the listener closes the port.
    let mut listener = None::<Listener>;
    while !must_leave.load(Ordering::Relaxed) {
        let (secret, peer) = match remote.network_task(&request)? {
            Task::Leave => break,
            // A job may have started while a slow server was answering.
            _ if must_leave.load(Ordering::Relaxed) => break,
            Task::Wait => (None, None),
            Task::Listen { secret } => (Some(secret), None),
            Task::Connect { secret, peer } => (Some(secret), Some(peer)),
        };
        let is_same_turn =
            secret.as_ref() == request.progress.as_ref().map(|progress| &progress.secret);
        listener.take_if(|_| !is_same_turn);
        let Some(secret) = secret.filter(|_| !is_same_turn) else {
            thread::sleep(POLL_INTERVAL);
            continue;
        };
        let declined = |error: anyhow::Error| Step::Declined { cause: format!("{error:#}") };
        let step = match peer {
            Some(peer) => check_peer(peer, ports).map_or_else(declined, |()| {
                transfer::measure(peer, &secret, interface.link_mbps).map_or_else(
                    |error| Step::Failed { cause: format!("{error:#}") },
                    Step::Measured,
                )
            }),
            None => Listener::start(interface.address, ports.0.clone(), &secret)
                .map_or_else(declined, |started| Step::Listening {
                    port: listener.insert(started).port,
                }),
        };
        request.progress = Some(Progress { secret, step });
    }
    Ok(())
}

/// Checks the peer's address and port, so that the server alone cannot make the agent connect to some other service.
fn check_peer(peer: SocketAddr, Ports(ports): &Ports) -> Result<()> {
    ensure!(
        ports.contains(&peer.port()),
        "port {} is outside its own network.ports, {}-{}",
        peer.port(),
        ports.start(),
        ports.end()
    );
    let is_link_local = match peer.ip().to_canonical() {
        IpAddr::V4(address) => address.is_link_local(),
        IpAddr::V6(address) => address.is_unicast_link_local(),
    };
    ensure!(!is_link_local && !peer.ip().is_unspecified(), "{} is no node's address", peer.ip());
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_port_of_its_own_range_is_a_peer() {
        let ports = Ports::try_from("7000 - 7001".to_owned()).unwrap();
        let check = |peer: &str| {
            check_peer(peer.parse().unwrap(), &ports).map_err(|error| error.to_string())
        };
        assert_eq!(check("192.0.2.1:7001"), Ok(()));
        assert_eq!(
            check("192.0.2.1:22"),
            Err("port 22 is outside its own network.ports, 7000-7001".into())
        );
        assert!(check("0.0.0.0:7000").is_err());
        for bad in ["", "0", "9-3", "70000", "a-b"] {
            assert!(Ports::try_from(bad.to_owned()).is_err(), "{bad}");
        }
    }
}
