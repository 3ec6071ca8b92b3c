//! An autotuner for the sparse matrix-vector product y = A·x.
#![allow(dead_code, unused_imports)] // until the command line joins the modules

mod backend;
mod cli;
mod codegen;
mod doctor;
mod export;
mod files;
#[cfg(fuzzing)]
pub mod fuzzing;
mod graph;
mod json;
mod layout;
mod matrix;
mod measure;
mod plan;
mod read;
mod report;
mod search;
#[cfg(test)]
mod testing;
mod tune;

#[doc(hidden)]
pub use cli::command_line;
