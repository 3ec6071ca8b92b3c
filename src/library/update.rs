//! New values for the same pattern, in a caller's own order.

use std::ffi::c_void;

use super::direction::Direction;
use super::{Error, Number, Op, Operator};
use crate::backend::{Compiler, Executable, Machine, cuda};
use crate::graph::Graph;
use crate::host::with_pool;
use crate::layout::{Origins, entry_indices};
use crate::matrix::canonical::EntryOrder;
use crate::matrix::{MAX_DIMENSION, Matrix, Overflow, Vectors};
use crate::plan::{PlanOrGraph, Target};

/// How a caller's values become the matrix's entries.
pub(super) enum ValueOrder<T> {
    /// They are the entries.
    Same,
    /// Entry `e` is the value with this index. The origins of each direction count in the same way.
    Permuted(Vec<u32>),
    /// Duplicates are first summed, which is itself a product: by a matrix of ones with a row for each entry.
    Summed { summing: Executable<T>, sums_on_gpu: Option<cuda::Buffer> },
}

impl<T: Number> ValueOrder<T> {
    /// It runs on the current rayon pool.
    pub fn new(order: EntryOrder, machine: &Machine, compiler: &Compiler) -> Result<Self, Error> {
        let (starts, sources) = match order {
            EntryOrder::Same => return Ok(Self::Same),
            EntryOrder::Permuted(sources) => return Ok(Self::Permuted(sources)),
            EntryOrder::Summed { starts, sources } => (starts, sources),
        };
        let (entries, count) = (starts.len() - 1, sources.len());
        if count >= MAX_DIMENSION {
            return Err(Error::Input(format!("{count} values are too many to update; there must be fewer than 2³¹")));
        }
        let ones = Matrix::from_csr((entries, count), starts, sources, vec![T::one(); count]);
        let mut graph = Graph::default();
        // So that a quick operator compiles nothing for its matrix.
        graph.schedule.precompiled = true;
        let loaded = PlanOrGraph::Graph(graph).load(&Target::new(&ones), machine, compiler, drop);
        let (_, summing) = loaded.map_err(Error::build)?;
        let sums_on_gpu = match &summing {
            Executable::Cuda(summing) => Some(summing.allocate(entries).map_err(Error::device)?),
            Executable::Cpu(_) => None,
        };
        Ok(Self::Summed { summing, sums_on_gpu })
    }

    /// The index of each entry among the values that a direction is given, unless that is the entry's own.
    pub fn indices(&self) -> Option<&[u32]> {
        match self {
            Self::Permuted(indices) => Some(indices),
            Self::Same | Self::Summed { .. } => None,
        }
    }

    /// The matrix with the values that a direction holds now.
    pub fn read_back(&self, direction: &Direction<T>, matrix: &Matrix<T>) -> Result<Matrix<T>, Error> {
        let mut values = vec![T::zero(); matrix.nnz()];
        direction.executable.read_values(&mut values).map_err(Error::device)?;
        if let Some(indices) = self.indices() {
            values = indices.iter().map(|&index| values[index as usize]).collect();
        }
        Ok(matrix.with_values(values))
    }

    /// How many values an update has.
    fn count(&self, entries: usize) -> usize {
        match self {
            Self::Same | Self::Permuted(_) => entries,
            Self::Summed { summing, .. } => summing.outline().cols,
        }
    }
}

impl<T: Number> Direction<T> {
    /// Has this direction of `matrix` take updates, with these [`indices`](ValueOrder::indices). It runs on the current
    /// rayon pool.
    pub fn take_updates(
        &mut self,
        matrix: &Matrix<T>,
        indices: Option<&[u32]>,
        compiler: &Compiler,
    ) -> Result<(), Error> {
        let origins = Origins::new(&self.graph, self.executable.outline(), matrix.pattern(), self.op != Op::Plain);
        let mut origins = origins.map_err(Error::refusal)?;
        if let Some(indices) = indices {
            origins.entries = origins.renumbered(indices);
        }
        self.executable.set_origins(compiler, origins, self.op.conjugates::<T>()).map_err(Error::device)?;
        if !std::mem::take(&mut self.holds_random_values) {
            return Ok(());
        }
        let Some(indices) = indices else { return self.executable.update(matrix.values()).map_err(Error::device) };
        let mut values = vec![T::zero(); matrix.nnz()];
        for (&index, &value) in indices.iter().zip(matrix.values()) {
            values[index as usize] = value;
        }
        self.executable.update(&values).map_err(Error::device)
    }
}

