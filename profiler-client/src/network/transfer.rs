//! Measures TCP between two agents.
//!
//! Each connection begins with the turn's secret and one byte, which says what the listener should
//! do with it. The side that receives counts the bytes, so data that waits in a buffer never counts.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{IpAddr, SocketAddr, TcpListener, TcpStream};
use std::ops::RangeInclusive;
use std::os::fd::AsRawFd;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use memmap2::MmapMut;
use nix::sys::socket::{MsgFlags, recv};
use profiler_core::network::Measurement;

/// TCP finds the link's speed during the warm-up, and is measured during the window that follows.
const WARM_UP: Duration = Duration::from_millis(300);
const WINDOW: Duration = Duration::from_millis(600);

const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
const REPLY_TIMEOUT: Duration = Duration::from_secs(4);
const POLL_INTERVAL: Duration = Duration::from_millis(5);
const STOP_CHECK: Duration = Duration::from_millis(50);

/// A port closes after this long, whatever the server says.
const LONGEST_TURN: Duration = Duration::from_secs(20);
const MOST_CONNECTIONS: usize = 128;

const MOST_PINGS: usize = 200;
const PING_TIME: Duration = Duration::from_millis(50);
const BLOCK_BYTES: usize = 128 << 10;

const ECHO: u8 = b'e';
const SEND: u8 = b's';
const RECEIVE: u8 = b'r';
/// Time what the `RECEIVE` connections bring, reply with the rate, and close them.
const COUNT: u8 = b'c';

/// The streams of one direction.
#[derive(Default)]
struct Flow {
    bytes: AtomicU64,
    is_over: AtomicBool,
}

impl Flow {
    /// Repeats a step that has a short timeout, until the flow is over or the stream ends.
    fn repeat(&self, mut step: impl FnMut() -> io::Result<usize>) {
        while !self.is_over.load(Relaxed) {
            match step() {
                Ok(1..) => {}
                Err(error)
                    if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
                _ => break,
            }
        }
    }

    fn send(&self, mut stream: TcpStream) -> io::Result<()> {
        stream.set_write_timeout(Some(STOP_CHECK))?;
        // A mapping that is never written takes no memory, and leaves nothing behind in the agent.
        let block = MmapMut::map_anon(BLOCK_BYTES)?;
        self.repeat(|| stream.write(&block));
        Ok(())
    }

    fn receive(&self, stream: &TcpStream) -> io::Result<()> {
        stream.set_read_timeout(Some(STOP_CHECK))?;
        let mut block = MmapMut::map_anon(BLOCK_BYTES)?;
        self.repeat(|| {
            // With this flag the kernel drops the bytes, so a slow CPU does not pass for a slow link.
            let bytes = recv(stream.as_raw_fd(), &mut block, MsgFlags::MSG_TRUNC)?;
            self.bytes.fetch_add(bytes as u64, Relaxed);
            Ok(bytes)
        });
        Ok(())
    }

    /// Waits through the warm-up and the window, ends the flow, and gives its rate in MB/s.
    fn time(&self) -> f64 {
        let begun = Instant::now();
        while self.bytes.load(Relaxed) == 0 && begun.elapsed() < CONNECT_TIMEOUT {
            thread::sleep(POLL_INTERVAL);
        }
        thread::sleep(WARM_UP);
        let (start, before) = (Instant::now(), self.bytes.load(Relaxed));
        thread::sleep(WINDOW);
        // On a link that loses many packets, TCP may deliver nothing for a whole window.
        while self.bytes.load(Relaxed) == before && start.elapsed() < 2 * WINDOW {
            thread::sleep(STOP_CHECK);
        }
        let rate = (self.bytes.load(Relaxed) - before) as f64 / start.elapsed().as_secs_f64() / 1e6;
        self.is_over.store(true, Relaxed);
        rate
    }
}

/// An open port, which serves the holder of the secret until it is dropped.
pub(super) struct Listener {
    pub(super) port: u16,
    turn: Arc<Turn>,
    acceptor: Option<JoinHandle<()>>,
}

struct Turn {
    secret: String,
    incoming: Flow,
    /// The flow that the listener sends to its partner, which ends with the turn.
    outgoing: Flow,
}

impl Listener {
    pub(super) fn start(address: IpAddr, ports: RangeInclusive<u16>, secret: &str) -> Result<Self> {
        let bound = ports.clone().find_map(|port| TcpListener::bind((address, port)).ok());
        let socket = bound.with_context(|| {
            format!(
                "it cannot listen at {address} on any port from {} to {}",
                ports.start(),
                ports.end()
            )
        })?;
        socket.set_nonblocking(true)?;
        let turn = Arc::new(Turn {
            secret: secret.into(),
            incoming: Flow::default(),
            outgoing: Flow::default(),
        });
        let (port, shared) = (socket.local_addr()?.port(), turn.clone());
        let acceptor = thread::spawn(move || {
            let opened = Instant::now();
            while !shared.outgoing.is_over.load(Relaxed) && opened.elapsed() < LONGEST_TURN {
                match socket.accept() {
                    Ok((stream, _)) if Arc::strong_count(&shared) < MOST_CONNECTIONS => {
                        let turn = shared.clone();
                        thread::spawn(move || turn.serve(stream));
                    }
                    Ok(_) => {}
                    Err(_) => thread::sleep(POLL_INTERVAL),
                }
            }
            [&shared.incoming, &shared.outgoing]
                .iter()
                .for_each(|flow| flow.is_over.store(true, Relaxed));
        });
        Ok(Self { port, turn, acceptor: Some(acceptor) })
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.turn.outgoing.is_over.store(true, Relaxed);
        self.acceptor.take().map(JoinHandle::join);
    }
}

