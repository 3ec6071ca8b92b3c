//! Seeded random graphs over the whole grammar, with parameters small enough to cut small matrices.

use rand::prelude::*;

use super::check;
use super::nodes::*;
use crate::codec::columns::ColCodec;
use crate::codec::values::ValCodec;

impl Graph {
    /// A valid graph. The same seed gives the same graph.
    pub fn random(seed: u64) -> Self {
        let mut dice = Dice(StdRng::seed_from_u64(seed));
        let graph = Self { dense: None, part: dice.part(2), schedule: dice.schedule() };
        let dense = dice.maybe(0.22, |dice| dice.pick(&[2, 2, 3, 3, 4, 5, 8]));
        let schedule = Schedule { panels: dice.panels(graph.rows_have_own_lanes()), ..graph.schedule };
        Self { dense: dense.filter(|_| !graph.has_mirror()), schedule, ..graph }
    }

    /// The same, of the graphs whose lanes are spread over vectors.
    pub fn random_spread(seed: u64) -> Self {
        let is_spread = |graph: &Self| graph.schedule.panels.spread.is_some_and(|spread| spread > 1);
        (seed << 32..).map(Self::random).find(is_spread).expect("some graphs are")
    }

    /// A random graph without what a precompiled kernel does not have.
    pub fn random_precompiled(seed: u64) -> Self {
        let stripped = |seed| {
            let mut graph = Self::random(seed);
            strip_part(&mut graph.part);
            let (Schedule { keep, join, .. }, own) = (Schedule::default(), graph.schedule);
            let kind = ScheduleKind::Fused { grid: None, turns: own.kind.turns() };
            let panels = Panels { transposed: false, ..own.panels };
            Self { schedule: Schedule { kind, keep, join, panels, precompiled: true, ..own }, ..graph }
        };
        (seed << 32..).map(stripped).find(|graph| graph.check().is_ok()).expect("some graphs are valid")
    }
}

fn strip_part(part: &mut Part) {
    match &mut part.then {
        PartStep::RowDiv(_, branches) | PartStep::ColDiv(_, branches) => {
            branches.0.iter_mut().for_each(|(_, branch)| strip_part(branch));
        }
        PartStep::Compress(compressed) => {
            (compressed.pad, compressed.block) = (None, None);
            strip_body(&mut compressed.body);
        }
    }
}

fn strip_body(body: &mut Body) {
    match &mut body.then {
        BodyStep::RowDiv(_, branches) => branches.0.iter_mut().for_each(|(_, branch)| strip_body(branch)),
        BodyStep::Leaf(Leaf { thread, storage, .. }) => {
            thread.take_if(|node| *node != Thread::Row);
            storage.cols.retain(|codec| codec.is_precompiled());
            storage.vals = None;
        }
    }
}

struct Dice(StdRng);

