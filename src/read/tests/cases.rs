//! The files of `tests/inputs`, saved as users save them, and of `tests/programs`, as other programs write them, against
//! the answers in each folder's `cases.json`.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::matrix::{Matrix, Scalar, Vectors, dispatch};
use crate::read::{self, Options};

#[derive(Deserialize)]
struct Case {
    file: String,
    /// A file with the vector to multiply by, in place of the usual one.
    x: Option<String>,
    expect: String,
    rows: Option<usize>,
    cols: Option<usize>,
    nnz: Option<usize>,
    y: Option<Vec<f64>>,
    y_imag: Option<Vec<f64>>,
    #[serde(default)]
    mentions: Vec<String>,
}

impl Case {
    fn check<T: Scalar>(&self, a: &Matrix<T>, folder: &Path) {
        let file = &self.file;
        let x: Vec<T> = match &self.x {
            Some(x) => read::vectors(&folder.join(x), a.cols(), Vectors::ONE).unwrap(),
            None => {
                assert_eq!([a.rows(), a.cols(), a.nnz()].map(Some), [self.rows, self.cols, self.nnz], "{file}");
                (0..a.cols()).map(|j| T::from_real(1.0 + (j % 7) as f64 / 8.0)).collect()
            }
        };
        let (re, im): (Vec<_>, Vec<_>) = a.product(&x).iter().map(|y| (y.widen().re, y.widen().im)).unzip();
        assert_eq!((Some(re), T::KIND.is_complex().then_some(im)), (self.y.clone(), self.y_imag.clone()), "{file}");
    }
}

pub fn folder(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(name)
}

#[test]
fn every_case_is_read_or_refused_with_its_cause() {
    for folder in ["inputs", "programs"].map(folder) {
        let cases: Vec<Case> = serde_json::from_slice(&std::fs::read(folder.join("cases.json")).unwrap()).unwrap();
        assert!(!cases.is_empty());
        for case in cases {
            match read::matrix(&folder.join(&case.file), &Options::default(), &|_| ()) {
                Ok((matrix, _)) => dispatch!(&matrix, a => case.check(a, &folder)),
                Err(error) => {
                    let message = error.to_string();
                    let (_, cause) = message.split_once(&case.file).expect("the message names the file");
                    assert_ne!(case.expect, "read", "{message}");
                    assert!(case.mentions.iter().any(|word| cause.to_lowercase().contains(word)), "{message}");
                }
            }
        }
    }
}
