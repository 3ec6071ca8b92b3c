//! Exports, built with g++ against a CUDA runtime that runs on the emulator.

use std::ffi::OsStr;
use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

use itertools::iproduct;
use num_complex::Complex64;

use super::*;
use crate::matrix::Order;
use crate::testing::{self, emulator};

const TESTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests");
const TITLE: &str = "a\"; #include <x> */ \\\n{{ 1 }} ''' ${x}";
/// Two stages, the second on several streams.
const STREAMS: &str = "input > row-div(lowest=8,highest=8) {0: compress > cols16, 1: compress > warp-cols(16) > thread-cols(4)} \
    > streams(join=atomics,block=32)";
const CELLS: &str =
    "input > dense(2) > compress > block-nnz(90) > stage-x(64) > thread-nnz(2) > queue(grid=2,block=64)";

/// Rectangular, with empty, short and long rows.
fn matrix<T: Scalar>() -> Matrix<T> {
    let pattern =
        iproduct!(0..23, 0..41).filter(|&(row, col)| row % 5 != 0 && (row * col) % (row + 1) == 0 || row == 7);
    let value = |row: usize, col: usize| T::narrow(Complex64::new(1.0 + (row + col) as f64 / 7.0, 0.5));
    Matrix::from_triplets((23, 41), pattern.map(|(row, col)| (row, col, value(row, col))))
}

fn request(prefix: Option<&str>, graph: &str, adjoint: Option<&str>) -> Request<'static> {
    let parse = |text: &str| PlanOrGraph::Graph(text.parse().unwrap());
    Request {
        title: TITLE,
        prefix: prefix.map(|prefix| prefix.parse().unwrap()),
        product: parse(graph),
        adjoint: adjoint.map(parse),
        vectors: Vectors::ONE,
        fixed_values: parse(graph).fixes_values(true),
        max_bytes: usize::MAX,
    }
}

fn write<T: Scalar>(out: &Path, prefix: Option<&str>, graph: &str, adjoint: Option<&str>) -> Result<()> {
    export(&matrix::<T>(), &request(prefix, graph, adjoint), out, |note| panic!("{note}"))
}

fn write_for_vectors<T: Scalar>(out: &Path, vectors: Vectors, adjoint: Option<&str>) -> Result<()> {
    export(&matrix::<T>(), &Request { vectors, ..request(None, STREAMS, adjoint) }, out, |note| panic!("{note}"))
}

/// Links `main` with the C interfaces of some exports, each given as its folder and name.
fn link(main: &Path, scalar: &str, exports: &[(&Path, &str)]) -> PathBuf {
    let binary = exports[0].0.join("program");
    let gxx = || {
        let mut gxx = Command::new("g++");
        gxx.args(["-std=c++17", "-fno-strict-aliasing", &format!("-I{TESTS}/export"), &format!("-I{TESTS}/emulator")]);
        gxx.args(exports.iter().flat_map(|(folder, _)| [OsStr::new("-I"), folder.as_os_str()]));
        gxx
    };
    let mut all = gxx();
    for (folder, name) in exports {
        let (source, object) = (folder.join(format!("{name}.cu")), folder.join("interface.o"));
        succeeds(gxx().args(["-c", "-include", "cuda.h", "-x", "c++"]).arg(source).arg("-o").arg(&object).output());
        all.arg(object);
    }
    all.args([format!("-DSCALAR={scalar}"), format!("{TESTS}/export/runtime.cpp")]).arg(main).arg("-o").arg(&binary);
    succeeds(all.output());
    binary
}

