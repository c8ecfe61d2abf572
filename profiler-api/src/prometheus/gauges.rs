//! Writes gauges in Prometheus's text format.
//!
//! The prometheus-client crate does not escape the values of labels, which here come from users.

#[derive(Default)]
pub(super) struct Gauges {
    text: String,
    /// The gauge that the last line belongs to.
    last_name: &'static str,
}

impl Gauges {
    /// A gauge's series may be added in several calls, if no other gauge comes between them.
    pub(super) fn add<'a, const N: usize>(
        &mut self,
        name: &'static str,
        help: &str,
        keys: [&str; N],
        series: impl IntoIterator<Item = ([&'a str; N], f64)>,
    ) {
        let (text, mut series) = (&mut self.text, series.into_iter().peekable());
        if series.peek().is_some() && std::mem::replace(&mut self.last_name, name) != name {
            *text += &format!("# HELP profiler_{name} {help}\n# TYPE profiler_{name} gauge\n");
        }
        for (values, number) in series {
            text.extend(["profiler_", name, "{"]);
            for (index, (key, value)) in keys.iter().zip(values).enumerate() {
                text.extend([if index > 0 { "," } else { "" }, key, "=\""]);
                if value.bytes().any(|byte| b"\\\"\n".contains(&byte)) {
                    *text += &value.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
                } else {
                    *text += value;
                }
                text.push('"');
            }
            let mut digits = zmij::Buffer::new();
            let digits = digits.format(number);
            text.extend(["} ", digits.strip_suffix(".0").unwrap_or(digits), "\n"]);
        }
    }

    pub(super) fn single(&mut self, name: &'static str, help: &str, value: Option<f64>) {
        self.add(name, help, [], value.map(|value| ([], value)));
    }

    /// The text that has been added since it was last taken.
    pub(super) fn take(&mut self) -> String {
        let next = String::with_capacity(self.text.capacity());
        std::mem::replace(&mut self.text, next)
    }
}