impl<T: Number> Operator<T> {
    /// Says in which order updates will come: that of these CSR arrays. The columns of a row may be in any order.
    /// Another pattern than the operator's is refused.
    ///
    /// They are CSR even if the operator was made from CSC: where the pattern is symmetric, CSC arrays would pass, and
    /// each update would then load the transpose.
    pub fn set_pattern<P, I>(&mut self, offsets: &[P], columns: &[I]) -> Result<(), Error>
    where
        P: Copy + TryInto<usize>,
        I: Copy + TryInto<usize>,
    {
        let matrix = self.matrix_for_updates()?.clone();
        let indices = entry_indices(matrix.pattern(), offsets, columns).map_err(Error::pattern)?;
        // A failure between the directions would leave them in different orders.
        self.value_order = None;
        let (directions, compiler) = (&mut self.directions, self.options.planner.compiler(&self.machine));
        let reorder = || directions.iter_mut().try_for_each(|it| it.take_updates(&matrix, Some(&indices), &compiler));
        with_pool(self.options.planner.threads, |pool| pool.install(reorder)).map_err(Error::threads)??;
        self.value_order = Some(ValueOrder::Permuted(indices));
        Ok(())
    }

    /// Gives A and its adjoint new values. The operator must have been made for [any values](super::Options::any_values).
    ///
    /// They come in the order of the [`Arrays`](super::Arrays) that it was made from, duplicates included, or in that of
    /// the last [`set_pattern`](Self::set_pattern). An operator from [`new`](Self::new) needs that call first.
    ///
    /// ```
    /// use spmv_tune::{Op, Operator, Options};
    ///
    /// let a = sprs::CsMat::new((1, 3), vec![0, 2], vec![0, 2], vec![1.0, 2.0]);
    /// let options = Options::default().any_values(true).adjoint(true);
    /// # let options = options.budget(std::time::Duration::ZERO);
    /// let mut a = Operator::new(a.view(), &options)?;
    /// a.set_pattern(&[0, 2], &[2, 0])?;
    /// a.update(&[7.0, 5.0])?;
    ///
    /// let mut y = [0.0; 3];
    /// a.apply(Op::Adjoint, 1.0, &[1.0], 0.0, &mut y)?;
    /// assert_eq!(y, [5.0, 0.0, 7.0]);
    /// # Ok::<(), spmv_tune::Error>(())
    /// ```
    pub fn update(&mut self, values: &[T]) -> Result<(), Error> {
        self.check_update(values.len())?;
        let (mut values, mut sums) = (values, Vec::new());
        if let Some(ValueOrder::Summed { summing, .. }) = &mut self.value_order {
            sums.resize(summing.outline().rows, T::zero());
            summing.apply(Vectors::ONE, T::one(), values, T::zero(), &mut sums).map_err(Error::device)?;
            values = &sums;
        }
        let matrix = self.matrix_for_updates()?;
        if let Some(stored) = matrix.stored() {
            let indices = self.value_order.as_ref().and_then(ValueOrder::indices);
            let value = |entry: usize| values[indices.map_or(entry, |indices| indices[entry] as usize)];
            Overflow::check(stored, matrix.pattern(), value).map_err(Error::overflow)?;
        }
        self.directions.iter_mut().try_for_each(|direction| direction.executable.update(values)).map_err(Error::device)
    }

    /// # Safety
    /// As for [`enqueue`](Self::enqueue), and [`check_update`](Self::check_update) has passed.
    pub(super) unsafe fn enqueue_values(&mut self, mut values: u64, stream: *mut c_void) -> Result<(), Error> {
        if let Some(ValueOrder::Summed { summing: Executable::Cuda(summing), sums_on_gpu: Some(sums) }) =
            &self.value_order
        {
            unsafe { summing.enqueue(stream, Vectors::ONE, T::one(), values, T::zero(), sums.address()) }
                .map_err(Error::device)?;
            values = sums.address();
        }
        for direction in &mut self.directions {
            unsafe { super::device::on_gpu(&mut direction.executable)?.enqueue_update(stream, values) }
                .map_err(Error::device)?;
        }
        Ok(())
    }

    /// Fails unless an update of `count` values can go ahead.
    pub(super) fn check_update(&self, count: usize) -> Result<(), Error> {
        let entries = self.matrix_for_updates()?.nnz();
        let Some(order) = &self.value_order else {
            return Err(Error::Input("`set_pattern` must come before the first update".into()));
        };
        if count != order.count(entries) {
            return Err(Error::Input(format!("{count} values came for {} entries", order.count(entries))));
        }
        Ok(())
    }

    fn matrix_for_updates(&self) -> Result<&Matrix<T>, Error> {
        match self.why_fixed {
            Some(why) => {
                Err(Error::Unsupported(format!("the operator takes no new values: {why}. See `Options::any_values`")))
            }
            None => Ok(self.matrix.as_ref().expect("an operator that takes new values keeps its matrix")),
        }
    }
}