fn succeeds(output: std::io::Result<Output>) -> String {
    let output = output.unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn the_self_check_passes_on_the_host_and_notices_damage() -> Result<()> {
    if !emulator::available() {
        return Ok(());
    }
    let folder = tempfile::tempdir()?;
    let out = folder.path();
    write::<f32>(out, None, STREAMS, Some(CELLS))?;
    let mut check = Command::new(link(&out.join("check.cpp"), "float", &[(out, "spmv")]));
    let printed = succeeds(check.arg(out).output());
    assert!(
        printed.contains("product: right, 2") && printed.contains("adjoint: right, 100 runs identical"),
        "{printed}"
    );

    let mut damage = |file: &str, how: fn(&mut Vec<u8>)| {
        let mut bytes = fs::read(out.join(file)).unwrap();
        how(&mut bytes);
        fs::write(out.join(file), bytes).unwrap();
        String::from_utf8(check.output().unwrap().stderr).unwrap()
    };
    assert!(damage("check.bin", |bytes| bytes[3] ^= 0x80).contains("wrong result"));
    let whole = fs::read(out.join("matrix.bin"))?;
    assert!(damage("matrix.bin", |bytes| _ = bytes.pop()).contains("cut short"));
    for at in (0..whole.len()).step_by(whole.len() / 40) {
        let mut bytes = whole.clone();
        bytes[at] ^= 1;
        fs::write(out.join("matrix.bin"), bytes)?;
        assert!(String::from_utf8(check.output()?.stderr)?.contains("damaged"), "byte {at}");
    }
    Ok(())
}

#[test]
fn an_export_of_stored_values_passes_its_self_check_and_has_the_second_format() -> Result<()> {
    if !emulator::available() {
        return Ok(());
    }
    let folder = tempfile::tempdir()?;
    let (out, mut matrix) = (folder.path(), matrix::<Complex64>());
    matrix.round_to(Some(crate::StoredType::F16))?;
    export(&matrix, &request(None, STREAMS, Some(CELLS)), out, |note| panic!("{note}"))?;
    let printed = succeeds(Command::new(link(&out.join("check.cpp"), "double2", &[(out, "spmv")])).arg(out).output());
    assert!(printed.contains("product: right") && printed.contains("adjoint: right"), "{printed}");
    let manifest: serde_json::Value = serde_json::from_slice(&fs::read(out.join("export.json"))?)?;
    assert!(manifest["schema_version"] == 2 && manifest["stored"] == "f16");
    Ok(())
}

#[test]
fn an_export_for_several_vectors_takes_any_count_and_leaves_the_gaps() -> Result<()> {
    if !emulator::available() {
        return Ok(());
    }
    for order in [Order::Row, Order::Column] {
        let folder = tempfile::tempdir()?;
        let out = folder.path();
        write_for_vectors::<f32>(out, Vectors::new(12, order), None)?;
        let program = link(&Path::new(TESTS).join("export/vectors.cpp"), "float", &[(out, "spmv")]);
        succeeds(Command::new(program).arg(out.join("matrix.bin")).output());
    }
    Ok(())
}

#[test]
fn the_self_check_covers_every_program_for_several_vectors() -> Result<()> {
    if !emulator::available() {
        return Ok(());
    }
    let folder = tempfile::tempdir()?;
    let out = folder.path();
    let check =
        |scalar| succeeds(Command::new(link(&out.join("check.cpp"), scalar, &[(out, "spmv")])).arg(out).output());
    write_for_vectors::<f64>(out, Vectors::new(6, Order::Row), Some(CELLS))?;
    let printed = check("double");
    assert!(printed.contains("adjoint, 6 unaligned vectors: right") && printed.lines().count() == 6, "{printed}");

    write_for_vectors::<Complex64>(out, Vectors::new(5, Order::Column), None)?;
    assert!(check("double2").contains("product, 5 vectors: right"));
    assert!(!out.join("kernels/product_unaligned.cu").exists() && !out.join("kernels/adjoint_vectors.cu").exists());
    Ok(())
}

#[test]
fn the_python_module_disturbs_no_caller_and_notices_damage() -> Result<()> {
    if !Command::new("python3").args(["-c", "import numpy"]).output().is_ok_and(|output| output.status.success()) {
        testing::skip("Python's numpy");
        return Ok(());
    }
    let folder = tempfile::tempdir()?;
    for vectors in [Vectors::ONE, Vectors::new(4, Order::Row), Vectors::new(4, Order::Column)] {
        write_for_vectors::<f64>(folder.path(), vectors, Some(CELLS))?;
        succeeds(Command::new("python3").arg(format!("{TESTS}/export/module.py")).arg(folder.path()).output());
    }
    Ok(())
}

#[test]
fn two_exports_link_together_and_shuffled_updates_reach_the_adjoint() -> Result<()> {
    if !emulator::available() {
        return Ok(());
    }
    let folder = tempfile::tempdir()?;
    let [free, fixed] = ["free", "fixed"].map(|name| folder.path().join(name));
    write::<Complex64>(&free, Some("free"), CELLS, Some(STREAMS))?;
    write::<Complex64>(&fixed, Some("fixed"), "input > compress > dictionary", None)?;
    let main = Path::new(TESTS).join("export/updates.cpp");
    let program = link(&main, "double2", &[(&free, "free_spmv"), (&fixed, "fixed_spmv")]);
    succeeds(Command::new(program).args([free, fixed].map(|out| out.join("matrix.bin"))).output());
    Ok(())
}

#[test]
fn nvrtc_compiles_the_update_kernels() -> Result<()> {
    let Some(nvrtc) = testing::nvrtc(90) else { return Ok(()) };
    let folder = tempfile::tempdir()?;
    for write in [write::<f32>, write::<Complex64>] {
        write(folder.path(), None, STREAMS, Some(CELLS))?;
        nvrtc.compile(&fs::read_to_string(folder.path().join("kernels/adjoint_update.cu"))?)?;
    }
    Ok(())
}

#[test]
fn the_name_of_a_matrix_reaches_no_source() -> Result<()> {
    let folder = tempfile::tempdir()?;
    write::<f64>(folder.path(), None, STREAMS, None)?;
    let files = fs::read_dir(folder.path())?.chain(fs::read_dir(folder.path().join("kernels"))?).flatten();
    let names = |file: &fs::DirEntry| fs::read_to_string(file.path()).is_ok_and(|text| text.contains("<x>"));
    let mut named: Vec<_> = files.filter(names).map(|file| file.file_name()).collect();
    named.sort();
    assert_eq!(named, ["README.md", "export.json"]);
    Ok(())
}

#[test]
fn only_the_files_of_an_earlier_export_are_replaced() -> Result<()> {
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("CMakeLists.txt"), "mine")?;
    assert!(write::<f64>(folder.path(), None, STREAMS, None).unwrap_err().to_string().contains("would be lost"));
    assert_eq!(fs::read_dir(folder.path())?.count(), 1);
    (0..2).try_for_each(|_| write::<f64>(&folder.path().join("out"), None, STREAMS, None))
}

