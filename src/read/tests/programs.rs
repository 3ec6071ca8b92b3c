//! Files as Octave, R, Fortran, Python and spreadsheets save them.

use num_complex::Complex64;

use super::{vector_from_bytes, *};

fn octave(kind: &str, sizes: &str, lines: &str) -> String {
    format!("# Created by Octave 7.3.0\n# name: A\n# type: {kind}\n{sizes}{lines}\n\n")
}

fn full(kind: &str, (rows, cols): (usize, usize), lines: &str) -> String {
    octave(kind, &format!("# rows: {rows}\n# columns: {cols}\n"), lines)
}

fn sparse(kind: &str, nnz: usize, lines: &str) -> String {
    octave(kind, &format!("# nnz: {nnz}\n# rows: 4\n# columns: 5\n"), lines)
}

#[test]
fn octave_says_what_its_file_holds() {
    let entries = [(2, 0, -4.0), (0, 1, 0.5)];
    let files = [
        (sparse("sparse matrix", 2, "3 1 -4\n1 2 0.5\n"), real((4, 5), &entries)),
        (sparse("sparse bool matrix", 1, "3 3 1\n"), real((4, 5), &[(2, 2, 1.0)])),
        (sparse("sparse matrix", 0, ""), real((4, 5), &[])),
        (full("matrix", (2, 2), " 4 0\n 1 3\n"), real((2, 2), &[(0, 0, 4.0), (0, 1, 0.0), (1, 0, 1.0), (1, 1, 3.0)])),
        (full("float diagonal matrix", (2, 3), "7\n8\n"), real((2, 3), &[(0, 0, 7.0), (1, 1, 8.0)])),
        (full("matrix", (4, 3), " 3 1 -4\n 1 2 0.5\n 1 2 0\n 3 1 0\n"), real((3, 2), &entries)),
        ("# name: springs\n# type: stiffness\n3 1 -4\n1 2 0.5\n".into(), real((3, 2), &entries)),
    ];
    for (file, expected) in files {
        assert_eq!(read(&file, Options::default()), expected, "{file}");
    }
    for file in [full("matrix", (1, 3), " 1 2 3\n"), full("matrix", (3, 1), " 1\n 2\n 3\n")] {
        assert_eq!(vector_from_bytes::<f64>(file.as_bytes(), 3).unwrap(), [1.0, 2.0, 3.0]);
    }

    let one = sparse("sparse matrix", 1, "3 1 -4\n");
    let files = [
        (sparse("sparse matrix", 2, "3 1 -4\n"), "declares 2 entries but only 1"),
        (one.clone() + &one, ":11: the file holds more than one"),
        (sparse("sparse matrix", 0, "") + &one, "more than one"),
        (full("matrix", (2, 2), " 4 0\n 1\n"), ":7: the value is missing"),
        (full("matrix", (3, 3), " 8 1 6\n 3 5 7\n 4 9 2\n"), "rows of a dense matrix"),
        (full("matrix", (4, 3), &" 1 2 3\n".repeat(4)), "rows of a dense matrix"),
        (octave("double_range", "", "1 6 1\n"), "type `double_range` cannot be read"),
    ];
    for (file, expected) in files {
        assert_refused(file, Options::default(), expected);
    }
}

#[test]
fn a_complex_value_may_be_one_field() {
    let files = [
        &sparse("sparse complex matrix", 2, "1 2 (0.5,1)\n4 5 (-4,0)\n"),
        "           1           2    (0.50000000000,1.0000000000)\n           4           5    (-4.00000,0.00000)\n",
        "%%MatrixMarket matrix coordinate complex general\n4 5 2\n1 2 ( 0.5, 1.0)\n4 5 (-4.0, 0.0)\n",
        ",row,col,data\n0,0,1,(0.5+1j)\n1,3,4,(-4+0j)\n",
        "\"i\",\"j\",\"x\"\n4,5,-4\n1,2,0.5+1i\n",
        "1+0i,2+0i,0.5+1i\n4+0i,5+0i,-4+0i\n",
    ];
    let expected = Matrix::from_triplets((4, 5), [(0, 1, Complex64::new(0.5, 1.0)), (3, 4, (-4.0).into())]);
    for file in files {
        assert_eq!(read(file, Options::default()), expected.clone().into(), "{file}");
    }
    for file in ["(0.5,1)\n(0,-4)\n", " (5.0e-01+1.0e+00j)\n -4j\n", "0.5+1i,0-4i\n"] {
        let x = vector_from_bytes::<Complex64>(file.as_bytes(), 2).unwrap();
        assert_eq!(x, [Complex64::new(0.5, 1.0), Complex64::new(0.0, -4.0)], "{file}");
    }
}

#[test]
fn data_frames_and_sheets_give_the_same_matrix() {
    let files = [
        "i\tj\tx\n1\t1\t2\t1250\n2\t3\t1\tTRUE\n",
        ",,0\n0,1,1250\n2,0,True\n",
        "0,1,2\n0,1,1250.0\n2,0,1.0\n",
        "1,2,\"1,250.00\"\n3,1,1.00\n",
        "1,2,\"1250,0\"\n3,1,1\n",
        "1;2;1.250,00\n3;1;1,000\n",
        "1;2;1\u{202f}250\n3;1;1,000\n",
        "1\t2\t1,250.0\n3\t1\t1.000\n",
    ];
    for file in files {
        assert_eq!(read(file, Options::default()), real((3, 2), &[(0, 1, 1250.0), (2, 0, 1.0)]), "{file}");
    }
}

#[test]
fn what_may_be_two_things_is_refused() {
    let files = [
        ("1\t2\t500\n3\t1\t1,250\n", ":2: the comma in `1,250` may be a decimal mark or a thousands separator"),
        ("1\t2\t1,000\n3\t1\t500\n", ":1: the comma in `1,000` may be"),
        ("1;2;500\n3;1;1.250\n", ":2: the point in `1.250` may be"),
        ("0,1,2\n0,2,7\n", ":1: `0,1,2` may be an entry or"),
        ("Title\n 4 1 1 2\nRUA 5 6 4 0\n(40I2) (40I2) (3E25.16)\n", "Harwell-Boeing"),
    ];
    for (file, expected) in files {
        assert_refused(file, Options::default(), expected);
    }
}

#[test]
fn three_columns_are_triplets_unless_they_look_dense() {
    let dense = [
        "1,2,3\n4,5,6\n7,8,9\n",
        "2;1;0\n1;2;1\n0;1;2\n",
        "1 0 0\n0 1 0\n0 0 1\n",
        "\"\",\"V1\",\"V2\",\"V3\"\n\"1\",4,0,1\n\"2\",0,5,0\n\"3\",1,0,3\n",
        "4,0,1.5\n0,5,0\n1,0,3\n0,0,2\n7,1,0\n",
    ];
    for file in dense {
        assert_refused(file, Options::default(), "or the rows of a dense matrix");
        let lines = file.lines().filter(|line| !line.contains('V')).count();
        assert_eq!(read(file, Options { index_base: Some(0), ..Options::default() }).nnz(), lines);
    }
    let triplets =
        ["1,1,5\n2,2,6\n3,3,7\n", "0,0,5\n1,2,6\n2,1,7\n", "1 1 1\n9 2 2\n70 70 3\n", "i,j,x\n1,2,3\n4,5,6\n7,8,9\n"];
    for file in triplets {
        assert_eq!(read(file, Options::default()).nnz(), 3, "{file}");
    }
}