impl Dice {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.0.random_range(0..choices.len())]
    }

    fn maybe<T>(&mut self, chance: f64, make: impl FnOnce(&mut Self) -> T) -> Option<T> {
        self.0.random_bool(chance).then(|| make(self))
    }

    fn size(&mut self) -> u32 {
        self.pick(&[1, 2, 3, 4, 7, 16, 32, 33, 50, 64, 100, 300])
    }

    fn sort(&mut self) -> Option<Sort> {
        self.maybe(0.35, |dice| Sort { step: dice.pick(&[1, 1, 2, 5]), window: dice.maybe(0.5, Self::size) })
    }

    fn branches<T>(&mut self, classes: usize, mut make: impl FnMut(&mut Self) -> T) -> Branches<T> {
        let chance = 1.5 / (classes as f64).max(2.0);
        let branch = |key| self.maybe(if key == 0 { 1.0 } else { chance }, |dice| (key, make(dice)));
        Branches((0..classes as u32).filter_map(branch).collect())
    }

    fn classes(&mut self) -> (Classes, usize) {
        let lowest = self.pick(&[1, 2, 3, 5, 8]);
        let classes = Classes { lowest, highest: lowest + self.pick(&[0, 3, 12, 40]), rate: self.pick(&[2, 3, 4]) };
        (classes, classes.least_lengths().len())
    }

    fn part(&mut self, depth: u32) -> Part {
        let then = match self.0.random_range(0..5) {
            0 if depth > 0 => {
                let (classes, count) = self.classes();
                PartStep::RowDiv(classes, self.branches(count, |dice| dice.part(depth - 1)))
            }
            1 if depth > 0 => {
                let (size, stripes) = (self.size(), self.pick(&[1, 2, 3]));
                let hot = Stripes::Hot { columns: size, stripes };
                let (stripes, kinds) = self.pick(&[
                    (Stripes::Width(size), 1),
                    (Stripes::Entries(4 * size), 1),
                    (Stripes::Count(size), 1),
                    (hot, 2),
                ]);
                PartStep::ColDiv(stripes, self.branches(kinds, |dice| dice.part(depth - 1)))
            }
            _ => {
                let pad = self.maybe(0.15, |dice| Pad { multiple: dice.size(), length: dice.pick(&[1, 2, 5]) });
                let block = self.maybe(0.55, Self::block);
                PartStep::Compress(Compressed { pad, block, body: self.body(block, 2) })
            }
        };
        Part { cluster: self.0.random_bool(0.15), sort: self.sort(), then }
    }

    fn block(&mut self) -> Block {
        let size = self.size();
        let cut = self.pick(&[BlockCut::Rows(size), BlockCut::Nnz(4 * size), BlockCut::Cols(size)]);
        let (rows, flag) = (self.size(), self.0.random());
        let stage_x = self.maybe(0.4, Self::size);
        let mirror = stage_x.and(self.maybe(0.4, |_| Scatter::Mirror { rows, hermitian: flag }));
        let col_order = self.maybe(0.25, |_| Scatter::ColOrder { rows, deterministic: flag });
        Block { cut, stage_x, scatter: mirror.or(col_order) }
    }

    fn body(&mut self, block: Option<Block>, depth: u32) -> Body {
        let then = if depth > 0 && self.0.random_bool(0.2) {
            let (classes, count) = self.classes();
            BodyStep::RowDiv(classes, self.branches(count, |dice| dice.body(block, depth - 1)))
        } else {
            BodyStep::Leaf(self.leaf(block))
        };
        Body { sort: self.sort(), then }
    }

    /// Draws the lanes until they are valid, then adds those of some codecs that they allow.
    fn leaf(&mut self, block: Option<Block>) -> Leaf {
        let mut leaf = loop {
            let leaf =
                Leaf { warp: self.maybe(0.65, Self::warp), thread: self.maybe(0.5, Self::thread), ..Leaf::default() };
            if check::leaf(&leaf, block).is_ok() {
                break leaf;
            }
        };
        let mut codecs = ColCodec::each_at_random(&mut self.0);
        codecs.shuffle(&mut self.0);
        for codec in codecs {
            leaf.storage.cols.push(codec);
            // A codec that only some leaves allow is tried more often in those.
            let chance = if codec.check(None).is_ok() { 0.25 } else { 0.5 };
            if !self.0.random_bool(chance) || check::leaf(&leaf, block).is_err() {
                leaf.storage.cols.pop();
            }
        }
        let codecs = ValCodec::each_at_random(&mut self.0);
        leaf.storage.vals = self.maybe(0.4, |dice| dice.pick(&codecs));
        leaf.storage.even_steps = self.0.random_bool(0.15);
        leaf
    }

    fn warp(&mut self) -> Warp {
        let (size, rows) = (self.size(), self.pick(&[1, 2, 4, 8, 16, 32, 32]));
        self.pick(&[Warp::Rows(rows), Warp::Rows(rows), Warp::Rows(size), Warp::Cols(size)])
    }

    fn thread(&mut self) -> Thread {
        let entries = self.pick(&[1, 2, 3, 4, 9, 40]);
        let nnz = Thread::Nnz { entries, strided: self.0.random(), whole: self.0.random() };
        self.pick(&[Thread::Row, Thread::Cols(entries), nnz, nnz])
    }

    fn schedule(&mut self) -> Schedule {
        let grid = self.pick(&[1, 2, 3, 7]);
        let queue = ScheduleKind::Queue { grid, staggered: self.0.random() };
        let turns = self.maybe(0.5, |dice| dice.pick(&[2, 3, 7]));
        let fused = |grid| ScheduleKind::Fused { grid, turns };
        let load = self.pick(&[Load::Cached, Load::Stream]);
        Schedule {
            kind: self.pick(&[ScheduleKind::Streams, fused(None), fused(Some(grid)), queue]),
            block: self.pick(&[32, 64, 64, 96, 128, 256]),
            unroll: self.pick(&[1, 2, 3, 4, 8]),
            phased: self.pick(&[false, true]),
            resident: self.maybe(0.2, |dice| dice.pick(&[1, 2, 4])),
            load,
            keep: self.maybe(0.5, |dice| dice.pick(&[1, 30, 100])).filter(|_| load == Load::Stream),
            store: self.pick(&[Load::Cached, Load::Stream]),
            join: self.pick(&[Join::Slots, Join::Atomics, Join::Launch]),
            tiles: self.pick(&[TileSequence::Cut, TileSequence::Row, TileSequence::Morton]),
            ..Schedule::default()
        }
    }

    fn panels(&mut self, may_spread: bool) -> Panels {
        Panels {
            spread: self.maybe(0.6, |dice| if may_spread { dice.pick(&[1, 2, 4, 8, 16, 32]) } else { 1 }),
            width: self.maybe(0.5, |dice| dice.pick(&[1, 2, 3, 4, 8])),
            passes: self.0.random(),
            transposed: self.0.random(),
        }
    }
}
