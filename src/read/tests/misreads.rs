//! Files that are sound COO text or Matrix Market at first sight, and mean another matrix.

use itertools::Itertools;

use super::{vector_from_bytes, *};

fn plain() -> Options {
    Options::default()
}

#[test]
fn every_word_of_a_banner_counts() {
    let file = |words: &str| format!("%%MatrixMarket matrix coordinate {words}\n2 2 1\n2 1 3\n");
    assert_refused(file("real general symmetric"), plain(), ":1: the Matrix Market banner says both `general` and");
    assert_refused(file("real general pattern"), plain(), "says both `real` and `pattern`");
    assert_refused(file("real double symetric"), plain(), "the unknown word `symetric`");
    assert_eq!(read(file("real double symmetric"), plain()), real((2, 2), &[(1, 0, 3.0), (0, 1, 3.0)]));
    assert_eq!(read(file("real symmetric hermitian"), plain()), real((2, 2), &[(1, 0, 3.0), (0, 1, 3.0)]));
    assert_refused(file("complex symmetric hermitian"), plain(), "says both `symmetric` and `hermitian`");
    assert_eq!(read(file("real skew symmetric"), plain()), real((2, 2), &[(1, 0, 3.0), (0, 1, -3.0)]));
    let (_, notes) = matrix_from_bytes(file("real general lower half").as_bytes(), &plain()).unwrap();
    assert_eq!(notes, ["ignored the banner's word `lower`"]);
}

#[test]
fn a_matrix_market_vector_is_only_a_vector() {
    let file = "%%MatrixMarket vector coordinate real general\n3 2\n3 -4\n1 0.5\n";
    assert_eq!(vector_from_bytes::<f64>(file.as_bytes(), 3).unwrap(), [0.5, 0.0, -4.0]);
    assert!(vector_from_bytes::<f64>(file.as_bytes(), 4).unwrap_err().to_string().contains("has 3 numbers"));
    assert_refused(file, plain(), "a Matrix Market vector, not a matrix");
}

#[test]
fn a_comment_may_state_the_size() {
    let sizes = [
        "% size 4 9",
        "# Size = 4 x 9",
        "# shape: (4, 9)",
        "% matrix size 4×9\n% Non Zeros 1",
        "# shape=(4, 9), nnz=1",
        "% size 4 9 1",
        "# 4x9 sparse matrix with 1 non-zeros",
        "# 9 columns and 4 rows",
        "# n_rows: 4\n# Number of columns: 9",
        "Matrix size: 4 x 9",
        "# (4, 9)",
        "# 4 9 1",
    ];
    for comment in sizes {
        assert_eq!(read(format!("{comment}\n1 2 0.5\n"), plain()), real((4, 9), &[(0, 1, 0.5)]), "{comment}");
    }
    let others = [
        "% mesh size 4 9",
        "% size 4.5 9",
        "% size 4",
        "% size 4,000",
        "# Nodes: 4 Edges: 9",
        "# 4 9 7",
        "# 1 1 1",
        "Matrix 4 of 9",
        "x1 x2 x3",
    ];
    for comment in others {
        assert_eq!(read(format!("{comment}\n1 2 0.5\n"), plain()), real((1, 2), &[(0, 1, 0.5)]), "{comment}");
    }
    assert_eq!(read("# shape: (2, 3)\n1 2 0.5\n7 7 1.5\n", plain()), real((7, 7), &[(0, 1, 0.5), (6, 6, 1.5)]));
    assert_refused("% size 4 9\n5 2 0.5\n", plain(), "`size 4 9` gives the matrix's size, but row 5 is outside");
    assert_refused("% size 4 9\n% Non Zeros 2\n1 2 0.5\n", plain(), "but only 1 follow");
    assert_eq!(read("% size 4 9\n5 2 0.5\n", Options { shape: Some((5, 2)), ..plain() }).rows(), 5);
}

#[test]
fn a_metis_graph_is_not_taken_for_a_table() {
    let ring = |n: usize| (0..n).map(|v| format!("{} {}\n", (v + n - 1) % n + 1, (v + 1) % n + 1)).join("");
    let files = [
        format!("% a ring\n5 5\n{}", ring(5)),
        format!("A ring\n# of five\n5 5\n{}", ring(5)),
        format!("20000 20000\n{}", ring(20_000)),
        "3 1 1\n3 7\n\n1 7\n".into(),
        "3 2 010 1\n1 2\n5 1 3\n5 2\n".into(),
    ];
    for file in &files {
        assert_refused(file, plain(), "looks like a METIS graph");
    }
    assert_eq!(read(&files[0], Options { size_line: Some(true), ..plain() }).nnz(), 5);
    // The same ring as a list of its edges.
    for n in [5, 20_000] {
        let edges = (1..=n).map(|v| format!("{v} {}\n", v % n + 1)).join("");
        assert_eq!(read(format!("{n} {n}\n{edges}"), plain()).nnz(), n);
    }
}

#[test]
fn another_program_s_text_is_named_below_a_log_or_in_a_comment() {
    let summary = "3 x 3 sparse Matrix of class \"dsCMatrix\", with 1 entries";
    let files = [
        (format!("# {summary}\ni j x\n1 2 3.5\n"), "R's printed summary"),
        (format!("% pasted\n{summary}\ni j x\n1 2 3.5\n").replace(' ', "\t"), "R's printed summary"),
        ("Solving\nMat Object: 1 MPI process\n  type: seqaij\nrow 0: (0, 2.)\n".into(), "PETSc printed as text"),
        ("% Size = 2 2\nzzz = zeros(1,3);\nzzz = [\n1 1 2.5\n];\n".into(), "PETSc printed as text"),
        ("c a path\np tw 5 2\n1 2\n2 3\n".into(), "another problem than `p sp`"),
        ("p edge 3 1\ne 1 2\n".into(), "another problem than `p sp`"),
    ];
    for (file, expected) in files {
        assert_refused(file, plain(), expected);
    }
    assert_eq!(read(format!("{GENERAL}% {summary}\n3 3 1\n1 2 3.5\n"), plain()), real((3, 3), &[(0, 1, 3.5)]));
}

#[test]
fn bad_first_entries_are_not_titles() {
    let files = [
        ("NA 2\n2 3\n", ":1: `NA` is not an index"),
        ("row,col,value\nNULL,NULL,0.5\n2,3,1.5\n", ":2: `NULL` is not an index"),
        ("source,target\nann,2\nbob,1\n2,3\n", ":2: `ann,2` looks like an entry"),
        ("from to\nann 2\n2 3\n", ":2: `ann 2` looks like an entry"),
        ("ann\t2\n2\t3\n", ":1: `ann 2` looks like an entry"),
    ];
    for (file, expected) in files {
        assert_refused(file, plain(), expected);
    }
    for titles in ["Graph 2\n", "Graph 2\nfrom to\n"] {
        assert_eq!(read(format!("{titles}1 2\n2 3\n"), plain()), real((3, 3), &[(0, 1, 1.0), (1, 2, 1.0)]));
    }
}

#[test]
fn a_column_of_words_is_no_weight_unless_it_has_a_number() {
    assert_eq!(read("source,target,state\n1,2,\n2,1,new\n", plain()), real((2, 2), &[(0, 1, 1.0), (1, 0, 1.0)]));
    assert_refused("source,target,cost\n1,2,high\n2,1,0.5\n", plain(), ":2: `high` is not a number");
    assert_refused("source,target,cost\n1,2,NA\n", plain(), ":2: `NA` is not a number");
    assert_refused("source,target,weight\n1,2,high\n", plain(), ":2: `high` is not a number");
}
