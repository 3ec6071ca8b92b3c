//! Runs generated CUDA on the host. g++ compiles it against `tests/emulator`, which gives every thread a fiber.
//!
//! A run fails on an access outside an array, a misaligned one, a race in shared memory or a deadlock.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use bytemuck::{cast_slice, pod_collect_to_vec};
use itertools::Itertools;

use crate::codegen::Program;
use crate::layout::Data;
use crate::matrix::Scalar;

const SOURCES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/emulator");
const CHECKS: [&str; 2] =
    ["-fsanitize=kernel-address,bounds,shift-exponent,integer-divide-by-zero", "-fsanitize-undefined-trap-on-error"];

/// One product y = α·A·x + β·y. Its sums must be exact, as those of small integers are.
pub struct Case<'a, T> {
    pub program: &'a Program,
    pub data: &'a Data,
    /// How many vectors x and y have, and their leading dimensions.
    pub count: usize,
    pub leading: [usize; 2],
    pub x: &'a [T],
    pub y: &'a [T],
    pub alpha: T,
    pub beta: T,
}

impl<'a, T: Scalar> Case<'a, T> {
    pub fn one_vector(program: &'a Program, data: &'a Data, alpha: T, x: &'a [T], beta: T, y: &'a [T]) -> Self {
        Self { program, data, count: 1, leading: [1, 1], x, y, alpha, beta }
    }
}

/// Whether the emulator can run here. If not, the calling test is reported as skipped.
pub fn available() -> bool {
    let found = cfg!(target_os = "linux") && Command::new("g++").arg("--version").output().is_ok();
    if !found {
        super::skip("g++ on Linux");
    }
    found
}

/// Compiles the cases together, and gives each one's y or its fault.
///
/// Each then runs again on −x and −y, which shows whether the first product left its scratch ready.
pub fn emulate<T: Scalar>(cases: &[Case<T>]) -> Vec<Result<Vec<T>, String>> {
    let compare = |[first, second]: [Vec<T>; 2]| match super::first_difference(&negated(&second), &first) {
        Some(difference) => Err(format!("the second product differs from the first: {difference}")),
        None => Ok(first),
    };
    emulate_twice(cases).into_iter().map(|outcome| outcome.and_then(compare)).collect()
}

/// Gives the y of both runs, for a program that is not a product.
pub fn emulate_twice<T: Scalar>(cases: &[Case<T>]) -> Vec<Result<[Vec<T>; 2], String>> {
    let mut folder = tempfile::tempdir_in(std::env::current_exe().unwrap().parent().unwrap()).unwrap();
    folder.disable_cleanup(true); // Messages point into the sources, so a failure keeps them.
    let binary = compile(cases, folder.path());
    let mut first_kernel = 0;
    let mut results = Vec::new();
    for (seed, case) in cases.iter().enumerate() {
        let input = folder.path().join(format!("case{seed}"));
        fs::write(&input, encode(case, seed + 1, first_kernel)).unwrap();
        results.push(run(&binary, &input));
        first_kernel += kernels(case.program).count();
    }
    folder.disable_cleanup(results.iter().any(Result::is_err));
    results
}

fn kernels(program: &Program) -> impl Iterator<Item = &str> {
    program.stages.iter().flatten().map(|launch| launch.kernel.as_str())
}

/// Each program gets a namespace, and its kernels, whose linkage is C's, a suffix.
fn compile<T>(cases: &[Case<T>], folder: &Path) -> PathBuf {
    let (mut unit, mut table) = ("#include \"cuda.h\"\n".to_owned(), String::new());
    for (n, case) in cases.iter().enumerate() {
        fs::write(folder.join(format!("program{n}.cu")), format!("// Case {n}\n{}\n", case.program.source)).unwrap();
        let names = kernels(case.program).unique().collect_vec();
        unit.extend(names.iter().map(|name| format!("#define {name} {name}_{n}\n")));
        unit += &format!("namespace program{n} {{\n#include \"program{n}.cu\"\n}}\n");
        unit.extend(names.iter().map(|name| format!("#undef {name}\n")));
        let fields = case.program.arguments.iter().map(|argument| format!("a.{}", argument.name())).join(", ");
        for name in kernels(case.program) {
            table += &format!("[](auto& a) {{ emulator::call(program{n}::{name}_{n}, {fields}); }},\n");
        }
    }
    unit += &format!("void (*const emulator::kernels[])(const Arguments&) = {{\n{table}nullptr}};\n");
    let (source, binary) = (folder.join("all.cpp"), folder.join("all"));
    fs::write(&source, unit).unwrap();
    gxx(|gxx| gxx.args(CHECKS).args(["-g1", "-no-pie"]).arg(&source).arg(&*RUNTIME).arg("-o").arg(&binary));
    binary
}

