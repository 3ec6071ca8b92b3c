//! Encodes how the products of a slice become sums, and where those go.

use super::cols::Coded;
use super::starts_of;
use super::streams::Streams;
use crate::graph::LANES;
use crate::layout::place::{Deal, extent};
use crate::layout::{Data, Fold, List, Outputs, Refusal, Route, Table};

/// Adds what the fold of a walk reads. `scattered` says that its block is under `col-order`.
pub fn encode(slices: &[Coded], scattered: bool, streams: &mut Streams) -> Result<Fold, Refusal> {
    if scattered {
        let sums = streams.add(LANES, |Coded { slice, .. }, _, out| {
            out.fill(u16::MAX);
            slice.pour(|_, places, route| {
                if let Route::Shared(sum) = route {
                    out[slice.slot_of(places.start)] = sum as u16;
                }
            });
        })?;
        return Ok(Fold::Scatter { sums });
    }
    let groups =
        slices.iter().map(|Coded { slice, .. }| slice.runs.iter().map(|run| run.row).zip(slice.routes.iter().copied()));
    let outputs = outputs(groups, streams.data)?;
    Ok(match slices[0].slice.deal {
        Deal::Lanes(lanes) => Fold::Lanes { lanes, outputs },
        Deal::Poured { steps, align, strided } => {
            let runs = slices.iter().flat_map(|coded| coded.slice.runs);
            let longest = runs.map(|run| extent(run, align)).max().unwrap_or(1);
            let reach = LANES.min(if strided { longest } else { longest.div_ceil(steps) } as usize);
            let ends = streams.add(1, |Coded { slice, .. }, _, out: &mut [u32]| {
                slice.pour(|_, places, _| {
                    let slot = slice.slot_of(places.end - 1);
                    out[slot / LANES] |= 1 << (slot % LANES);
                });
            })?;
            Fold::Scan { strided, reach, ends, outputs }
        }
    })
}

/// Stores groups of rows with their routes.
pub fn outputs<G>(groups: impl Iterator<Item = G> + Clone, data: &mut Data) -> Result<Outputs, Refusal>
where
    G: ExactSizeIterator<Item = (u32, Route)>,
{
    let starts = starts_of(groups.clone().map(|group| group.len()), "pieces of rows")?;
    let count = starts[starts.len() - 1] as usize;
    let (mut rows, mut routes, mut kinds) = (Vec::with_capacity(count), Vec::with_capacity(count), 0);
    groups.flatten().for_each(|(row, route)| {
        rows.push(row);
        routes.push(route.encode());
        kinds |= 1 << route.kind();
    });
    let (rows, routes) = (List::fit(&starts, &rows, data), List::fit(&starts, &routes, data));
    Ok(Outputs { starts: Table::fit(&starts, data), rows, routes, kinds })
}
