//! What a graph does, in one plain sentence.

use itertools::Itertools;

use super::nodes::*;

impl Graph {
    /// One sentence for a reader who has not learnt the nodes.
    pub fn describe(&self) -> String {
        let mut clauses = Vec::from_iter(self.dense.map(|side| format!("groups entries into {side}×{side} cells")));
        part(&self.part, &mut clauses);
        let leaves = self.leaves();
        clauses.extend(lanes(&leaves));
        clauses.extend(leaves.iter().filter_map(|&(block, leaf)| sharing(block, leaf)).map(String::from));
        let stored = leaves.iter().flat_map(|(_, leaf)| stored(&leaf.storage)).unique().collect_vec();
        match stored.split_last() {
            None => {}
            Some((only, [])) => clauses.push(format!("stores {only}")),
            Some((last, others)) => clauses.push(format!("stores {} and {last}", others.join(", "))),
        }
        let runs = match self.schedule.kind {
            ScheduleKind::Streams => "as concurrent kernels",
            ScheduleKind::Fused { .. } => "as one kernel",
            ScheduleKind::Queue { .. } => "as a persistent kernel that drains queues",
        };
        format!("It {}, and runs {runs}.", clauses.iter().unique().join(", "))
    }

    /// The same of only the branches that a matrix's rows take. A path is the class or kind at each division.
    pub fn describe_along(&self, paths: &[Vec<u32>]) -> String {
        let mut taken = self.clone();
        if !paths.is_empty() {
            keep_in_part(&mut taken.part, paths.iter().map(Vec::as_slice).collect());
        }
        taken.describe()
    }
}

fn keep_in_part(part: &mut Part, paths: Vec<&[u32]>) {
    match &mut part.then {
        PartStep::RowDiv(_, branches) | PartStep::ColDiv(_, branches) => keep_taken(branches, paths, keep_in_part),
        PartStep::Compress(compressed) => keep_in_body(&mut compressed.body, paths),
    }
}

fn keep_in_body(body: &mut Body, paths: Vec<&[u32]>) {
    if let BodyStep::RowDiv(_, branches) = &mut body.then {
        keep_taken(branches, paths, keep_in_body);
    }
}

fn keep_taken<T>(branches: &mut Branches<T>, mut paths: Vec<&[u32]>, keep_within: fn(&mut T, Vec<&[u32]>)) {
    let mut kept = Vec::new();
    // From the last branch, each takes the remaining classes from its key up.
    while let Some((key, mut branch)) = branches.0.pop() {
        let own = paths
            .extract_if(.., |path| path.first().is_some_and(|&class| class >= key))
            .map(|path| &path[1..])
            .collect_vec();
        if !own.is_empty() {
            keep_within(&mut branch, own);
            kept.insert(0, (key, branch));
        }
    }
    branches.0 = kept;
}

const SORTS: &str = "sorts rows by length";

fn part(this: &Part, clauses: &mut Vec<String>) {
    if this.cluster {
        clauses.push("puts rows that share columns together".into());
    }
    if this.sort.is_some() {
        clauses.push(SORTS.into());
    }
    let branches = match &this.then {
        PartStep::RowDiv(_, branches) => branches,
        PartStep::ColDiv(stripes, branches) => {
            let hot = matches!(stripes, Stripes::Hot { .. });
            clauses.push(if hot { "sets the most used columns apart" } else { "cuts the columns into stripes" }.into());
            branches
        }
        PartStep::Compress(Compressed { block, body, .. }) => {
            if block.is_some_and(|block| block.stage_x.is_some()) {
                clauses.push("stages x in shared memory".into());
            }
            match block.and_then(|block| block.scatter) {
                Some(Scatter::ColOrder { .. }) => clauses.push("reads entries by column".into()),
                Some(Scatter::Mirror { .. }) => clauses.push("keeps one entry of each symmetric pair".into()),
                None => {}
            }
            if body.sort.is_some() {
                clauses.push(SORTS.into());
            }
            return;
        }
    };
    for branch in branches.iter() {
        part(branch, clauses);
    }
}

/// The branches that give each row a fixed number of lanes.
fn lanes(leaves: &[(Option<Block>, &Leaf)]) -> Option<String> {
    let whole_rows = leaves.iter().filter(|&&(block, leaf)| sharing(block, leaf).is_none());
    let lanes = whole_rows.filter_map(|&(block, leaf)| leaf.lanes_per_row(block));
    Some(match lanes.minmax().into_option()? {
        (1, 1) => "gives a row one lane".into(),
        (least, most) if least == most => format!("gives a row {most} lanes"),
        (least, most) => format!("gives a row {least} to {most} lanes by its length"),
    })
}

/// How any other branch shares out its entries.
fn sharing(block: Option<Block>, leaf: &Leaf) -> Option<&'static str> {
    match (block.map(|block| block.cut), leaf.warp, leaf.thread) {
        (Some(BlockCut::Cols(_)), ..) => Some("cuts long rows across blocks"),
        (_, _, Some(Thread::Nnz { .. })) => Some("deals entries evenly to lanes across rows"),
        (_, Some(Warp::Cols(_)), _) => Some("cuts long rows across warps"),
        (_, _, Some(Thread::Cols(_))) => Some("cuts rows into equal pieces for lanes"),
        _ => None,
    }
}

fn stored(storage: &Storage) -> impl Iterator<Item = &'static str> {
    let cols = storage.cols.iter().map(|codec| codec.stores());
    cols.chain(storage.vals.map(|codec| codec.stores()))
}
