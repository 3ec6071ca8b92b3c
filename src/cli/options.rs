//! Options that several commands share.

use anyhow::{Context, Result};
use clap::builder::RangedU64ValueParser;

use super::output::note;
use crate::backend::{CacheMode, DeviceChoice, Machine};
use crate::matrix::{MOST_TUNED_VECTORS, Order, StoredType, Vectors};
use crate::plan::{Plan, Values, named_vectors};
use crate::planner::Demands;

/// `--threads`.
#[derive(Clone, Copy, Debug, clap::Args)]
pub struct Threads {
    /// Threads for reading, packing, compiling and products on the CPU [default: every core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
}

impl Threads {
    pub fn count(self) -> Option<usize> {
        self.threads.map(usize::from)
    }

    /// Sizes the thread pool. Call it once, before any parallel work.
    pub fn install(self) -> Result<()> {
        let Some(threads) = self.threads else { return Ok(()) };
        rayon::ThreadPoolBuilder::new().num_threads(threads.into()).build_global().context("cannot start the threads")
    }
}

/// `--device` and `--threads`.
#[derive(Clone, Copy, Debug, clap::Args)]
pub struct DeviceArgs {
    /// Where products run; `auto` takes the first GPU, or else the CPU
    #[arg(long, value_name = "auto|cuda|cuda:N|cpu", default_value = "auto")]
    pub device: DeviceChoice,
    #[command(flatten)]
    pub threads: Threads,
}

impl DeviceArgs {
    /// Opens the device, and says what `auto` chose. [`Threads::install`] comes first.
    pub fn open(self) -> Result<Machine> {
        let machine = Machine::open(self.device)?;
        if let Some(why) = machine.note() {
            note(format_args!("note: {why}"));
        }
        Ok(machine)
    }
}

/// `--vectors` and `--order`.
#[derive(Clone, Copy, Debug, clap::Args)]
pub struct VectorArgs {
    /// How many vectors a product takes, as the columns of X in Y = A·X [default: a plan's, or 1]
    #[arg(long, value_name = "K", value_parser = RangedU64ValueParser::<usize>::new().range(1..=MOST_TUNED_VECTORS as u64))]
    vectors: Option<usize>,
    /// How X and Y lie in memory [default: a plan's, or row]
    #[arg(long)]
    order: Option<Order>,
}

impl VectorArgs {
    /// Takes a plan's vectors, except where the command line says otherwise.
    pub fn follow(&mut self, plan: &Plan) {
        self.vectors = self.vectors.or(plan.vectors);
        self.order = self.order.or(plan.order);
    }

    pub fn vectors(self) -> Vectors {
        named_vectors(self.vectors, self.order)
    }
}

/// What a plan is for.
#[derive(Debug, clap::Args)]
pub struct ProblemArgs {
    /// Which values the plan is for [default: fixed]
    #[arg(long)]
    values: Option<Values>,
    #[command(flatten)]
    vectors: VectorArgs,
    /// What the device's caches hold when a product starts [default: hot]
    #[arg(long)]
    cache: Option<CacheMode>,
    /// Keep only graphs whose y is the same, bit for bit, on every run
    #[arg(long)]
    deterministic: bool,
}

impl ProblemArgs {
    /// Takes a plan's options, except where the command line says otherwise.
    pub fn follow(&mut self, plan: &Plan) {
        self.vectors.follow(plan);
        self.values.get_or_insert(plan.values);
        self.cache.get_or_insert(plan.cache);
        self.deterministic |= plan.deterministic;
    }

    pub fn demands(&self, stored: Option<StoredType>) -> Demands {
        Demands {
            stored,
            values: self.values.unwrap_or_default(),
            vectors: self.vectors.vectors(),
            deterministic: self.deterministic,
            cache: self.cache.unwrap_or_default(),
        }
    }
}
