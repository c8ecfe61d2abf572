//! A webhook's receiver on loopback, which can be made to refuse.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use serde_json::Value;

#[derive(Default)]
struct State {
    refuses: AtomicBool,
    /// The receiver hangs up on a body that is longer than this, and refuses one that holds this word.
    limits: Mutex<Option<(usize, &'static str)>>,
    taken: Mutex<Vec<Value>>,
}

pub struct Receiver {
    pub url: String,
    state: Arc<State>,
}

impl Receiver {
    pub fn start() -> Self {
        let (listener, state) =
            (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::<State>::default());
        let url = format!("http://{}/hooks/very-secret", listener.local_addr().unwrap());
        let receiver = Self { url, state: state.clone() };
        std::thread::spawn(move || {
            listener.incoming().flatten().for_each(|stream| drop(answer(&stream, &state)))
        });
        receiver
    }

    pub fn refuse(&self, refuses: bool) {
        self.state.refuses.store(refuses, Ordering::SeqCst);
    }

    pub fn limit(&self, most_bytes: usize, forbidden: &'static str) {
        *self.state.limits.lock().unwrap() = Some((most_bytes, forbidden));
    }

    /// The bodies that it has taken, oldest first.
    pub fn messages(&self) -> Vec<Value> {
        self.state.taken.lock().unwrap().clone()
    }
}

fn answer(mut stream: &TcpStream, state: &State) -> io::Result<()> {
    let mut reader = BufReader::new(stream);
    let headers = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let length = headers
        .filter_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok())
        .last();
    let text = io::read_to_string(reader.take(length.unwrap_or(0)))?;
    let (body, limits) = (serde_json::from_str(&text)?, *state.limits.lock().unwrap());
    let status = if state.refuses.load(Ordering::SeqCst) {
        "503 Service Unavailable"
    } else if limits.is_some_and(|(most, _)| text.len() > most) {
        return Ok(());
    } else if limits.is_some_and(|(_, word)| text.contains(word)) {
        "400 Bad Request"
    } else {
        state.taken.lock().unwrap().push(body);
        "200 OK"
    };
    write!(stream, "HTTP/1.1 {status}\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")
}
