//! A panic as an error, where it must not end the search or cross into another language.

use std::panic::{AssertUnwindSafe, catch_unwind};

/// The error is the panic's message.
pub fn catch_panic<R>(work: impl FnOnce() -> R) -> Result<R, String> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
        message.unwrap_or("no message").into()
    })
}
