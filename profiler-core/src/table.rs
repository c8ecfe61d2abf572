//! Columns of text for a terminal.

use comfy_table::{CellAlignment, presets};

use crate::text::printable;

/// Rows under an optional header. A heading that begins with `>` aligns its column to the right.
#[derive(Default)]
pub struct Table {
    rows: Vec<Vec<String>>,
    right_aligned: Vec<bool>,
}

impl Table {
    pub fn with_header<T: AsRef<str>>(headings: impl IntoIterator<Item = T>) -> Self {
        let split = |heading: T| {
            (heading.as_ref().trim_start_matches('>').to_owned(), heading.as_ref().starts_with('>'))
        };
        let (header, right_aligned) = headings.into_iter().map(split).unzip();
        Self { rows: vec![header], right_aligned }
    }

    pub fn rows<R: IntoIterator<Item = String>>(
        mut self,
        rows: impl IntoIterator<Item = R>,
    ) -> String {
        self.rows.extend(
            rows.into_iter().map(|row| row.into_iter().map(|cell| printable(&cell)).collect()),
        );
        let mut table = comfy_table::Table::new();
        table.load_style(presets::NOTHING).add_rows(self.rows);
        for (index, column) in table.column_iter_mut().enumerate() {
            column.set_padding((0, 2));
            if self.right_aligned.get(index) == Some(&true) {
                column.set_cell_alignment(CellAlignment::Right);
            }
        }
        table.trim_fmt()
    }
}
