//! The vectors in an array, and whether a kernel can take them as they lie.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use spmv_tune::{Order, Vectors};

/// One axis of an array.
#[derive(Clone, Copy)]
pub struct Axis {
    pub len: usize,
    /// In numbers. It is unknown if it is negative, or no whole number.
    pub stride: Option<usize>,
}

impl Axis {
    pub fn adjacent(len: usize) -> Self {
        Self { len, stride: Some(1) }
    }
}

/// X or Y: a dense matrix whose columns are vectors.
#[derive(Clone, Copy)]
pub struct Block {
    pub rows: Axis,
    pub vectors: Axis,
}

/// How a block lies in memory, in one order.
#[derive(Clone, Copy)]
pub struct Extent {
    leading: usize,
    /// From the first number to just past the last.
    pub span: usize,
    pub has_gaps: bool,
}

impl Block {
    pub fn transposed(self) -> Self {
        Self { rows: self.vectors, vectors: self.rows }
    }

    /// The orders in which a kernel can take it. For a single vector the first is the one that needs no strides.
    pub fn orders(self) -> impl Iterator<Item = Order> {
        let orders = if self.vectors.len == 1 { [Order::Column, Order::Row] } else { [Order::Row, Order::Column] };
        orders.into_iter().filter(move |&order| self.extent(order).is_some())
    }

    /// Gives nothing unless it lies in this order.
    pub fn extent(self, order: Order) -> Option<Extent> {
        let (inner, outer) = match order {
            Order::Row => (self.vectors, self.rows),
            Order::Column => (self.rows, self.vectors),
        };
        let dense = Extent { leading: inner.len, span: inner.len * outer.len, has_gaps: false };
        if dense.span == 0 {
            return Some(dense);
        }
        // The stride of an axis with one element means nothing.
        if inner.len > 1 && inner.stride != Some(1) {
            return None;
        }
        if outer.len == 1 {
            return Some(dense);
        }
        let leading = outer.stride.filter(|&stride| stride >= inner.len)?;
        Some(Extent { leading, span: (outer.len - 1) * leading + inner.len, has_gaps: leading > inner.len })
    }
}

/// The vectors of a product of two blocks that have as many, and the span of each. Gives nothing unless they lie in
/// one order.
pub fn common_vectors(x: Block, y: Block) -> Option<(Vectors, [usize; 2])> {
    x.orders().find_map(|order| {
        let (vectors, x, y) = (Vectors::new(x.vectors.len, order), x.extent(order)?, y.extent(order)?);
        let vectors = if x.has_gaps || y.has_gaps { vectors.leading(x.leading, y.leading) } else { vectors };
        Some((vectors, [x.span, y.span]))
    })
}

pub fn parse_order(name: &str) -> PyResult<Order> {
    match name {
        "row" => Ok(Order::Row),
        "column" => Ok(Order::Column),
        _ => Err(PyValueError::new_err(format!("`{name}` is not row or column"))),
    }
}
