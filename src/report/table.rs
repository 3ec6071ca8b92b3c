//! A table of text, for a terminal or as Markdown.

use std::fmt::{self, Display};

use itertools::Itertools;

pub struct Table<const N: usize> {
    pub titles: [&'static str; N],
    pub rows: Vec<[String; N]>,
}

/// Someone's text on one line, with nothing that a terminal would obey.
pub fn plain(text: &str) -> String {
    text.lines().map(str::trim).join(" ").replace(char::is_control, "?")
}

/// Someone's text on one line, with nothing that Markdown would obey.
pub fn markdown(text: &str) -> String {
    let escape = |c: char| match c {
        '<' => "&lt;".into(),
        '>' => "&gt;".into(),
        '&' => "&amp;".into(),
        '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' => format!("\\{c}"),
        _ => c.to_string(),
    };
    plain(text).chars().map(escape).collect()
}

impl<const N: usize> Table<N> {
    pub fn markdown(&self) -> String {
        let rows = self.rows.iter().map(|row| format!("| {} |\n", row.iter().map(|cell| markdown(cell)).join(" | ")));
        format!("| {} |\n{}|\n{}", self.titles.join(" | "), "|---".repeat(N), rows.format(""))
    }
}

impl<const N: usize> Display for Table<N> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut table = comfy_table::Table::new();
        table.load_style(comfy_table::presets::NOTHING);
        table.set_header(self.titles).add_rows(self.rows.iter().map(|row| row.iter().map(|cell| plain(cell))));
        f.write_str(&table.trim_fmt())
    }
}
