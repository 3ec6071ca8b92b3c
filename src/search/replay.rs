//! The search against recorded times.
