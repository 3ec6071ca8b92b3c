//! What this machine offers, and whether every kind of kernel gives the right result on it.

mod check;
mod exact;
mod graphs;
mod matrices;
mod several;
mod stored;
mod survey;
#[cfg(test)]
mod tests;

pub use check::{Outcome, cases, run};
pub use survey::survey;