impl Turn {
    fn serve(&self, mut stream: TcpStream) -> io::Result<()> {
        stream.set_read_timeout(Some(CONNECT_TIMEOUT))?;
        stream.set_nodelay(true)?;
        let mut greeting = vec![0; self.secret.len() + 1];
        stream.read_exact(&mut greeting)?;
        // Every byte is compared, so that the time of a refusal says nothing of the secret.
        let difference =
            self.secret.bytes().zip(&greeting).fold(0, |all, (own, given)| all | (own ^ given));
        match greeting.pop().filter(|_| difference == 0) {
            Some(SEND) => self.outgoing.send(stream),
            Some(RECEIVE) => self.incoming.receive(&stream),
            Some(COUNT) => stream.write_all(&self.incoming.time().to_be_bytes()),
            Some(ECHO) => (0..MOST_PINGS).try_for_each(|_| {
                stream.read_exact(&mut [0])?;
                stream.write_all(&[0])
            }),
            _ => Ok(()),
        }
    }
}

/// Measures the way to a listening agent and back, one direction after the other.
pub(super) fn measure(
    peer: SocketAddr,
    secret: &str,
    link_mbps: Option<u32>,
) -> Result<Measurement> {
    let open = |request: u8| -> Result<TcpStream> {
        let connected = TcpStream::connect_timeout(&peer, CONNECT_TIMEOUT);
        let mut stream = connected.with_context(|| format!("it cannot connect to {peer}"))?;
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(REPLY_TIMEOUT))?;
        stream.write_all(&[secret.as_bytes(), &[request]].concat())?;
        Ok(stream)
    };
    // One stream fills about 10 Gb/s on a modest core.
    let number = (link_mbps.unwrap_or(0) / 6000).clamp(4, 16);
    let streams = |request| (0..number).map(|_| open(request)).collect::<Result<Vec<_>>>();
    let round_trip = ping(open(ECHO)?).with_context(|| format!("{peer} does not answer"))?;

    let (outgoing, mut reply) = (&Flow::default(), [0; 8]);
    let (senders, mut counter) = (streams(RECEIVE)?, open(COUNT)?);
    let answered = thread::scope(|scope| {
        senders.into_iter().for_each(|stream| drop(scope.spawn(|| outgoing.send(stream))));
        let answered = counter.read_exact(&mut reply);
        outgoing.is_over.store(true, Relaxed);
        answered
    });
    answered.with_context(|| format!("{peer} did not say what it received"))?;

    let (incoming, receivers) = (&Flow::default(), streams(SEND)?);
    let received = thread::scope(|scope| {
        receivers.iter().for_each(|stream| drop(scope.spawn(|| incoming.receive(stream))));
        incoming.time()
    });
    let sent = f64::from_be_bytes(reply);
    ensure!(
        sent > 0.0 && received > 0.0,
        "it connects to {peer}, but large packets do not get through: check the MTU of the switches between"
    );
    Ok(Measurement { sent, received, round_trip })
}

/// The median round trip of one byte, in microseconds.
fn ping(mut stream: TcpStream) -> io::Result<f64> {
    let (begun, mut times) = (Instant::now(), Vec::new());
    while times.len() < 5 || (times.len() < MOST_PINGS && begun.elapsed() < PING_TIME) {
        let start = Instant::now();
        stream.write_all(&[0])?;
        stream.read_exact(&mut [0])?;
        times.push(start.elapsed());
    }
    times.sort();
    Ok(times[times.len() / 2].as_secs_f64() * 1e6)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_holder_of_the_secret_is_served_and_only_during_the_turn() {
        let address = IpAddr::from([127, 0, 0, 1]);
        let listener = Listener::start(address, 0..=0, "right").unwrap();
        let peer = SocketAddr::new(address, listener.port);
        let _silent_stranger = TcpStream::connect(peer).unwrap();
        assert!(measure(peer, "wrong", None).unwrap_err().to_string().contains("does not answer"));
        let figures = measure(peer, "right", None).unwrap();
        assert!(figures.sent > 0.0 && figures.received > 0.0 && figures.round_trip > 0.0);
        drop(listener);
        assert!(TcpListener::bind(peer).is_ok(), "the port is still open");
    }
}
