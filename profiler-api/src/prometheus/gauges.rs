//! Writes gauges in Prometheus's text format.
//!
//! The prometheus-client crate does not escape the values of labels, which here come from users.

use axum::body::Bytes;
use profiler_core::name::NodeName;

/// Gauges that have few series.
#[derive(Default)]
pub(super) struct Gauges(pub(super) String);

impl Gauges {
    pub(super) fn add<'a, const N: usize>(
        &mut self,
        name: &str,
        help: &str,
        keys: [&str; N],
        series: impl IntoIterator<Item = ([&'a str; N], f64)>,
    ) {
        let label = |(key, value): (&str, &str)| {
            let value = value.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
            format!("{key}=\"{value}\"")
        };
        for (index, (values, number)) in series.into_iter().enumerate() {
            if index == 0 {
                self.0 += &heading(name, help);
            }
            let labels = Vec::from_iter(keys.into_iter().zip(values).map(label));
            self.0 += &format!("profiler_{name}{{{}}} ", labels.join(","));
            end_line(&mut self.0, number);
        }
    }

    pub(super) fn single(&mut self, name: &str, help: &str, value: Option<f64>) {
        self.add(name, help, [], value.map(|value| ([], value)));
    }
}

/// Writes one gauge that has series for each node. A large fleet has a million of those, so it must be quick.
pub(super) struct GaugeWriter {
    heading: String,
    line_start: String,
    pieces: Vec<Bytes>,
    /// What follows the pieces.
    text: String,
}

impl GaugeWriter {
    /// The text is set aside in pieces of about this size, so that a long text is not copied to make room.
    const PIECE_BYTES: usize = 128 << 10;
    /// A line has a gauge's name, a node's name of up to 253 bytes, a short label and a number.
    const MAX_LINE_BYTES: usize = 512;

    pub(super) fn new(name: &str, help: &str) -> Self {
        let (heading, line_start) = (heading(name, help), format!("profiler_{name}{{node=\""));
        Self { heading, line_start, pieces: Vec::new(), text: String::new() }
    }

    /// `label` is the key and the value of a further label. The value must need no escaping, as the names of
    /// groups and metrics do not.
    pub(super) fn add(&mut self, node: &NodeName, label: Option<[&str; 2]>, number: f64) {
        if self.text.len() + Self::MAX_LINE_BYTES > Self::PIECE_BYTES {
            let next = String::with_capacity(Self::PIECE_BYTES);
            self.pieces.push(std::mem::replace(&mut self.text, next).into());
        }
        let text = &mut self.text;
        *text += &self.line_start;
        *text += node.as_str();
        if let Some([key, value]) = label {
            *text += "\",";
            *text += key;
            *text += "=\"";
            *text += value;
        }
        *text += "\"} ";
        end_line(text, number);
    }

    /// Removes and returns the lines that have been added. They must come to less than a piece.
    pub(super) fn take_lines(&mut self) -> Box<str> {
        let lines = self.text.as_str().into();
        self.text.clear();
        lines
    }

    pub(super) fn heading(&self) -> Bytes {
        self.heading.clone().into()
    }

    /// The heading and the lines. A gauge with no series gives no text at all.
    pub(super) fn into_pieces(self) -> Vec<Bytes> {
        if self.text.is_empty() {
            return Vec::new();
        }
        [vec![self.heading()], self.pieces, vec![self.text.into()]].concat()
    }
}

fn heading(name: &str, help: &str) -> String {
    format!("# HELP profiler_{name} {help}\n# TYPE profiler_{name} gauge\n")
}

fn end_line(text: &mut String, number: f64) {
    // Most figures are whole, and an integer is much quicker to write.
    let whole = number as i64;
    if whole as f64 == number {
        *text += itoa::Buffer::new().format(whole);
    } else {
        *text += zmij::Buffer::new().format(number);
    }
    text.push('\n');
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_number_reads_back_as_it_was() {
        for number in [0.0, 64.0, -5.0, 0.125, 137_438_953_472.0, 2f64.powi(63), 1e21, 1e-18] {
            let mut line = String::new();
            end_line(&mut line, number);
            assert_eq!(line.trim_end().parse::<f64>().unwrap(), number, "{line}");
            assert!(!line.ends_with(".0\n"), "{line}");
        }
    }

    #[test]
    fn a_gauge_of_many_pieces_has_each_line_once_and_in_order() {
        let (mut gauge, mut expected) = (GaugeWriter::new("up", "Help."), heading("up", "Help."));
        for index in 0..20_000 {
            gauge.add(&format!("n{index}").parse().unwrap(), None, 1.0);
            expected += &format!("profiler_up{{node=\"n{index}\"}} 1\n");
        }
        let pieces = gauge.into_pieces();
        assert!(pieces.len() > 3);
        assert!(pieces.concat() == expected.as_bytes());
    }
}
