//! COO text: triplets or an edge list, with no banner to say what it is. Whatever is inferred is noted.

use super::body::{Column, Rules};
use super::entries::{Entries, Extent, Piece, check_shape};
use super::error::{Cause, Quote, Result};
use super::fields::Dialect;
use super::head::Preamble;
use super::text::Text;
use super::{Options, number, titles};
use crate::matrix::{Scalar, Symmetry};

pub struct Table {
    rules: Rules,
    /// The first line of numbers, if it may be a size line.
    first: Option<FirstLine>,
    is_square: bool,
}

struct FirstLine {
    number: u64,
    text: Vec<u8>,
    /// `rows cols entries`, or `vertices edges`.
    sizes: Vec<u64>,
    /// Whether it is known not to be an entry.
    is_size: bool,
}

impl Table {
    /// Works out the form of the table from what stands above it and from its first two lines.
    pub fn open(above: &Preamble, text: &mut Text, options: &Options, notes: &mut Vec<String>) -> Result<Self> {
        notes.extend(above.note());
        let line = text.peek()?.unwrap_or_default().to_vec();
        let number = text.line_number();
        // KONECT's first comment gives the kind of graph. It has no size line, and its fourth column is a time.
        let first_comment = above.comments.first().map_or(&[][..], |comment| comment);
        let mut words = first_comment.split(|byte| b" \t,;".contains(byte)).map(<[u8]>::to_ascii_lowercase);
        let konect = words.next().filter(|word| matches!(&word[..], b"sym" | b"asym" | b"bip"));
        let width = |line: &[u8]| Dialect::of(line).split(line).count();
        let sizes = Dialect::of(&line).split(&line).map(number::whole).collect::<Option<Vec<_>>>();
        let sizes = sizes.filter(|sizes| matches!(sizes.len(), 2 | 3) && options.size_line.unwrap_or(konect.is_none()));
        if sizes.is_none() && options.size_line == Some(true) {
            return Err(Cause::BadSizeLine { expected: "rows cols entries", found: Quote::new(line) }.at(number));
        }
        if sizes.is_some() {
            text.skip();
        }
        let entry = text.peek_content()?.unwrap_or(&line).to_vec();
        let last_title = above.titles.last().map_or(&[][..], |title| title);
        let dialect = Dialect::of(&entry).with_tabs_of(last_title, &entry).with_mark_of(text.preview());

        let columns = match konect {
            Some(_) if width(&entry) == 4 => vec![Column::Row, Column::Col, Column::Real, Column::Ignored],
            _ => titles::columns(above, dialect, &entry).map_err(|cause| cause.at(number))?,
        };
        let is_edge_list = !columns.contains(&Column::Real);
        let (symmetry, is_square) = match konect.as_deref() {
            Some(b"sym") => (Symmetry::Symmetric, true),
            Some(kind) => (Symmetry::General, kind == b"asym"),
            None => (Symmetry::General, is_edge_list),
        };
        notes.push(describe(&columns, symmetry));

        let is_size = options.size_line == Some(true) || width(&line) != width(&entry);
        let first = sizes.map(|sizes| FirstLine { number, text: line, sizes, is_size });
        let base = options.index_base.unwrap_or(0).into();
        let shape = options.shape.filter(|_| options.index_base.is_some());
        Ok(Self { rules: Rules { base, shape, symmetry, ..Rules::new(dialect, columns) }, first, is_square })
    }

    pub fn is_complex(&self) -> bool {
        self.rules.columns.contains(&Column::Imag)
    }

    pub fn read<T: Scalar>(self, text: &mut Text, options: &Options, notes: &mut Vec<String>) -> Result<Entries<T>> {
        let body = self.rules.read(text, notes)?;
        let mut pieces: Vec<Piece<T>> = body.pieces;
        let mut extent = Extent::of(&pieces);
        let base = |extent: Option<Extent>| {
            options.index_base.map_or(extent.map_or(1, |extent| extent.least.min(1)), u32::from)
        };

        let mut stated = None;
        if let Some(first) = &self.first {
            let check = |shape| extent.map_or(Ok(()), |all| all.check(base(extent), shape));
            let has_values = self.rules.columns.contains(&Column::Real);
            stated = first.shape(body.count, has_values, check, options).map_err(|cause| cause.at(first.number))?;
            if stated.is_some() {
                notes.push(format!("took {} as the size line; {} entries follow", Quote::new(&first.text), body.count));
            } else {
                let entry = self.rules.parse(&first.text).map_err(|error| error.after(first.number - 1))?;
                pieces.splice(..0, entry.pieces);
                extent = Extent::of(&pieces);
            }
        }

        let base = base(extent);
        if options.index_base.is_none() {
            notes.push(format!("counted indices from {base}, since {} is 0", if base == 0 { "one" } else { "none" }));
        }
        let shape = match options.shape.or(stated) {
            Some(shape) => shape,
            None => self.shape_of(extent.ok_or(Cause::Empty)?, base, notes)?,
        };
        extent.map_or(Ok(()), |extent| extent.check(base, shape))?;
        Ok(Entries { pieces, base, shape, symmetry: self.rules.symmetry })
    }

    fn shape_of(&self, extent: Extent, base: u32, notes: &mut Vec<String>) -> Result<(usize, usize), Cause> {
        let [rows, cols] = [extent.last_row, extent.last_col].map(|last| u64::from(last - base) + 1);
        let (rows, cols) = if self.is_square { (rows.max(cols), rows.max(cols)) } else { (rows, cols) };
        notes.push(format!("took the shape {rows} × {cols} from the largest indices"));
        check_shape(rows, cols)
    }
}

impl FirstLine {
    /// The shape that the line states, or `None` if it is an entry. `check` says if the later indices fit a shape.
    fn shape(
        &self,
        found: u64,
        has_values: bool,
        check: impl Fn((usize, usize)) -> Result<(), Cause>,
        options: &Options,
    ) -> Result<Option<(usize, usize)>, Cause> {
        let fitted = |rows, cols| check_shape(rows, cols).and_then(|shape| check(shape).map(|()| shape));
        let (rows, cols, declared) = match self.sizes[..] {
            // Above triplets, two numbers that cannot be `vertices edges` of a whole or a cut file are `rows cols`.
            [rows, cols] if has_values && (found > cols || rows == cols || fitted(rows, rows).is_err()) => {
                (rows, cols, found)
            }
            [vertices, edges] => (vertices, vertices, edges),
            _ => (self.sizes[0], self.sizes[1], self.sizes[2]),
        };
        match fitted(rows, cols) {
            Err(_) if self.is_size && options.shape.is_some() => Ok(options.shape),
            // Such a line is more likely an entry that lacks its value.
            Err(_) if has_values && self.sizes.len() == 2 && options.size_line.is_none() => Ok(None),
            Err(cause) if self.is_size || matches!(cause, Cause::TooLarge(..)) => Err(cause),
            Err(_) => Ok(None),
            Ok(shape) if declared == found || options.size_line == Some(true) => Ok(Some(shape)),
            Ok(_) => Err(Cause::MaybeSizeLine { declared, found }),
        }
    }
}

fn describe(columns: &[Column], symmetry: Symmetry) -> String {
    let names = itertools::join(columns.iter().map(|column| column.name()), ", ");
    match (columns.contains(&Column::Real), symmetry) {
        (true, Symmetry::General) => format!("read each line as {names}"),
        (false, Symmetry::General) => format!("read each line as {names}: an edge of value 1, not mirrored"),
        _ => format!("read each line as {names}, and mirrored it, since the first comment says sym"),
    }
}
