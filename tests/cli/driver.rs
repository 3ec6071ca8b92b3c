//! The command beside C libraries that the tests make: a driver, cuSPARSE, and one that prints.
#![cfg(target_os = "linux")]

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use crate::batch::texts;
use crate::tune::{Desk, parse};

/// Builds a shared library at `path` under the desk, and gives its folder. Like a C++ library, it is never unloaded.
fn library(desk: &Desk, path: &str, source: &str) -> PathBuf {
    let path = desk.0.path().join(path);
    let folder = path.parent().unwrap();
    fs::create_dir_all(folder).unwrap();
    fs::write(folder.join("source.c"), source).unwrap();
    let linking = format!("-Wl,-z,nodelete,-soname,{}", path.file_name().unwrap().display());
    let mut cc = Command::new("cc");
    cc.args(["-shared", "-fPIC", "-pthread", "-Wall", "-Werror", &linking]).arg(folder.join("source.c"));
    assert!(cc.arg("-o").arg(&path).status().unwrap().success());
    folder.into()
}

/// A driver of CUDA 12.4 with one GPU, whose `cuInit` returns `status`.
fn driver(status: i32) -> String {
    format!(
        r#"#include <string.h>
        int cuInit(unsigned flags) {{ return {status}; }}
        int cuDriverGetVersion(int* version) {{ *version = 12040; return 0; }}
        int cuDeviceGetCount(int* count) {{ *count = 1; return 0; }}
        int cuDeviceGet(int* device, int number) {{ *device = number; return 0; }}
        int cuDeviceGetName(char* name, int len, int device) {{ strcpy(name, "Made-up GPU"); return 0; }}
        int cuDeviceGetAttribute(int* value, int attribute, int device) {{ *value = 8; return 0; }}"#
    )
}

/// A cuSPARSE 12.`minor`.1 that has every function that is needed, and can only tell its version.
fn cusparse(minor: i32) -> String {
    let functions = "Create Destroy SetStream CreateDnVec DnVecSetValues DestroyDnVec CreateDnMat DestroyDnMat CreateCsr CreateCoo \
         DestroySpMat SpMV_bufferSize SpMV SpMM_bufferSize SpMM_preprocess SpMM";
    let others: String = functions.split(' ').map(|name| format!("int cusparse{name}() {{ return 1; }}\n")).collect();
    format!(
        "{others} int cusparseGetProperty(int at, int* value) {{ *value = (int[]){{12, {minor}, 1}}[at]; return 0; }}"
    )
}

/// The command, with these folders on the loader's path and no toolkit named.
fn command(desk: &Desk, line: &str, folders: &[PathBuf]) -> Command {
    let mut command = desk.command(line);
    command.env("LD_LIBRARY_PATH", std::env::join_paths(folders).unwrap());
    command.env_remove("CUDA_HOME").env_remove("CUDA_PATH").env_remove("CONDA_PREFIX");
    command
}

#[test]
fn a_code_that_only_a_newer_driver_knows_is_an_error() {
    for status in [47, 227, 917, 100_000] {
        let desk = Desk::new();
        let folder = library(&desk, "driver/libcuda.so.1", &driver(status));
        let [_, message] = texts(&command(&desk, "tune a.mtx --device cuda", &[folder]).output().unwrap(), 3);
        assert!(message.contains(&format!("does not start: error {status}")), "{message}");
    }
}

#[test]
fn a_toolkits_stub_does_not_hide_the_driver() {
    let desk = Desk::new();
    let folders = [library(&desk, "stubs/libcuda.so", &driver(34)), library(&desk, "driver/libcuda.so.1", &driver(0))];
    let survey = String::from_utf8(command(&desk, "doctor", &folders).output().unwrap().stdout).unwrap();
    assert!(survey.contains("Made-up GPU"), "{survey}");
}

#[test]
fn a_cusparse_that_is_too_new_does_not_hide_one_that_suits() {
    let desk = Desk::new();
    library(&desk, "conda/lib/libcusparse.so.12", &cusparse(6));
    let folders =
        [library(&desk, "driver/libcuda.so.1", &driver(0)), library(&desk, "old/libcusparse.so.12", &cusparse(3))];
    let output = command(&desk, "doctor", &folders).env("CONDA_PREFIX", "conda").output().unwrap();
    let survey = String::from_utf8(output.stdout).unwrap();
    assert!(survey.contains("12.3.1, ") && survey.contains("old/libcusparse.so.12"), "{survey}");
}

#[test]
fn a_library_that_prints_in_the_worker_spoils_neither_the_run_nor_the_report() {
    let source = r#"#include <pthread.h>
        #include <stdio.h>
        #include <stdlib.h>
        #include <unistd.h>
        static void say(void) { fputs("half a line of a log", stdout); fflush(stdout); }
        static void* talk(void* unused) { for (;;) { say(); usleep(1000); } return 0; }
        __attribute__((constructor)) static void start(void) {
          pthread_t thread;
          if (getenv("SPMV_TUNE_WORKER")) { say(); pthread_create(&thread, 0, talk, 0); }
        }"#;
    let desk = Desk::new();
    let talker = library(&desk, "talker/libtalker.so", source).join("libtalker.so");
    let mut command = desk.command("tune a.mtx --strategies six.json --exhaustive --device cpu --json -");
    let (report, notes) = parse(&command.env("LD_PRELOAD", talker).output().unwrap(), 0);
    assert!(report["complete"] == true && notes.contains("half a line"), "{notes}");
}
