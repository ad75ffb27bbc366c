//! Text in aligned columns.

use std::io::Write;

use proxyhost_format::output::printable;
use tabwriter::TabWriter;

/// Rows, with a tab between the cells.
#[derive(Default)]
pub struct Table(String);

impl Table {
    /// Adds a row. A device or a plugin may have written any cell.
    pub fn row(&mut self, cells: impl IntoIterator<Item = impl AsRef<str>>) {
        self.painted_row(cells, |_, cell| cell);
    }

    /// As [`Table::row`]. `paint` gets each column's number and its text, made safe, and may colour the text.
    pub fn painted_row(
        &mut self,
        cells: impl IntoIterator<Item = impl AsRef<str>>,
        paint: impl Fn(usize, String) -> String,
    ) {
        for (column, cell) in cells.into_iter().enumerate() {
            if column > 0 {
                self.0.push('\t');
            }
            self.0 += &paint(column, printable(cell.as_ref()).replace(['\n', '\t'], " "));
        }
        self.0.push('\n');
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Each line ends with a newline. An empty first column indents the table.
    pub fn render(&self) -> String {
        let mut aligned = Vec::new();
        let mut writer = TabWriter::new(&mut aligned).minwidth(0).ansi(true);
        // Writing to memory cannot fail.
        _ = writer.write_all(self.0.as_bytes()).and_then(|()| writer.flush());
        String::from_utf8_lossy(&aligned).lines().map(|line| format!("{}\n", line.trim_end())).collect()
    }
}
