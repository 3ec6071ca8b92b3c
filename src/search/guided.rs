//! The search under a budget: a first guess for every shape, then always the move that looks best.

use std::collections::VecDeque;
use std::time::Duration;

use itertools::Itertools;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::climber::{Climber, Move, NOISE, State, States};
use super::space::Point;
use super::{Answer, Attempt, Evaluator, Recipe, Space};
use crate::graph::Graph;

/// A move is tried if it could win by luck of this many standard deviations, at a budget of up to `BASE_BUDGET`.
const REACH: f64 = 3.0;
const BASE_BUDGET: Duration = Duration::from_secs(10);
/// The search ends when so many new results in a row have not beaten the leader by more than noise.
const PATIENCE: f64 = 60.0;
/// The seed orders moves whose estimates are closer than this.
const TIE: f64 = 0.002;

pub struct Guided<'a> {
    space: &'a Space,
    states: States,
    climbers: Vec<Climber>,
    /// A graph from outside the space, which is tried first and not refined.
    predicted: Option<Graph>,
    guesses: VecDeque<(Point, usize)>,
    /// The graphs of all guesses. No move starts until each has a time: the shape that is quickest to compile is
    /// seldom the fastest, and its moves would take the cores from the others.
    guessed: Vec<usize>,
    /// The moves that could win, the most promising first. Worked out anew after each result.
    moves: Option<Vec<Move>>,
    /// How much further than at `BASE_BUDGET` the search goes.
    stretch: f64,
    rng: Xoshiro256PlusPlus,
}

impl<'a> Guided<'a> {
    /// `hints` won elsewhere, and are tried first. A longer budget looks further behind the leader.
    pub fn new(space: &'a Space, hints: &[Recipe], budget: Duration, seed: u64) -> Self {
        let mut states = States::new();
        let mut climbers = (0..space.shapes()).map(|_| Climber::default()).collect_vec();
        let hints = hints.iter().filter_map(|recipe| space.follow(recipe));
        let guesses = hints.chain((0..space.shapes()).filter_map(|shape| space.first_guess(shape)));
        let guesses = guesses.map(|guess| (guess.point.clone(), climbers[guess.point.shape].meet(guess, &mut states)));
        let guesses: VecDeque<_> = guesses.unique_by(|&(_, graph)| graph).collect();
        let guessed = guesses.iter().map(|&(_, graph)| graph).collect();
        let stretch = budget.div_duration_f64(BASE_BUDGET).max(1.0);
        Self {
            space,
            states,
            climbers,
            predicted: None,
            guesses,
            guessed,
            moves: None,
            stretch,
            rng: Xoshiro256PlusPlus::seed_from_u64(seed),
        }
    }

    pub fn with_prediction(self, predicted: Option<Graph>) -> Self {
        Self { predicted, ..self }
    }

    /// Searches until nothing that is left is likely to win (true), or the evaluator's time is up (false).
    pub fn run<E: Evaluator>(mut self, evaluator: &mut E) -> Result<bool, E::Error> {
        let (mut record_us, mut since_record) = (f64::INFINITY, 0.0);
        loop {
            let is_patient = since_record < PATIENCE * self.stretch || !self.guesses.is_empty();
            while is_patient
                && evaluator.has_room()
                && let Some(attempts) = self.next_attempts()
            {
                evaluator.start(attempts);
            }
            let waiting = self.states.values().contains(&State::Started);
            if !waiting && (!is_patient || self.guesses.is_empty() && self.moves().is_empty()) {
                return Ok(true);
            }
            let Some(Answer { graph, time_us, is_new }) = evaluator.finish()? else { return Ok(false) };
            // A graph from outside the space cannot be refined, so it must not make every shape look hopeless.
            let Some(state) = self.states.get_mut(&graph) else { continue };
            (*state, self.moves) = (State::Timed(time_us), None);
            since_record += f64::from(is_new);
            if time_us * NOISE.exp() < record_us {
                (record_us, since_record) = (time_us, 0.0);
            }
        }
    }

    /// The next guess; or the best move, with every other that can use its layout.
    fn next_attempts(&mut self) -> Option<Vec<Attempt>> {
        if let Some(graph) = self.predicted.take().filter(|graph| !self.states.contains_key(graph)) {
            return Some(vec![Attempt { graph, recipe: None }]);
        }
        if let Some((point, graph)) = self.guesses.pop_front() {
            return Some(vec![self.start(&point, graph)]);
        }
        if self.guessed.iter().any(|&graph| self.states[graph] == State::Started) {
            return None;
        }
        let moves = std::mem::take(self.moves());
        let layout = |next: &Move| self.states.get_index(next.graph).map(|(graph, _)| graph.layout_key());
        let shared = layout(moves.first()?);
        let (attempts, rest): (Vec<_>, _) = moves.into_iter().partition(|next| layout(next) == shared);
        self.moves = Some(rest);
        Some(attempts.iter().map(|next| self.start(&next.point, next.graph)).collect())
    }

    fn start(&mut self, point: &Point, graph: usize) -> Attempt {
        let (graph, state) = self.states.get_index_mut(graph).expect("every move's graph has a state");
        *state = State::Started;
        Attempt { graph: graph.clone(), recipe: Some(self.space.recipe(point)) }
    }

    fn moves(&mut self) -> &mut Vec<Move> {
        self.moves.get_or_insert_with(|| {
            let best_us = self.states.values().fold(f64::INFINITY, |best_us, state| match state {
                State::Timed(time_us) => time_us.min(best_us),
                State::Untried | State::Started => best_us,
            });
            let moves =
                self.climbers.iter_mut().flat_map(|climber| climber.moves(self.space, &mut self.states, best_us));
            let hopeful =
                moves.filter(|next| next.estimate.loss < REACH * self.stretch.sqrt() * next.estimate.deviation);
            let ranked = hopeful
                .map(|next| (next.estimate.loss - next.estimate.deviation + TIE * self.rng.random::<f64>(), next));
            ranked.sorted_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, next)| next).unique_by(|next| next.graph).collect()
        })
    }
}
