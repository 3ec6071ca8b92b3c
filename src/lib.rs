//! An autotuner for the sparse matrix-vector product y = A·x.
#![allow(dead_code, unused_imports)] // until the command line joins the modules

mod codegen;
mod graph;
mod layout;
mod matrix;
