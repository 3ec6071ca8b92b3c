//! Writes the arrays that hold something for every step of a walk, all in one parallel pass over its slices.

use bytemuck::Pod;
use rayon::prelude::*;

use super::data::{Array, Data, Uints};
use super::memory::{Reservation, reserve_growing, reserve_items};
use super::refusal::Refusal;
use super::slice::{Accepted, Grid, SLICES_PER_CHUNK, Slice};
use super::table::Table;

/// Below this many steps, handing half of the work to another thread costs more than it saves.
const STEPS_PER_CHUNK: u32 = 256;

/// The slices that make one walk. There is at least one, and all have the same form.
pub struct WalkSlices<'a> {
    pub accepted: Vec<Accepted<'a>>,
    /// The first step of each slice, and the end of the last.
    pub starts: Vec<u32>,
    /// The most steps of any slice.
    pub longest: usize,
    /// Puts a slice's entries where its column codec wants them.
    pub fill: fn(&Slice, &mut Grid),
}

/// Writes one slice's part of an array.
struct Encoder<'a> {
    bytes_per_step: usize,
    #[expect(clippy::type_complexity, reason = "it is spelt out only here")]
    encode: Box<dyn Fn(&Accepted, &Grid, &mut [u8]) + Sync + 'a>,
}

impl<'a> Encoder<'a> {
    fn new<T: Pod>(per_step: usize, encode: impl Fn(&Accepted, &Grid, &mut [T]) + Sync + 'a) -> Self {
        Self {
            bytes_per_step: per_step * size_of::<T>(),
            encode: Box::new(move |slice, grid, out| encode(slice, grid, bytemuck::cast_slice_mut(out))),
        }
    }
}

impl WalkSlices<'_> {
    pub fn steps(&self) -> usize {
        self.starts[self.accepted.len()] as usize
    }

    /// The bytes of a code.
    pub fn width(&self) -> usize {
        self.accepted[0].form.width.into()
    }

    /// Reserves the memory of the grids, one for each thread that can work on these slices.
    fn reserve_grids(&self) -> Result<Reservation, Refusal> {
        let steps = self.steps().min(self.longest * rayon::current_num_threads());
        reserve_growing::<[u8; Grid::BYTES_PER_STEP]>(steps)
    }

    /// Shows each slice to a codec that cannot size its arrays before it has seen them all.
    /// The results may hold `bytes_per_step` on the heap.
    pub fn map_grids<R: Send>(
        &self,
        bytes_per_step: usize,
        look: impl Fn(&Accepted, &Grid) -> R + Sync,
    ) -> Result<Vec<R>, Refusal> {
        let _grids = self.reserve_grids()?;
        let _results = reserve_items::<u8>(self.accepted.len() * size_of::<R>() + self.steps() * bytes_per_step)?;
        let look = |grid: &mut Grid, (accepted, ends): (&Accepted, &[u32])| {
            grid.clear((ends[1] - ends[0]) as usize);
            (self.fill)(&accepted.slice, grid);
            look(accepted, grid)
        };
        Ok(self.accepted.par_iter().zip(self.starts.par_windows(2)).map_init(Grid::default, look).collect())
    }

    /// Like [`Writer::add`], for an array outside the layout.
    pub fn write_to<T: Pod>(
        &self,
        out: &mut [T],
        per_step: usize,
        encode: impl Fn(&Accepted, &Grid, &mut [T]) + Sync,
    ) -> Result<(), Refusal> {
        let _grids = self.reserve_grids()?;
        let encoders = [Encoder::new(per_step, encode)];
        self.write(0, self.accepted.len(), &encoders, vec![bytemuck::cast_slice_mut(out)]);
        Ok(())
    }

    /// Encodes the slices `first..end`. `outs` has their part of each encoder's array.
    fn write(&self, first: usize, end: usize, encoders: &[Encoder], mut outs: Vec<&mut [u8]>) {
        let starts = &self.starts;
        if end - first > 1 && starts[end] - starts[first] > STEPS_PER_CHUNK {
            let middle = first.midpoint(end);
            let steps = (starts[middle] - starts[first]) as usize;
            let front = encoders.iter().zip(&mut outs).map(|(encoder, out)| take(out, encoder, steps)).collect();
            rayon::join(|| self.write(first, middle, encoders, front), || self.write(middle, end, encoders, outs));
            return;
        }
        let mut grid = Grid::default();
        for index in first..end {
            let (accepted, steps) = (&self.accepted[index], (starts[index + 1] - starts[index]) as usize);
            if steps == 0 {
                continue;
            }
            grid.clear(steps);
            (self.fill)(&accepted.slice, &mut grid);
            for (encoder, out) in encoders.iter().zip(&mut outs) {
                (encoder.encode)(accepted, &grid, take(out, encoder, steps));
            }
        }
    }
}

