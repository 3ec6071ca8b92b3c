//! Whether a caller's X and Y suit a product.

use super::Error;
use crate::layout::Outline;
use crate::matrix::{Order, Strides, Vectors};

/// A kernel keeps a row's stride in 32 bits, as bytes, and a vector's as numbers.
const MOST_ROW_STRIDE: usize = (1 << 28) - 1;
const MOST_VECTOR_STRIDE: usize = u32::MAX as usize;

/// The strides of X and Y, if their leading dimensions are sound.
pub(super) fn strides(outline: &Outline, vectors: Vectors) -> Result<[Strides; 2], Error> {
    if vectors.count() > MOST_ROW_STRIDE {
        return Err(Error::Input(format!(
            "a product takes at most {MOST_ROW_STRIDE} vectors, not {}",
            vectors.count()
        )));
    }
    let strides = [vectors.x_strides(outline.cols), vectors.y_strides(outline.rows)];
    let most = match vectors.order() {
        Order::Row => MOST_ROW_STRIDE,
        Order::Column => MOST_VECTOR_STRIDE,
    };
    for (name, Strides { leading, adjacent, .. }) in ["X", "Y"].into_iter().zip(strides) {
        if !(adjacent..=most).contains(&leading) {
            return Err(Error::Input(format!(
                "the leading dimension of {name} is {leading}; for {vectors} it must be from {adjacent} to {most}"
            )));
        }
    }
    Ok(strides)
}

/// The same, if X and Y also have enough numbers. With no leading dimensions, they must have exactly as many as needed.
pub(super) fn check(outline: &Outline, vectors: Vectors, x_len: usize, y_len: usize) -> Result<[Strides; 2], Error> {
    let [x, y] = strides(outline, vectors)?;
    let (fits, at_least) = if vectors.has_leading() {
        (x_len >= x.span && y_len >= y.span, "at least ")
    } else {
        (x_len == x.span && y_len == y.span, "")
    };
    if !fits {
        return Err(Error::Input(format!(
            "x and y have {x_len} and {y_len} numbers, not {at_least}{} and {}",
            x.span, y.span
        )));
    }
    Ok([x, y])
}

/// Whether X and Y, which start so many numbers into one memory, may have a number in common. Each may lie in the
/// other's gaps, as two blocks of columns of one row-major array do.
pub(super) fn overlap((x_start, x): (u64, Strides), (y_start, y): (u64, Strides)) -> bool {
    let ((low_start, low), (high_start, high)) =
        if x_start <= y_start { ((x_start, x), (y_start, y)) } else { ((y_start, y), (x_start, x)) };
    let distance = (high_start - low_start) as usize;
    if distance >= low.span || high.span == 0 {
        return false;
    }
    let within_line = distance % low.leading;
    low.leading != high.leading || within_line < low.adjacent || within_line + high.adjacent > low.leading
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_of_one_array_overlap_only_where_they_share_a_number() {
        let vectors = Vectors::new(3, Order::Row).leading(8, 8);
        let (x, y) = (vectors.x_strides(4), vectors.y_strides(2));
        let numbers = |start: usize, strides: Strides, rows| {
            Vec::from_iter(itertools::iproduct!(0..rows, 0..3).map(|(row, k)| start + strides.index(row, k)))
        };
        for y_start in 0..60 {
            let shared = numbers(y_start, y, 2).iter().any(|number| numbers(20, x, 4).contains(number));
            assert_eq!(overlap((20, x), (y_start as u64, y)), shared, "{y_start}");
        }
    }
}