/// The runtime's object file. It is kept beside the test binary, under the hash of its sources.
static RUNTIME: LazyLock<PathBuf> = LazyLock::new(|| {
    let files = fs::read_dir(SOURCES).unwrap().map(|file| file.unwrap().path()).sorted();
    let hash = blake3::hash(&files.flat_map(|file| fs::read(file).unwrap()).collect_vec());
    let object = std::env::current_exe().unwrap().with_file_name(format!("emulator-{hash:.16}.o"));
    if !object.exists() {
        let fresh = tempfile::NamedTempFile::new_in(object.parent().unwrap()).unwrap().into_temp_path();
        gxx(|gxx| gxx.args(["-O2", "-c", &format!("{SOURCES}/main.cpp"), "-o"]).arg(&fresh));
        fresh.persist(&object).unwrap();
    }
    object
});

fn gxx(arguments: impl FnOnce(&mut Command) -> &mut Command) {
    let mut gxx = Command::new("g++");
    gxx.args(["-std=c++17", "-pipe", "-fno-pie", "-fno-strict-aliasing", "-fmax-errors=5", "-I", SOURCES]);
    let output = arguments(&mut gxx).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

fn negated<T: Scalar>(vector: &[T]) -> Vec<T> {
    vector.iter().map(|&value| T::zero() - value).collect()
}

/// The input that `tests/emulator/main.cpp` reads.
fn encode<T: Scalar>(case: &Case<T>, seed: usize, first_kernel: usize) -> Vec<u8> {
    let numbers = |numbers: &[usize]| cast_slice::<usize, u8>(numbers).to_vec();
    let (mut kernels, panels) = (first_kernel.., case.count.div_ceil(case.program.panel));
    let mut bytes = numbers(&[seed, case.program.stages.len()]);
    for stage in &case.program.stages {
        bytes.extend(numbers(&[stage.len()]));
        for (launch, kernel) in stage.iter().zip(&mut kernels) {
            bytes.extend(numbers(&[kernel, panels * launch.grid as usize, launch.block as usize, launch.shared_bytes]));
        }
    }
    bytes.extend(numbers(&[case.data.bytes(), case.data.segments().count()]));
    for (offset, array) in case.data.segments() {
        bytes.extend(numbers(&[offset, array.len()]));
        bytes.extend(array);
    }
    bytes.extend(numbers(&[
        panels * case.program.scratch_bytes,
        size_of_val(case.x),
        size_of_val(case.y),
        size_of::<T>(),
    ]));
    bytes.extend(cast_slice::<T, u8>(&[case.alpha, case.beta]));
    bytes.extend(numbers(&[case.count, case.leading[0], case.leading[1], size_of_val(&case.program.sizes[..])]));
    bytes.extend(cast_slice::<u32, u8>(&case.program.sizes));
    bytes.extend(numbers(&[2]));
    bytes.extend(cast_slice::<T, u8>(&[case.x, case.y, &negated(case.x), &negated(case.y)].concat()));
    bytes
}

fn run<T: Scalar>(binary: &Path, input: &Path) -> Result<[Vec<T>; 2], String> {
    let output = Command::new(binary).stdin(File::open(input).unwrap()).output().unwrap();
    if !output.status.success() {
        let calls = String::from_utf8_lossy(&output.stdout);
        let lines = Command::new("addr2line").arg("-e").arg(binary).args(calls.lines()).output().unwrap().stdout;
        let lines = String::from_utf8_lossy(&lines).lines().filter(|line| line.contains(".cu:")).join("\n");
        return Err(format!("{}{lines}\n{}", String::from_utf8_lossy(&output.stderr), output.status));
    }
    let mut first: Vec<T> = pod_collect_to_vec(&output.stdout);
    let second = first.split_off(first.len() / 2);
    Ok([first, second])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::codegen::{Argument, Launch};

    /// Runs each body as a kernel of four blocks of 64 threads, on x = 0, 1 … 255 and one row.
    fn run_bodies(bodies: &[&str]) -> Vec<Result<Vec<f64>, String>> {
        let parameters = Argument::PRODUCT.map(Argument::declaration).join(", ");
        let program = |body| Program {
            source: format!(
                "extern __shared__ __align__(16) char shared_memory[];
                using Scalar = double;
                extern \"C\" __global__ void __launch_bounds__(64) spmv({parameters}) {{
                  double* sums = (double*)shared_memory;
                  unsigned t = threadIdx.x, i = blockIdx.x * 64 + t;
                  {body}
                }}"
            ),
            arguments: Argument::PRODUCT.into(),
            sizes: Vec::new(),
            panel: 1,
            scratch_bytes: 16,
            stages: vec![vec![Launch { kernel: "spmv".into(), grid: 4, block: 64, shared_bytes: 16 }]],
        };
        let (programs, data) = (bodies.iter().map(program).collect_vec(), Data::default());
        let x = (0..256).map(f64::from).collect_vec();
        let case = |program| Case::one_vector(program, &data, 2.0, &x, 3.0, &[1.0]);
        emulate(&programs.iter().map(case).collect_vec())
    }

    #[test]
    fn shuffles_barriers_and_atomics_sum_a_vector() {
        let by_halves = "double sum = __ldg(x + i);
            for (int gap = 1; gap < 16; gap *= 2) sum += __shfl_xor_sync(0xffffu << (t & 16), sum, gap);
            sum += __shfl_up_sync(~0u, sum, 16);
            if (t % 32 == 31) sums[t / 32] = sum;
            if (t >= 32) return;
            __syncthreads();
            if (t == __popc(__ballot_sync(~0u, t % 2))) atomicAdd(y, alpha * (sums[0] + sums[1]));";
        let last_arriver = "atomicAdd((double*)scratch, x[i]);
            __threadfence();
            if (atomicInc((unsigned*)scratch + 2, 255) < 255) return;
            *y = beta * *y + __longlong_as_double(atomicExch((unsigned long long*)scratch, 0));";
        if available() {
            assert_eq!(run_bodies(&[by_halves, last_arriver]), [Ok(vec![65281.0]), Ok(vec![32643.0])]);
        }
    }

    #[test]
    fn each_kind_of_fault_is_caught() {
        let faults = [
            ("atomicAdd(y, x[i + 1]);", "out of bounds: byte 2048 of x"),
            ("if (t == 0) sums[2] = 0;", "out of bounds: byte 16 of shared memory"),
            ("*y = *(const double*)((const char*)x + 4);", "misaligned"),
            ("*(double*)x = 0;", "a write to x"),
            ("*y = __ldg(y);", "__ldg reads y"),
            ("if (t == 0) sums[0] = 1; __syncwarp(); if (t == 40) *y = sums[0];", "race"),
            ("if (t % 2) __syncthreads(); else __syncwarp();", "deadlock"),
            ("__syncwarp(1);", "not in its own mask"),
            ("*y = 1u << t;", "undefined behaviour"),
            ("if (i == 0) *y = ++*(unsigned*)scratch;", "the second product differs"),
        ];
        if available() {
            for ((body, cause), result) in faults.iter().zip(run_bodies(&faults.map(|fault| fault.0))) {
                assert!(result.as_ref().is_err_and(|fault| fault.contains(cause)), "{body}: {result:?}");
            }
        }
    }
}