#[test]
fn a_later_export_removes_the_files_of_an_earlier_one_and_no_other() -> Result<()> {
    let (reused, fresh) = (tempfile::tempdir()?, tempfile::tempdir()?);
    let list = |root: &Path| {
        let entries = walkdir::WalkDir::new(root).sort_by_file_name().into_iter();
        entries.map(|entry| entry.unwrap().path().strip_prefix(root).unwrap().to_owned()).collect_vec()
    };
    write::<f64>(reused.path(), Some("old"), STREAMS, Some(CELLS))?;
    for out in [reused.path(), fresh.path()] {
        fs::create_dir_all(out.join("kernels"))?;
        ["spmv.h", "kernels/mine.cu"].iter().try_for_each(|mine| fs::write(out.join(mine), "mine"))?;
        write::<f64>(out, Some("new"), "input > compress > dictionary", None)?;
    }
    assert_eq!(list(reused.path()), list(fresh.path()));
    assert!(write::<f64>(reused.path(), None, STREAMS, None).unwrap_err().to_string().contains("spmv.h is not part"));
    assert_eq!(list(reused.path()), list(fresh.path()));
    Ok(())
}

#[test]
fn an_export_of_the_first_format_is_known_and_replaced() -> Result<()> {
    let folder = tempfile::tempdir()?;
    fs::copy(format!("{TESTS}/formats/export-1.json"), folder.path().join("export.json"))?;
    ["first_spmv.h", "matrix.bin"].iter().try_for_each(|file| fs::write(folder.path().join(file), ""))?;
    write::<f64>(folder.path(), None, STREAMS, None)?;
    assert!(!folder.path().join("first_spmv.h").exists());
    Ok(())
}
