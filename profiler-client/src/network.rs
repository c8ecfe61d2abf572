//! The agent's part in network tests: it asks the server for its turns, and listens or connects.

mod interface;
mod transfer;

use std::net::{IpAddr, SocketAddr};
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use profiler_core::load::Sample;
use profiler_core::name::NodeName;
use profiler_core::network::{Progress, Readiness, Step, Task, TurnRequest};
use profiler_core::text::number;
use profiler_remote::Remote;
use serde::Deserialize;

use interface::Interface;
use transfer::Listener;

const POLL_INTERVAL: Duration = Duration::from_millis(150);
const INTERFACE_KEPT_FOR: Duration = Duration::from_mins(1);

/// A node is busy while its own traffic takes this share of its link.
const BUSY_SHARE: f64 = 0.1;

/// The `[network]` table.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Settings {
    pub(crate) enabled: bool,
    ports: Ports,
    /// By default, the one that leads to the server.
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

pub(crate) struct Tester {
    node: NodeName,
    ports: Ports,
    interface_name: Option<String>,
    remote: Arc<Remote>,
    interface: Option<(Instant, Result<Interface, String>)>,
    /// The thread that takes part in a test, and the flag that makes it leave.
    test: Option<(JoinHandle<()>, Arc<AtomicBool>)>,
}

impl Tester {
    pub(crate) fn new(node: NodeName, settings: Settings, remote: Remote) -> Self {
        let Settings { ports, interface: interface_name, .. } = settings;
        Self { node, ports, interface_name, remote: Arc::new(remote), interface: None, test: None }
    }

    pub(crate) fn is_running(&self) -> bool {
        self.test.as_ref().is_some_and(|(thread, _)| !thread.is_finished())
    }

    fn interface(&mut self) -> Result<Interface, String> {
        self.interface.take_if(|(time, _)| time.elapsed() > INTERFACE_KEPT_FOR);
        let find = || {
            let found = Interface::find(self.interface_name.as_deref(), self.remote.server());
            (Instant::now(), found.map_err(|error| format!("{error:#}")))
        };
        self.interface.get_or_insert_with(find).1.clone()
    }

    /// `work` is what else keeps the node busy.
    pub(crate) fn readiness(&mut self, sample: &Sample, work: Option<String>) -> Readiness {
        let interface = self.interface();
        let link_mbps = interface.as_ref().ok().and_then(|interface| interface.link_mbps);
        let megabits =
            sample.network.map_or(0.0, |traffic| traffic.read.max(traffic.written) as f64 * 8e-6);
        let traffic = (megabits > BUSY_SHARE * f64::from(link_mbps.unwrap_or(1000)))
            .then(|| format!("it is busy: its network carries {} Mb/s", number(megabits)));
        Readiness { obstacle: interface.err().or(work).or(traffic), link_mbps }
    }

    /// Takes part in the test that the server has announced, unless it does already.
    pub(crate) fn join(&mut self) {
        if self.is_running() {
            return;
        }
        self.interface = None;
        let Ok(interface) = self.interface() else { return };
        let (node, ports, remote) = (self.node.clone(), self.ports.clone(), self.remote.clone());
        let must_leave = Arc::new(AtomicBool::new(false));
        let flag = must_leave.clone();
        let thread = thread::spawn(move || {
            log!("taking part in a network test, at {}", interface.address);
            if let Err(error) = take_turns(&remote, node, &interface, &ports, &flag) {
                log!("leaving the network test: {error}");
            }
        });
        self.test = Some((thread, must_leave));
    }

    pub(crate) fn leave(&self) {
        self.test.iter().for_each(|(_, must_leave)| must_leave.store(true, Ordering::Relaxed));
    }
}

fn take_turns(
    remote: &Remote,
    node: NodeName,
    interface: &Interface,
    ports: &Ports,
    must_leave: &AtomicBool,
) -> Result<()> {
    let mut request =
        TurnRequest { node, address: interface.address, mtu: interface.mtu, progress: None };
    // Dropping it closes the port.
    let mut listener = None::<Listener>;
    while !must_leave.load(Ordering::Relaxed) {
        let (secret, peer) = match remote.network_task(&request)? {
            Task::Leave => break,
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

/// The server's word alone must not make the agent connect to some other service.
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
