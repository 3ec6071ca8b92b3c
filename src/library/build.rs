//! Making an operator, and adding to it later.

use rayon::ThreadPool;
use sprs::{CsMatI, CsMatViewI, SpIndex};

use super::direction::{Direction, Maker, PlanSource};
use super::update::ValueOrder;
use super::{Arrays, Error, Number, Op, Operator, Options, Plan, Route};
use crate::backend::{DeviceChoice, Machine};
use crate::host::with_pool;
use crate::matrix::{MAX_DIMENSION, MOST_TUNED_VECTORS, Matrix, Symmetry};
use crate::plan::{PlanOrGraph, Updates, Values};
use crate::stopwatch::Stopwatch;

impl<T: Number> Operator<T> {
    /// Tunes a CSR or CSC matrix, unless the options hold its plan, and packs it. Its values must be finite.
    pub fn new<I: SpIndex, P: SpIndex>(a: CsMatViewI<T, I, P>, options: &Options) -> Result<Self, Error> {
        if a.rows().max(a.cols()) >= MAX_DIMENSION {
            return Err(Error::Input(format!("the matrix is {} × {}; both must be below 2³¹", a.rows(), a.cols())));
        }
        // `SpIndex` does not tell how its type is laid out.
        let offsets: Vec<usize> = a.proper_indptr().iter().map(|offset| offset.index()).collect();
        let indices: Vec<u32> = a.indices().iter().map(|index| index.index() as u32).collect();
        let arrays = if a.is_csr() { Arrays::csr } else { Arrays::csc };
        Self::make(arrays(a.shape(), &offsets[..], &indices[..], a.data()), options, PlanSource::Search, false)
    }

    /// Like [`new`](Self::new), from a caller's own arrays on the host or on a GPU.
    ///
    /// ```
    /// use spmv_tune::{Arrays, Op, Operator, Options};
    ///
    /// let (rows, columns): (&[i32], &[i32]) = (&[1, 0, 1], &[0, 1, 0]);
    /// let a = Arrays::coo((2, 2), rows, columns, &[1.0, 2.0, 3.0]);
    /// let mut a = Operator::tune(a, &Options::default().budget(std::time::Duration::from_millis(50)))?;
    ///
    /// let mut y = [0.0; 2];
    /// a.apply(Op::Plain, 1.0, &[1.0, 10.0], 0.0, &mut y)?;
    /// assert_eq!(y, [20.0, 4.0]);
    /// # Ok::<(), spmv_tune::Error>(())
    /// ```
    pub fn tune(a: Arrays<T>, options: &Options) -> Result<Self, Error> {
        Self::make(a, options, PlanSource::Search, true)
    }

    /// Like [`tune`](Self::tune), with no search and no timing. Unless the options hold a plan, it takes the
    /// [cache](Options::use_cache)'s winner, or else a [predicted](Plan::is_predicted) graph.
    pub fn quick(a: Arrays<T>, options: &Options) -> Result<Self, Error> {
        Self::make(a, options, PlanSource::Guess, true)
    }

    /// `source` is for a direction that has no plan in the options. Updates come `in_order` of the arrays, or else
    /// wait for `set_pattern`.
    fn make(a: Arrays<T>, options: &Options, source: PlanSource, in_order: bool) -> Result<Self, Error> {
        let (mut options, stopwatch) = (options.clone(), Stopwatch::start());
        options.demands.vectors = options.vectors.or(options.plan.as_ref().map(Plan::vectors)).unwrap_or_default();
        let count = options.demands.vectors.count();
        if !(1..=MOST_TUNED_VECTORS).contains(&count) {
            return Err(Error::Input(format!(
                "an operator is tuned for 1 to {MOST_TUNED_VECTORS} vectors, not {count}"
            )));
        }
        if let Some(plan) = &options.plan {
            options.demands.stored = options.demands.stored.or(plan.0.stored);
        }
        // A plan for any values allows updates, so a direction that has no plan must take them too.
        if why_fixed(&options).is_none() {
            options.demands.values = Values::Random;
        }
        if let (DeviceChoice::Auto, Some(gpu)) = (options.planner.device, a.gpu()?) {
            options.planner.device = DeviceChoice::Cuda(gpu);
        }
        a.wait()?;
        let threads = options.planner.threads;
        let make = |pool: &ThreadPool| {
            stopwatch.lap("threads");
            options.planner.threads = Some(pool.current_num_threads());
            let (mut matrix, order) = pool.install(|| a.canonical(&stopwatch))?;
            stopwatch.lap("check");
            let machine = pool.install(|| Machine::open(options.planner.device)).map_err(Error::device)?;
            stopwatch.lap("device");
            let mut this = Self {
                directions: Vec::new(),
                routes: Default::default(),
                why_fixed: why_fixed(&options),
                value_order: None,
                notes: Vec::from_iter(machine.note().map(String::from)),
                nnz: matrix.nnz(),
                matrix: None,
                phases: Vec::new(),
                machine,
                options: options.clone(),
            };
            if this.why_fixed.is_none() && in_order {
                let compiler = options.planner.compiler(&this.machine);
                let machine = &this.machine;
                this.value_order = Some(pool.install(|| ValueOrder::new(order, machine, &compiler))?);
            }
            let plain = options.plan.as_ref().map_or(source, PlanSource::Given);
            this.add(Op::Plain, &matrix, plain, pool, &stopwatch)?;
            if options.adjoint {
                let adjoint = options.adjoint_plan.as_ref().map_or(source, PlanSource::Given);
                this.add(Op::Adjoint, &matrix, adjoint, pool, &stopwatch)?;
            }
            if options.keep_matrix || this.why_fixed.is_none() {
                pool.install(|| matrix.round_to(options.demands.stored)).map_err(Error::overflow)?;
                this.matrix = Some(matrix);
            }
            // No search follows, and the callback may hold what the caller wants freed.
            this.options.progress = None;
            Ok(this)
        };
        let this = with_pool(threads, make).map_err(Error::threads)??;
        stopwatch.lap("threads");
        Ok(Self { phases: stopwatch.phases(), ..this })
    }

