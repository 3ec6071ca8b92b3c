//! Random matrices, written in every form, read back exactly.

use itertools::{Itertools, iproduct};
use num_complex::Complex64;
use proptest::prelude::*;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};

use super::archives::{compressed, tar, zip};
use super::*;
use crate::matrix::{Scalar, Symmetry, Vectors, dispatch};
use crate::read::npy;

type Entry = (usize, usize, Complex64);

/// A random matrix, and the dice for how it is written.
struct Sample {
    rng: Xoshiro256PlusPlus,
    shape: (usize, usize),
    field: &'static str,
    symmetry: Symmetry,
    /// One triangle, unless the matrix is general; by columns.
    stored: Vec<Entry>,
}

impl Sample {
    fn new(seed: u64, fields: &[&'static str], symmetries: &[Symmetry], density: f64) -> Self {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        let (field, symmetry) = (*fields.choose(&mut rng).unwrap(), *symmetries.choose(&mut rng).unwrap());
        let field = if field == "pattern" && symmetry == Symmetry::Skew { "real" } else { field };
        let rows = rng.random_range(1..12);
        let cols = if symmetry == Symmetry::General { rng.random_range(1..12) } else { rows };
        let entry = |(col, row): (usize, usize)| {
            let mut part = || rng.random_range(-1.0..1.0) * 10_f64.powi(rng.random_range(-120..120));
            let value = match field {
                "pattern" => Complex64::ONE,
                "integer" => (part() % 1e6).round().into(),
                "complex" if row != col || symmetry != Symmetry::Hermitian => Complex64::new(part(), part()),
                _ => part().into(),
            };
            let is_stored = symmetry == Symmetry::General || row > col || row == col && symmetry != Symmetry::Skew;
            (is_stored && rng.random_bool(density)).then_some((row, col, value))
        };
        let stored = iproduct!(0..cols, 0..rows).filter_map(entry).collect();
        Self { rng, shape: (rows, cols), field, symmetry, stored }
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        *choices.choose(&mut self.rng).unwrap()
    }

    fn image(&self, (row, col, value): Entry) -> Option<Entry> {
        (self.symmetry != Symmetry::General && row != col).then(|| (col, row, self.symmetry.mirror(value)))
    }

    /// The entries' lines: shuffled, and in the lower triangle, the upper, either or both.
    fn entries(&mut self, base: usize) -> Vec<Vec<String>> {
        const SIDES: [&[&[usize]]; 3] = [&[&[0]], &[&[1]], &[&[0], &[1], &[0, 1]]];
        let sides = self.pick(&SIDES);
        let mut entries = Vec::new();
        for entry in self.stored.clone() {
            match self.image(entry) {
                Some(image) => entries.extend(self.pick(sides).iter().map(|&side| [entry, image][side])),
                None => entries.push(entry),
            }
        }
        entries.shuffle(&mut self.rng);
        let line = |(row, col, value): Entry| {
            [vec![(row + base).to_string(), (col + base).to_string()], self.value(value)].concat()
        };
        entries.into_iter().map(line).collect()
    }

    fn value(&mut self, value: Complex64) -> Vec<String> {
        let parts = match self.field {
            "pattern" => 0,
            "complex" => 2,
            _ => 1,
        };
        let spell = |part: &f64| match self.pick(&[0, 1, 2]) {
            0 => format!("{part:?}"),
            1 => format!("{part:+.17E}"),
            _ => format!("{part:e}").replace('e', "D"),
        };
        [value.re, value.im][..parts].iter().map(spell).collect()
    }

    fn text(&mut self, head: &str, lines: Vec<Vec<String>>) -> Vec<u8> {
        let (separator, mark) =
            self.pick(&[(" ", "."), ("\t", "."), ("   ", ","), (",", "."), (", ", "."), (";", ",")]);
        let mut text = head.to_owned();
        for line in lines {
            text += self.pick(&["", "", "", "\n", "  \n", "% 1 1 1\n", "# note\n"]);
            text += &(line.join(separator).replace('.', mark) + "\n");
        }
        let text = text[..text.len() - self.pick(&[0, 1])].replace('\n', self.pick(&["\n", "\r\n", "\r"]));
        match self.pick(&[0, 0, 1, 2]) {
            0 => text.into_bytes(),
            1 => format!("\u{feff}{text}").into_bytes(),
            _ => format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        }
    }

    fn banner(&mut self, format: &str) -> String {
        let banner = format!("%MatrixMarket matrix {format} {} {}\n", self.field, self.symmetry.name());
        self.pick(&["%", ""]).to_owned() + &self.pick(&[str::to_owned, str::to_lowercase, str::to_uppercase])(&banner)
    }

    /// Packs the file at random, and checks that it gives the matrix or, at random, its transpose.
    fn check(mut self, file: Vec<u8>, options: Options) -> Result<(), TestCaseError> {
        let packed = match self.rng.random_range(0..12) {
            compressor @ 0..4 => compressed(&file, compressor),
            4 => tar(&[("a", &file)]),
            5 => zip(&[("a", &file)]),
            _ => file.clone(),
        };
        let transpose = self.rng.random();
        let all = self.stored.iter().flat_map(|&entry| [Some(entry), self.image(entry)]).flatten();
        let expected = Matrix::from_triplets(self.shape, all);
        let expected = if transpose { expected.transpose() } else { expected };
        let shown = file.escape_ascii();
        let (found, _) = matrix_from_bytes(&packed, &Options { transpose, ..options })
            .map_err(|error| TestCaseError::fail(format!("{error} in {shown}")))?;
        let entries =
            dispatch!(&found, a => a.entries().map(|(row, col, value)| (row, col, value.widen())).collect_vec());
        prop_assert_eq!(Matrix::from_triplets((found.rows(), found.cols()), entries), expected, "{}", shown);
        Ok(())
    }
}

const FIELDS: [&str; 4] = ["real", "integer", "complex", "pattern"];
const SYMMETRIES: [Symmetry; 4] = [Symmetry::General, Symmetry::Symmetric, Symmetry::Skew, Symmetry::Hermitian];

fn sizes(sizes: &[usize]) -> Vec<String> {
    sizes.iter().map(usize::to_string).collect()
}

pub fn npy_file(values: &[impl Scalar]) -> Vec<u8> {
    let mut file = Vec::new();
    npy::write(&mut file, values, Vectors::ONE).unwrap();
    file
}

/// The same header and bytes, retyped as 64-bit integers.
pub fn npy_integers(numbers: impl IntoIterator<Item = usize>) -> Vec<u8> {
    let mut file = npy_file(&numbers.into_iter().map(|number| f64::from_bits(number as u64)).collect_vec());
    let kind = memchr::memmem::find(&file, b"f8").unwrap();
    file[kind] = b'i';
    file
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), max_shrink_iters: 0, ..ProptestConfig::with_cases(200) })]

    #[test]
    fn matrix_market_coordinate(seed: u64) {
        let mut a = Sample::new(seed, &FIELDS, &SYMMETRIES, 0.3);
        let (banner, mut lines) = (a.banner("coordinate"), a.entries(1));
        lines.insert(0, sizes(&[a.shape.0, a.shape.1, lines.len()]));
        let file = a.text(&banner, lines);
        a.check(file, Options::default())?;
    }

    #[test]
    fn matrix_market_array(seed: u64) {
        let mut a = Sample::new(seed, &FIELDS[..3], &SYMMETRIES, 1.0);
        let mut lines = vec![sizes(&[a.shape.0, a.shape.1])];
        lines.extend(a.stored.clone().into_iter().map(|entry| a.value(entry.2)));
        let banner = a.banner("array");
        let file = a.text(&banner, lines);
        a.check(file, Options::default())?;
    }

    #[test]
    fn coo_text(seed: u64, base in 0..2_u8, has_size_line: bool, has_titles: bool) {
        let mut a = Sample::new(seed, &FIELDS, &SYMMETRIES[..1], 0.3);
        prop_assume!(!a.stored.is_empty());
        let mut lines = a.entries(base.into());
        let titles = ["row", "col", "real", "imag"].map(String::from)[..lines[0].len()].to_vec();
        // Only what the file cannot show is passed as an option.
        let shows_base = base == 1 || a.stored.iter().any(|entry| entry.0.min(entry.1) == 0);
        let mut options = Options { index_base: (!shows_base).then_some(base), ..Options::default() };
        if has_size_line {
            lines.insert(0, sizes(&[a.shape.0, a.shape.1, lines.len()]));
        } else {
            options = Options { shape: Some(a.shape), size_line: Some(false), ..options };
        }
        if has_titles || a.field == "complex" {
            lines.insert(0, titles);
        }
        let file = a.text("", lines);
        a.check(file, options)?;
    }

    #[test]
    fn scipy_npz(seed: u64, format in prop::sample::select(&["csr", "csc", "coo"])) {
        let a = Sample::new(seed, &FIELDS, &SYMMETRIES[..1], 0.3);
        let csr = Matrix::from_triplets(a.shape, a.stored.clone());
        let stored = if format == "csc" { csr.transpose() } else { csr };
        let mut name = npy_integers([0]);
        name.extend(format.bytes());
        let rows = npy_integers(stored.entries().map(|entry| entry.0));
        let cols = npy_integers(stored.entries().map(|entry| entry.1));
        let offsets = npy_integers(stored.pattern().offsets.to_vec());
        let (shape, data) = (npy_integers([a.shape.0, a.shape.1]), npy_file(stored.values()));
        let indices: [(_, &[u8]); 2] = match format {
            "coo" => [("row.npy", &rows), ("col.npy", &cols)],
            _ => [("indptr.npy", &offsets), ("indices.npy", &cols)],
        };
        let file = zip(&[("format.npy", &name), ("shape.npy", &shape), ("data.npy", &data), indices[0], indices[1]]);
        a.check(file, Options::default())?;
    }
}
