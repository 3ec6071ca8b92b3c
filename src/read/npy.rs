//! NumPy arrays of any plain number type.

use std::io::{self, Read, Write};

use npyz::{DType, Endianness, NpyHeader, Order, TypeChar, TypeStr, WriterBuilder};
use num_complex::Complex64;

use super::entries::list::grow;
use super::entries::range::ValueRange;
use super::error::{Cause, Result};
use crate::matrix::{self, Scalar, ScalarKind, Vectors};

/// How many elements are converted at a time.
const BLOCK: usize = 1 << 14;

pub struct Array<R> {
    input: R,
    dtype: TypeStr,
    pub shape: Vec<u64>,
    pub is_column_major: bool,
}

impl<R: Read> Array<R> {
    pub fn open(mut input: R) -> Result<Self> {
        let header = NpyHeader::from_reader(&plain_header(&mut input)?[..]).map_err(|_| Cause::BadNpyHeader)?;
        let DType::Plain(dtype) = header.dtype() else { return Err(Cause::BadDtype("numbers").into()) };
        Ok(Self { input, dtype, shape: header.shape().to_vec(), is_column_major: header.order() == Order::Fortran })
    }

    pub fn len(&self) -> u64 {
        self.shape.iter().product()
    }

    pub fn is_complex(&self) -> bool {
        self.dtype.type_char() == TypeChar::Complex
    }

    pub fn is_single_precision(&self) -> bool {
        matches!((self.dtype.type_char(), self.dtype.size_field()), (TypeChar::Float, 4) | (TypeChar::Complex, 8))
    }

    /// The values, and the position of the first that rounding makes 0.
    pub fn values<T: Scalar>(self, range: ValueRange) -> Result<(Vec<T>, Option<usize>)> {
        let (mut position, mut underflow) = (0, None);
        let values = self.numbers(|re, im| {
            let value = Complex64::new(re, im);
            if range.underflows(value) {
                underflow.get_or_insert(position);
            }
            position += 1;
            range.convert(value)
        })?;
        Ok((values, underflow))
    }

    fn numbers<T>(self, mut complex: impl FnMut(f64, f64) -> Result<T, Cause>) -> Result<Vec<T>> {
        match (self.dtype.type_char(), self.dtype.size_field()) {
            (TypeChar::Float, 4) => self.elements(|re: f32| complex(re.into(), 0.0)),
            (TypeChar::Float, 8) => self.elements(|re: f64| complex(re, 0.0)),
            (TypeChar::Complex, 8) => self.elements(|[re, im]: [f32; 2]| complex(re.into(), im.into())),
            (TypeChar::Complex, 16) => self.elements(|[re, im]: [f64; 2]| complex(re, im)),
            (TypeChar::Uint, 8) => self.elements(|re: u64| complex(re as f64, 0.0)),
            (TypeChar::Bool | TypeChar::Int | TypeChar::Uint, _) => self.integers(|re| complex(re as f64, 0.0)),
            _ => Err(Cause::BadDtype("integers, or real or complex numbers of single or double precision").into()),
        }
    }

    pub fn integers<T>(self, mut convert: impl FnMut(i64) -> Result<T, Cause>) -> Result<Vec<T>> {
        match (self.dtype.type_char(), self.dtype.size_field()) {
            (TypeChar::Int, 1) => self.elements(|number: i8| convert(number.into())),
            (TypeChar::Int, 2) => self.elements(|number: i16| convert(number.into())),
            (TypeChar::Int, 4) => self.elements(|number: i32| convert(number.into())),
            (TypeChar::Int | TypeChar::Uint, 8) => self.elements(convert),
            (TypeChar::Uint | TypeChar::Bool, 1) => self.elements(|number: u8| convert(number.into())),
            (TypeChar::Uint, 2) => self.elements(|number: u16| convert(number.into())),
            (TypeChar::Uint, 4) => self.elements(|number: u32| convert(number.into())),
            _ => Err(Cause::BadDtype("integers").into()),
        }
    }

    /// The ASCII letters of a short string, be it of bytes or of Unicode.
    pub fn word(self) -> Result<String> {
        let mut bytes = Vec::new();
        self.input.take(64).read_to_end(&mut bytes)?;
        Ok(bytes.into_iter().filter(u8::is_ascii_alphabetic).map(char::from).collect())
    }

    fn elements<E: bytemuck::Pod, T>(mut self, mut convert: impl FnMut(E) -> Result<T, Cause>) -> Result<Vec<T>> {
        let count = self.len() as usize;
        let is_swapped = ![Endianness::of_machine(), Endianness::Irrelevant].contains(&self.dtype.endianness());
        let (mut block, mut all) = (vec![E::zeroed(); BLOCK.min(count)], Vec::new());
        while all.len() < count {
            block.truncate(count - all.len());
            let bytes = bytemuck::cast_slice_mut(&mut block);
            self.input.read_exact(bytes)?;
            if is_swapped {
                // The two parts of a complex number are swapped apart.
                for part in bytes.chunks_mut(align_of::<E>()) {
                    part.reverse();
                }
            }
            grow(&mut all, block.len(), count)?;
            for &element in &block {
                all.push(convert(element)?);
            }
        }
        // A checksum is tested only by the read that finds the end.
        let _ = self.input.read(&mut [0])?;
        Ok(all)
    }
}

/// The bytes of the header, if it is short and flat and its sizes can be multiplied: `npyz` takes all that on trust.
fn plain_header(input: &mut impl Read) -> Result<Vec<u8>> {
    let mut header = vec![0; 12];
    input.read_exact(&mut header)?;
    // The length of the text takes two bytes in version 1 of the format, and four later.
    let start = if header[6] == 1 { 10 } else { 12 };
    let length = header[8..start].iter().rev().fold(0, |length, &byte| length << 8 | usize::from(byte));
    if (2..=4096).contains(&length) {
        header.resize(start + length, 0);
        input.read_exact(&mut header[12..])?;
        let text = String::from_utf8_lossy(&header[start..]);
        let mut numbers =
            text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| word.starts_with(char::is_numeric));
        // An element takes at most 16 bytes.
        let product =
            numbers.try_fold(16_u64, |product, number| product.checked_mul(number.parse::<u64>().ok()?.max(1)));
        if product.is_some() && text.matches(['{', '[', '(']).count() <= 2 && !text.contains(['+', '-', '\\']) {
            return Ok(header);
        }
    }
    Err(Cause::BadNpyHeader.into())
}

pub fn write<T: Scalar>(out: &mut impl Write, numbers: &[T], vectors: Vectors) -> io::Result<()> {
    let name = match T::KIND {
        ScalarKind::F32 => "f4",
        ScalarKind::F64 => "f8",
        ScalarKind::C32 => "c8",
        ScalarKind::C64 => "c16",
    };
    let dtype = DType::Plain(format!("{}{name}", Endianness::of_machine().to_str()).parse().map_err(io::Error::other)?);
    let (rows, count) = ((numbers.len() / vectors.count()) as u64, vectors.count() as u64);
    let shape: &[u64] = if vectors.is_one() { &[rows] } else { &[rows, count] };
    npyz::WriteOptions::new_header_only()
        .dtype(dtype)
        .shape(shape)
        .order(if vectors.order() == matrix::Order::Row { Order::C } else { Order::Fortran })
        .writer(&mut *out)
        .write_header_only()?;
    out.write_all(bytemuck::cast_slice(numbers))
}
