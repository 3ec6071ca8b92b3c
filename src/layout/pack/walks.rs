//! Sorts the slices of a part into walks: those of one branch that one column codec stores in one form.

use std::collections::BTreeMap;

use itertools::Itertools;
use rayon::prelude::*;

use crate::codec::columns::{ColCodec, fill_of, offer};
use crate::codec::memory::{push, reserve, reserve_growing, reserve_items};
use crate::codec::{Accepted, Form, Grid, LANES, Refusal, SLICES_PER_CHUNK, Slice, WalkSlices, starts_of};
use crate::graph::{Scatter, Storage};
use crate::layout::place::{Part, SliceGroup};
use crate::pages;

/// A walk whose arrays are still to be written.
pub struct UnpackedWalk<'a> {
    /// The class taken at each division within the blocks.
    pub path: &'a [u32],
    pub storage: &'a Storage,
    /// With none, it has 32-bit columns.
    pub codec: Option<ColCodec>,
    pub slices: WalkSlices<'a>,
    /// For each slice.
    pub homes: Vec<Home<'a>>,
}

/// Where a slice lies in its part.
#[derive(Clone, Copy)]
pub struct Home<'a> {
    pub task: usize,
    pub group: &'a SliceGroup<'a>,
    /// The index of its first run in that group.
    pub first_run: usize,
}

pub fn walks_of<'a>(part: &'a Part<'a>) -> Result<Vec<UnpackedWalk<'a>>, Refusal> {
    let mut walks = Vec::new();
    for (path, (slices, homes)) in by_branch(part)? {
        let storage = homes[0].group.storage;
        let forms = match part.scatter() {
            Some(Scatter::ColOrder { deterministic: true, .. }) => in_one_form(slices, homes, &storage.cols)?,
            _ => by_form(slices, homes, &storage.cols)?,
        };
        for (codec, accepted, homes) in forms {
            let mut steps: Vec<_> = accepted.par_iter().with_min_len(SLICES_PER_CHUNK).map(|it| it.steps).collect();
            let longest = steps.iter().copied().max().unwrap_or(0);
            if storage.even_steps {
                steps.fill(longest);
            }
            let starts = starts_of(steps.into_iter(), "steps")?;
            let slices = WalkSlices { accepted, starts, longest, fill: fill_of(codec) };
            walks.push(UnpackedWalk { path, storage, codec, slices, homes });
        }
    }
    Ok(walks)
}

type Branch<'a> = (Vec<Slice<'a>>, Vec<Home<'a>>);

/// The slices of all tasks, by the path that they took through the part's body.
fn by_branch<'a>(part: &'a Part<'a>) -> Result<BTreeMap<&'a [u32], Branch<'a>>, Refusal> {
    let mut groups = BTreeMap::<&[u32], Vec<_>>::new();
    for (number, task) in part.tasks.iter().enumerate() {
        for group in &task.groups {
            push(groups.entry(&group.path).or_default(), (number, group))?;
        }
    }
    groups.into_iter().map(|(path, groups)| Ok((path, branch(part, &groups)?))).collect()
}

/// The slices of these groups, each of which comes with the number of its task.
fn branch<'a>(part: &'a Part<'a>, groups: &[(usize, &'a SliceGroup<'a>)]) -> Result<Branch<'a>, Refusal> {
    let firsts = starts_of(groups.iter().map(|(_, group)| group.starts.len()), "slices")?;
    let slice = |index: u32| {
        let at = firsts.partition_point(|&first| first <= index) - 1;
        let (number, group) = groups[at];
        let (task, runs) = (&part.tasks[number], group.slice((index - firsts[at]) as usize));
        let home = Home { task: number, group, first_run: runs.start };
        (Slice { entries: &task.entries, frame: &task.frame, mapping: group.mapping, runs: &group.runs[runs] }, home)
    };
    let count = firsts[groups.len()];
    let _reserved = reserve_items::<(Slice, Home)>(count as usize)?;
    let (mut slices, mut homes) = (pages::with_room(count as usize), pages::with_room(count as usize));
    (0..count).into_par_iter().with_min_len(SLICES_PER_CHUNK).map(slice).unzip_into_vecs(&mut slices, &mut homes);
    Ok((slices, homes))
}

type SameForm<'a> = (Option<ColCodec>, Vec<Accepted<'a>>, Vec<Home<'a>>);

/// Gives all slices to the first codec that takes them all in the same form, and so keeps them in their order.
fn in_one_form<'a>(
    slices: Vec<Slice<'a>>,
    homes: Vec<Home<'a>>,
    codecs: &[ColCodec],
) -> Result<Vec<SameForm<'a>>, Refusal> {
    for &codec in codecs {
        let _copies = reserve_items::<(Slice, Home)>(slices.len())?;
        let forms = by_form(slices.clone(), homes.clone(), &[codec])?;
        if let [(Some(_), ..)] = forms[..] {
            return Ok(forms);
        }
    }
    by_form(slices, homes, &[])
}

/// Offers each slice to the column codecs, and groups those that took the same form.
fn by_form<'a>(
    slices: Vec<Slice<'a>>,
    homes: Vec<Home<'a>>,
    codecs: &[ColCodec],
) -> Result<Vec<SameForm<'a>>, Refusal> {
    let count = slices.len();
    let mut scratch_bytes = 0;
    if !codecs.is_empty() {
        let longest = slices.par_iter().map(Slice::steps).max().unwrap_or(0);
        scratch_bytes = longest * Grid::BYTES_PER_STEP * count.min(rayon::current_num_threads());
    }
    let reserved = (reserve_growing::<u8>(scratch_bytes)?, reserve_items::<(Form, Option<usize>, Accepted)>(count)?);
    let notes = reserve(if codecs.is_empty() { 0 } else { count * size_of::<[u32; LANES]>() })?;
    let offer = |grid: &mut Grid, slice| {
        let (codec, accepted) = offer(slice, codecs, grid);
        ((accepted.form, codec), accepted)
    };
    let (mut keys, mut accepted) = (pages::with_room(count), pages::with_room(count));
    slices.into_par_iter().map_init(Grid::default, offer).unzip_into_vecs(&mut keys, &mut accepted);
    drop((reserved, notes));

    let codec_of = |(_, index): (Form, Option<usize>)| index.map(|index| codecs[index]);
    if let Ok(&key) = keys.iter().all_equal_value() {
        return Ok(vec![(codec_of(key), accepted, homes)]);
    }
    let _reserved = (reserve_growing::<usize>(count)?, reserve_items::<(Accepted, Home, [u32; LANES])>(count)?);
    let mut members = BTreeMap::<_, Vec<usize>>::new();
    for (index, key) in keys.into_iter().enumerate() {
        members.entry(key).or_default().push(index);
    }
    let form = |(key, indices): (_, Vec<usize>)| {
        let indices = || indices.par_iter().with_min_len(SLICES_PER_CHUNK);
        let own = pages::collect(indices().map(|&index| accepted[index].clone()));
        (codec_of(key), own, pages::collect(indices().map(|&index| homes[index])))
    };
    Ok(members.into_iter().map(form).collect())
}
