//! How many vectors a product takes, and how they lie in memory.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The most vectors that a search tunes for.
pub const MOST_TUNED_VECTORS: usize = 1024;

/// How the dense matrices X and Y lie in memory. Each of their columns is one vector.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum Order {
    /// Row after row, as in C and NumPy
    #[default]
    Row,
    /// Vector after vector, as in Fortran
    Column,
}

/// The X and Y of a product Y = A·X: how many vectors each has, and how they lie in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Vectors {
    count: usize,
    order: Order,
    /// Of X and of Y. With none, they have no gaps.
    leading: Option<[usize; 2]>,
}

/// Where the numbers of X or of Y are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Strides {
    /// From one row to the next, and from one vector to the next.
    pub row: usize,
    pub vector: usize,
    /// The larger stride, and how many adjacent numbers are used within it.
    pub leading: usize,
    pub adjacent: usize,
    /// From the first number to just past the last. It saturates.
    pub span: usize,
}

impl Vectors {
    /// One x and one y.
    pub const ONE: Self = Self::new(1, Order::Row);

    /// So many vectors, with no gaps.
    pub const fn new(count: usize, order: Order) -> Self {
        Self { count, order, leading: None }
    }

    /// Sets the leading dimensions of X and Y, in numbers: from one row to the next if the order is by row, and
    /// otherwise from one vector to the next.
    #[must_use]
    pub const fn leading(self, x: usize, y: usize) -> Self {
        Self { leading: Some([x, y]), ..self }
    }

    /// How many vectors X and Y have.
    pub const fn count(self) -> usize {
        self.count
    }

    /// How they lie in memory.
    pub const fn order(self) -> Order {
        self.order
    }

    /// Whether x and y are single vectors of adjacent numbers.
    pub(crate) fn is_one(self) -> bool {
        self.count == 1 && (self.order == Order::Column || self.leading.is_none_or(|leading| leading == [1, 1]))
    }

    pub(crate) fn has_leading(self) -> bool {
        self.leading.is_some()
    }

    /// How many numbers X and Y span if they have so many rows.
    #[doc(hidden)]
    pub fn spans(self, [x_rows, y_rows]: [usize; 2]) -> [usize; 2] {
        [self.x_strides(x_rows).span, self.y_strides(y_rows).span]
    }

    /// `cols` is the matrix's.
    pub(crate) fn x_strides(self, cols: usize) -> Strides {
        self.strides(cols, self.leading.map(|[x, _]| x))
    }

    /// `rows` is the matrix's.
    pub(crate) fn y_strides(self, rows: usize) -> Strides {
        self.strides(rows, self.leading.map(|[_, y]| y))
    }

    fn strides(self, length: usize, leading: Option<usize>) -> Strides {
        let (adjacent, lines) = match self.order {
            Order::Row => (self.count, length),
            Order::Column => (length, self.count),
        };
        let leading = leading.unwrap_or(adjacent);
        let span =
            if adjacent == 0 || lines == 0 { 0 } else { (lines - 1).saturating_mul(leading).saturating_add(adjacent) };
        match self.order {
            Order::Row => Strides { row: leading, vector: 1, leading, adjacent, span },
            Order::Column => Strides { row: 1, vector: leading, leading, adjacent, span },
        }
    }
}

impl Strides {
    pub fn index(self, row: usize, vector: usize) -> usize {
        row * self.row + vector * self.vector
    }
}

impl Default for Vectors {
    fn default() -> Self {
        Self::ONE
    }
}

impl fmt::Display for Order {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Row => "row",
            Self::Column => "column",
        })
    }
}

impl fmt::Display for Vectors {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.count {
            1 => f.write_str("one vector"),
            count => write!(f, "{count} {}-major vectors", self.order),
        }
    }
}
