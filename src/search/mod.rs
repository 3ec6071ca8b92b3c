//! Strategy files to candidates, and which to try next. It knows no device and no cache.

mod space;
mod strategy;
mod variables;

pub use space::{Candidate, Point, Recipe, Space};
pub use strategy::{BUILT_IN, Strategies, StrategyError};
pub use variables::{Limits, Variables};