    /// Makes the transpose or the adjoint ready, as [`quick`](Self::quick) would, unless it is so already. The operator
    /// must have [kept its matrix](Options::keep_matrix).
    ///
    /// An update that was captured in a CUDA graph before this call does not reach the new direction.
    pub fn prepare(&mut self, op: Op) -> Result<(), Error> {
        if self.is_prepared(op) {
            return Ok(());
        }
        let matrix = self.current_matrix()?;
        let threads = self.options.planner.threads;
        with_pool(threads, |pool| self.add(op.canonical::<T>(), &matrix, PlanSource::Guess, pool, &Stopwatch::start()))
            .map_err(Error::threads)?
    }

    /// The matrix with its current values, sorted, without duplicates and [rounded](Options::stored). The operator must have
    /// [kept it](Options::keep_matrix).
    pub fn to_csr(&self) -> Result<CsMatI<T, u32, usize>, Error> {
        Ok(self.current_matrix()?.csr().to_owned())
    }

    fn current_matrix(&self) -> Result<Matrix<T>, Error> {
        let Some(matrix) = &self.matrix else {
            return Err(Error::Unsupported("the operator has not kept its matrix. See `Options::keep_matrix`".into()));
        };
        // An update may have come from a CUDA graph, so only the executable knows the values.
        match &self.value_order {
            Some(order) => order.read_back(&self.directions[0], matrix),
            None => Ok(matrix.clone()),
        }
    }

    /// Makes `op` ready: with a direction of its own, or with A's if the two matrices are equal.
    fn add(
        &mut self,
        op: Op,
        matrix: &Matrix<T>,
        source: PlanSource,
        pool: &ThreadPool,
        stopwatch: &Stopwatch,
    ) -> Result<(), Error> {
        let symmetry = if op.conjugates::<T>() { Symmetry::Hermitian } else { Symmetry::Symmetric };
        if op != Op::Plain && self.may_share(source) && pool.install(|| matrix.has_symmetry(symmetry)) {
            let plan = Plan(crate::plan::Plan { transpose: true, ..self.directions[0].plan.0.clone() });
            self.routes[op as usize] = Some(Route { direction: 0, plan });
            return Ok(());
        }
        let (machine, options) = (&self.machine, &self.options);
        let updates = self.value_order.as_ref().map(|order| Updates { indices: order.indices() });
        let mut maker = Maker { matrix, machine, options, pool, updates, stopwatch, notes: &mut self.notes };
        let mut direction = maker.make(op, source)?;
        // Freeing the placement counts as part of it.
        stopwatch.lap("place");
        self.connect(&mut direction, matrix, pool)?;
        stopwatch.lap("origins");
        self.routes[op as usize] = Some(Route { direction: self.directions.len(), plan: direction.plan.clone() });
        self.directions.push(direction);
        Ok(())
    }

    /// New values need not keep a symmetry, and a given plan is followed.
    fn may_share(&self, source: PlanSource) -> bool {
        let has_other_graph = matches!(source, PlanSource::Given(plan) if plan.0.graph != self.directions[0].graph);
        self.why_fixed.is_some() && !has_other_graph
    }

    /// Lets a new direction take updates, and gives it the matrix's values if it lacks them.
    fn connect(&self, direction: &mut Direction<T>, matrix: &Matrix<T>, pool: &ThreadPool) -> Result<(), Error> {
        if direction.has_origins || self.value_order.is_none() && !direction.holds_random_values {
            return Ok(());
        }
        let indices = self.value_order.as_ref().and_then(ValueOrder::indices);
        let compiler = self.options.planner.compiler(&self.machine);
        pool.install(|| direction.take_updates(matrix, indices, &compiler))
    }
}

/// Why an operator with these options will take no new values, unless it will.
fn why_fixed(options: &Options) -> Option<&'static str> {
    let asked = options.demands.values == Values::Random;
    let of = |plan: &Option<Plan>| match plan {
        Some(plan) => PlanOrGraph::Plan(plan.0.clone()).fixes_values(asked),
        None => (!asked).then_some("it was tuned for the matrix's own values"),
    };
    of(&options.plan).or(of(&options.adjoint_plan).filter(|_| options.adjoint))
}
