//! The fastest products so far, which stay loaded for the final measurement.

/// How far a CPU's times can be off: a busy neighbour on the same core has been seen to slow a product by half.
pub const DRIFT: f64 = 1.7;

/// Which products may yet turn out to be the fastest.
#[derive(Clone, Copy)]
pub struct Admission {
    most: usize,
    /// A brief measurement is rough: what is within this factor of the fastest stays.
    close: f64,
}

impl Admission {
    pub const STEADY: Self = Self { most: 4, close: 1.05 };
    pub const DRIFTING: Self = Self { most: 10, close: DRIFT };
    /// MKL's first time, taken just after its threads start, has been seen to be five times its later ones.
    pub const DRIFTING_BASELINES: Self = Self { most: 10, close: 8.0 };

    pub fn at_most(self, most: usize) -> Self {
        Self { most: most.clamp(1, self.most), ..self }
    }
}

pub struct Listed<I> {
    pub item: I,
    pub time_us: f64,
}

pub struct Shortlist<I> {
    /// Fastest first.
    pub entries: Vec<Listed<I>>,
    admission: Admission,
}

impl<I> Shortlist<I> {
    pub fn new(admission: Admission) -> Self {
        Self { entries: Vec::new(), admission }
    }

    /// Adds an item, and drops those that cannot be the fastest any more.
    pub fn offer(&mut self, item: I, time_us: f64) {
        let (entries, Admission { most, close }) = (&mut self.entries, self.admission);
        entries.insert(entries.partition_point(|listed| listed.time_us <= time_us), Listed { item, time_us });
        let within = entries.partition_point(|listed| listed.time_us <= close * entries[0].time_us);
        entries.truncate(within.min(most));
    }

    pub fn times_us(&self) -> impl Iterator<Item = f64> {
        self.entries.iter().map(|listed| listed.time_us)
    }
}
