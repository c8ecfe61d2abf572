//! Splits a line into its cells. `sacct` does not escape a `|` in a job's name or other free text.

use profiler_core::slurm::count;

use super::NO_VALUE;
use super::times::{length, time};

const FREE_TEXT: [&str; 12] = [
    "jobname",
    "constraints",
    "submitline",
    "comment",
    "admincomment",
    "systemcomment",
    "extra",
    "workdir",
    "licenses",
    "stdin",
    "stdout",
    "stderr",
];

/// One cell for each column. A cell of free text is cut at its first `|`, since none is of use here.
pub(super) fn split<'a>(line: &'a str, header: &[String]) -> Result<Vec<&'a str>, String> {
    let mut cells: Vec<&str> = line.split('|').map(str::trim).collect();
    let fields = cells.len();
    let mut free =
        (0..header.len()).filter(|&at| FREE_TEXT.contains(&header[at].as_str())).peekable();
    while let Some(column) = free.next().filter(|_| cells.len() > header.len()) {
        // The free text takes as few of the extra fields as it can, while the columns up to the next free
        // text still look valid.
        let extra = cells.len() - header.len();
        let is_enough = |taken: &usize, next: usize| {
            (column + 1..next).all(|at| could_be(&header[at], cells[at + taken]))
        };
        let taken = free.peek().and_then(|&next| (0..extra).find(|taken| is_enough(taken, next)));
        cells.drain(column + 1..column + 1 + taken.unwrap_or(extra));
    }
    if cells.len() == header.len() {
        Ok(cells)
    } else {
        Err(format!("it has {fields} fields, but the header has {}", header.len()))
    }
}

fn could_be(column: &str, cell: &str) -> bool {
    match column {
        "jobid" | "jobidraw" => {
            cell.split(['_', '.', '+']).next().is_some_and(|number| number.parse::<u32>().is_ok())
        }
        _ if NO_VALUE.contains(&cell) => true,
        "submit" | "eligible" | "start" | "end" => time(cell).is_some(),
        "elapsed" | "timelimit" => length(cell).is_some(),
        "ncpus" | "alloccpus" | "reqcpus" | "elapsedraw" | "timelimitraw" => count(cell).is_some(),
        "alloctres" | "reqtres" => cell.contains('='),
        _ => true,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bars_in_free_text_shift_no_other_column() {
        let header = ["constraints", "jobid", "ncpus", "jobname", "user"].map(String::from);
        for line in ["a|7|4|x|ada", "a|b|7|4|x|ada", "a|7|4|x|y|ada", "a|b|2080ti|7|4|x|1|2|ada"] {
            let cells = split(line, &header).unwrap();
            assert_eq!((cells[2], cells[4]), ("4", "ada"), "{line}");
            assert_eq!(cells[1], "7", "{line}");
        }
        assert!(split("7|4|5", &header[1..3]).unwrap_err().contains("3 fields"));
    }
}