/// Splits off the bytes of the next `steps` steps.
fn take<'a>(out: &mut &'a mut [u8], encoder: &Encoder, steps: usize) -> &'a mut [u8] {
    out.split_off_mut(..steps * encoder.bytes_per_step).expect("the array is sized for all steps")
}

/// Collects the arrays of one walk. Any array that has no fixed size a step goes straight into `data`.
pub struct Writer<'a> {
    pub data: &'a mut Data,
    pub slices: &'a WalkSlices<'a>,
    arrays: Vec<Array>,
    encoders: Vec<Encoder<'a>>,
}

/// An encoder of unsigned integers that does not care how wide they are stored.
pub trait UintEncoder: Sync {
    /// Calls `put` with the index and the value of each of a slice's items that is not 0.
    fn write(&self, slice: &Accepted, grid: &Grid, put: impl FnMut(usize, u64));
}

impl<'a> Writer<'a> {
    pub fn new(data: &'a mut Data, slices: &'a WalkSlices<'a>) -> Self {
        Self { data, slices, arrays: Vec::new(), encoders: Vec::new() }
    }

    /// Adds an array of `per_step` items a step. `encode` gets each slice's items, zeroed, in [`Self::finish`].
    pub fn add<T: Pod>(
        &mut self,
        per_step: usize,
        encode: impl Fn(&Accepted, &Grid, &mut [T]) + Sync + 'a,
    ) -> Result<Array, Refusal> {
        let encoder = Encoder::new(per_step, encode);
        let array = self.data.declare(self.slices.steps() * encoder.bytes_per_step)?;
        self.arrays.push(array);
        self.encoders.push(encoder);
        Ok(array)
    }

    /// Like [`Self::add`], for unsigned integers of `width` bytes.
    pub fn add_uints(
        &mut self,
        width: usize,
        per_step: usize,
        encoder: impl UintEncoder + 'a,
    ) -> Result<Uints, Refusal> {
        let array = match width {
            1 => self.add(per_step, move |at, grid, out| encoder.write(at, grid, |i, value| out[i] = value as u8)),
            2 => self.add(per_step, move |at, grid, out| encoder.write(at, grid, |i, value| out[i] = value as u16)),
            4 => self.add(per_step, move |at, grid, out| encoder.write(at, grid, |i, value| out[i] = value as u32)),
            _ => self.add(per_step, move |at, grid, out| encoder.write(at, grid, |i, value| out[i] = value)),
        }?;
        Ok(Uints { width, array })
    }

    /// Adds a table with a number for each slice, given by its index.
    pub fn add_table(&mut self, number: impl Fn(usize) -> u32 + Send + Sync) -> Result<Table, Refusal> {
        let count = self.slices.accepted.len();
        let _reserved = reserve_items::<u32>(count)?;
        let numbers: Vec<u32> = (0..count).into_par_iter().with_min_len(SLICES_PER_CHUNK).map(number).collect();
        Table::fit(&numbers, self.data)
    }

    pub fn finish(self) -> Result<(), Refusal> {
        let _grids = self.slices.reserve_grids()?;
        let (outs, _reserved) = self.data.allocate(&self.arrays)?;
        self.slices.write(0, self.slices.accepted.len(), &self.encoders, outs);
        Ok(())
    }
}
