//! The small pieces of text that every rendering shares.

use indicatif::HumanCount;
use itertools::Itertools;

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

/// At most `width` characters. The middle gives way, since both ends of a graph tell it from others.
pub fn shortened(text: impl ToString, width: usize) -> String {
    let chars = text.to_string().chars().collect_vec();
    if chars.len() <= width {
        return String::from_iter(chars);
    }
    let (start, end) = (&chars[..width - width / 3 - 3], &chars[chars.len() - width / 3..]);
    format!("{} … {}", String::from_iter(start).trim_end(), String::from_iter(end).trim_start())
}

/// A time to about three figures.
pub fn microseconds(time_us: f64) -> String {
    match time_us {
        ..10.0 => format!("{time_us:.2} µs"),
        ..1000.0 => format!("{time_us:.1} µs"),
        _ => format!("{:.2} ms", time_us / 1000.0),
    }
}

/// The row lengths that a bin of the histogram counts: 0, 1, 2–3, 4–7…
pub fn lengths_of_bin(bin: u32) -> String {
    match bin {
        0 | 1 => bin.to_string(),
        _ => format!("{}–{}", HumanCount(1 << (bin - 1)), HumanCount((1 << bin) - 1)),
    }
}
