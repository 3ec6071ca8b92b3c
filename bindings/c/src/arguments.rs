//! Checks of what a C caller passes. A pointer that is not null is trusted to be live.

use std::ffi::{CStr, OsStr, c_char, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::{self, NonNull};

use spmv_tune::Error;

pub fn invalid(message: impl Into<String>) -> Error {
    Error::Input(message.into())
}

pub fn unknown(name: &str, value: i32, choices: &str) -> Error {
    invalid(format!("{name} is {value}; it must be {choices}"))
}

/// A size or a count.
pub fn size(value: impl Into<i64>, name: &str) -> Result<usize, Error> {
    let value = value.into();
    usize::try_from(value).map_err(|_| invalid(format!("{name} is {value}; it must not be negative")))
}

/// Later releases will give these fields a meaning, which this one would silently ignore.
pub fn check_reserved(reserved: &[i64], name: &str) -> Result<(), Error> {
    if reserved.iter().any(|&word| word != 0) {
        return Err(invalid(format!("{name} was not zeroed, or sets a field of a later release")));
    }
    Ok(())
}

/// An array on the host. An empty one may have any address.
pub fn host_array<E>(start: *const c_void, len: usize, name: &str) -> Result<*mut [E], Error> {
    if len == 0 {
        return Ok(ptr::slice_from_raw_parts_mut(NonNull::dangling().as_ptr(), 0));
    }
    let start = start.cast::<E>().cast_mut();
    if start.is_null() {
        return Err(invalid(format!("{name} is NULL")));
    }
    if !start.is_aligned() {
        return Err(invalid(format!("{name} is not aligned to {} bytes", align_of::<E>())));
    }
    check_len::<E>(len, name)?;
    Ok(ptr::slice_from_raw_parts_mut(start, len))
}

pub fn check_len<E>(len: usize, name: &str) -> Result<(), Error> {
    if len > isize::MAX as usize / size_of::<E>() {
        return Err(invalid(format!("{name} would be larger than any array")));
    }
    Ok(())
}

pub unsafe fn required<'a, E>(pointer: *const E, name: &str) -> Result<&'a E, Error> {
    Ok(unsafe { &(*host_array(pointer.cast(), 1, name)?)[0] })
}

/// The old value may be uninitialised.
pub unsafe fn write<E>(pointer: *mut E, name: &str, value: E) -> Result<(), Error> {
    unsafe { host_array::<E>(pointer.cast(), 1, name)?.cast::<E>().write(value) };
    Ok(())
}

pub unsafe fn path<'a>(text: *const c_char) -> Option<&'a Path> {
    if text.is_null() {
        return None;
    }
    Some(Path::new(OsStr::from_bytes(unsafe { CStr::from_ptr(text) }.to_bytes())))
}
