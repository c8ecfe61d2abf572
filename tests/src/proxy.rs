//! A TCP relay on loopback that can be made to misbehave.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

#[derive(Clone, Copy, PartialEq)]
pub enum Fault {
    None,
    /// Hangs up at once.
    Down,
    /// Passes the request on, and loses the answer.
    LosesReplies,
    /// Waits three seconds before it connects.
    Slow,
    TooManyRequests,
}

const TOO_MANY: &[u8] = b"HTTP/1.1 429 Too Many Requests\r\nRetry-After: 1\r\nContent-Length: 0\r\nConnection: close\r\n\r\n";

struct State {
    fault: Fault,
    open: Vec<TcpStream>,
    connections: usize,
}

pub struct Proxy {
    pub url: String,
    state: Arc<Mutex<State>>,
}

impl Proxy {
    pub fn to(url: &str) -> Self {
        let (listener, target) = (
            TcpListener::bind("127.0.0.1:0").unwrap(),
            url.trim_start_matches("http://").to_owned(),
        );
        let state =
            Arc::new(Mutex::new(State { fault: Fault::None, open: Vec::new(), connections: 0 }));
        let proxy = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            state: state.clone(),
        };
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let mut state = state.lock().unwrap();
                state.open.extend(client.try_clone());
                state.connections += 1;
                let (fault, target) = (state.fault, target.clone());
                thread::spawn(move || {
                    (relay(&client, &target, fault), client.shutdown(Shutdown::Both))
                });
            }
        });
        proxy
    }

    /// Cuts every open connection, and treats new ones in this way.
    pub fn set(&self, fault: Fault) {
        let mut state = self.state.lock().unwrap();
        (state.fault, state.connections) = (fault, 0);
        state.open.drain(..).for_each(|stream| drop(stream.shutdown(Shutdown::Both)));
    }

    /// How many connections there have been since the last `set`.
    pub fn connections(&self) -> usize {
        self.state.lock().unwrap().connections
    }
}

fn relay(mut client: &TcpStream, target: &str, fault: Fault) -> io::Result<()> {
    match fault {
        Fault::Down => return Ok(()),
        Fault::TooManyRequests => {
            return client.read(&mut [0; 1 << 16]).and_then(|_| client.write_all(TOO_MANY));
        }
        Fault::Slow => thread::sleep(Duration::from_secs(3)),
        Fault::None | Fault::LosesReplies => {}
    }
    let mut server = TcpStream::connect(target)?;
    let (mut from, mut to) = (client.try_clone()?, server.try_clone()?);
    thread::spawn(move || (io::copy(&mut from, &mut to), to.shutdown(Shutdown::Both)));
    if fault == Fault::LosesReplies {
        server.read(&mut [0]).map(drop)
    } else {
        io::copy(&mut server, &mut client).map(drop)
    }
}
