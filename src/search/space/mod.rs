//! A strategy file applied to one matrix and one device: the candidates, and which are neighbours.

mod combination;

use std::fmt;
use std::sync::Arc;

use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::Variables;
use super::strategy::{
    Allowance, CompiledStrategies, FieldError, GraphShape, Jinja, MAX_STEPS, Parameter, STEPS_PER_GRAPH, Scope,
    Strategies, StrategyError,
};
use crate::graph::Graph;

/// A shape, and the index of a value for each of its parameters.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Point {
    pub shape: usize,
    pub choices: Vec<usize>,
}

/// A point and its graph.
#[derive(Clone, Debug)]
pub struct Candidate {
    pub point: Point,
    pub graph: Graph,
}

/// A point by name, which keeps its meaning on another matrix and in an edited file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Recipe {
    pub shape: String,
    /// Each parameter's value, as the strategy file spells it.
    pub parameters: IndexMap<String, String>,
}

/// As `slices; lane=8; sorted=true`.
impl fmt::Display for Recipe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.shape)?;
        self.parameters.iter().try_for_each(|(name, label)| write!(f, "; {name}={label}"))
    }
}

#[derive(Debug)]
pub struct Space {
    jinja: Arc<Jinja>,
    /// The shapes that apply, the preferred ones first.
    shapes: Vec<GraphShape>,
    variables: Scope,
    exploit_values: bool,
    errors: Vec<FieldError>,
}

/// Why an enumeration gives no graph.
#[derive(Debug, PartialEq, Eq)]
pub enum Omission {
    /// One combination makes none.
    Invalid(FieldError),
    /// Too many combinations gave no new graph. Nothing follows this, though the space may hold more graphs.
    GaveUp(FieldError),
}

impl Space {
    /// Fails if a shape of a user's file applies but gives no valid graph at or next to its first guess, or if the
    /// file would take a search too long to start on.
    pub fn new(strategies: &Strategies, variables: &Variables) -> Result<Self, StrategyError> {
        let allowance = &mut Allowance::default();
        let mut space =
            Self::apply(strategies.compile()?, variables, allowance).map_err(|error| strategies.error(error))?;
        if !strategies.is_built_in() {
            for shape in 0..space.shapes() {
                let error = space.check(shape, allowance).map_err(|error| strategies.error(error))?;
                space.errors.extend(error);
            }
        }
        Ok(space)
    }

    /// For a file that is applied to many matrices, and compiled only once.
    pub fn of_built_in(strategies: CompiledStrategies, variables: &Variables) -> Self {
        Self::apply(strategies, variables, &mut Allowance::default()).expect("a built-in strategy file is valid")
    }

    fn apply(
        strategies: CompiledStrategies,
        variables: &Variables,
        allowance: &mut Allowance,
    ) -> Result<Self, FieldError> {
        let CompiledStrategies { jinja, shapes } = strategies;
        let (exploit_values, variables) = (variables.exploit_values, variables.scope());
        let mut space = Self { jinja, shapes: Vec::new(), variables, exploit_values, errors: Vec::new() };
        space.admit(shapes, allowance)?;
        Ok(space)
    }

    fn admit(&mut self, shapes: Vec<GraphShape>, allowance: &mut Allowance) -> Result<(), FieldError> {
        let mut preferred = 0;
        for shape in shapes {
            let mut partial = self.start(0);
            self.advance(&shape.preamble, &mut partial, allowance)?;
            if self.holds(&shape.when, &partial, allowance)? == Some(false) {
                continue;
            }
            let first = self.holds(&shape.prefer, &partial, allowance)? == Some(true);
            self.shapes.insert(if first { preferred } else { self.shapes.len() }, shape);
            preferred += usize::from(first);
        }
        Ok(())
    }

    /// Tries all that lies next to a shape's first guess. Gives the first error that the shape can live with.
    fn check(&self, shape: usize, allowance: &mut Allowance) -> Result<Option<FieldError>, FieldError> {
        let (mut first_error, mut has_graph) = (None, false);
        for wishes in self.near_first_guess(shape) {
            match self.nearest(shape, &wishes, allowance) {
                Ok(candidate) => has_graph |= candidate.is_some(),
                Err(error) if allowance.is_spent() => return Err(first_error.filter(|_| !has_graph).unwrap_or(error)),
                Err(error) => first_error = first_error.or(Some(error)),
            }
        }
        if !has_graph {
            self.nearest(shape, &[], allowance)?;
        }
        Ok(first_error)
    }

    pub fn shapes(&self) -> usize {
        self.shapes.len()
    }

    /// Whether a parameter is a scale, on which values further apart in the list differ more.
    pub fn is_scale(&self, shape: usize, parameter: usize) -> bool {
        let is_number = |label: &str| label.parse::<f64>().is_ok() || label.starts_with("{{") && label.ends_with("}}");
        let choices = self.shapes[shape].parameters().nth(parameter).map(|(_, choices)| choices);
        choices.is_some_and(|choices| choices.iter().all(|choice| is_number(&choice.label)))
    }

    /// The preferred value of every parameter or, if those make no graph, a neighbour that does.
    pub fn first_guess(&self, shape: usize) -> Option<Candidate> {
        let allowance = &mut Allowance::default();
        self.near_first_guess(shape).find_map(|wishes| self.nearest(shape, &wishes, allowance).ok()?)
    }

    /// For each shape of a user's file, the first error next to its first guess: most likely a mistyped value.
    pub fn errors(&self) -> impl Iterator<Item = FieldError> {
        self.errors.iter().cloned()
    }

    /// No wish at all, and then each single value in turn.
    fn near_first_guess(&self, shape: usize) -> impl Iterator<Item = Vec<Option<usize>>> {
        let wish = |(parameter, value)| (0..=parameter).map(|other| (other == parameter).then_some(value)).collect();
        [Vec::new()].into_iter().chain(self.values(shape).map(wish))
    }

    /// Each parameter of a shape with each of its values, as indices.
    fn values(&self, shape: usize) -> impl Iterator<Item = (usize, usize)> {
        let parameters = self.shapes[shape].parameters().enumerate();
        parameters.flat_map(|(parameter, (_, choices))| (0..choices.len()).map(move |value| (parameter, value)))
    }

    /// What each change of one parameter makes of `point`, with that parameter, in the order of the values.
    /// Those that one allowance does not reach are left out.
    pub fn neighbours(&self, point: &Point) -> Vec<(usize, Candidate)> {
        let allowance = &mut Allowance::default();
        let changes = self.values(point.shape).filter(|&(parameter, value)| value != point.choices[parameter]);
        changes.filter_map(|change| Some((change.0, self.vary_within(point, &[change], allowance)?))).collect()
    }

    /// `point` with some parameters changed. Any other whose value that rules out goes back to its first guess.
    pub fn vary(&self, point: &Point, changes: &[(usize, usize)]) -> Option<Candidate> {
        self.vary_within(point, changes, &mut Allowance::default())
    }

    fn vary_within(&self, point: &Point, changes: &[(usize, usize)], allowance: &mut Allowance) -> Option<Candidate> {
        let mut wishes = point.choices.iter().copied().map(Some).collect_vec();
        for &(parameter, value) in changes {
            wishes[parameter] = Some(value);
        }
        let varied = self.nearest(point.shape, &wishes, allowance).ok()??;
        changes.iter().all(|&(parameter, value)| varied.point.choices[parameter] == value).then_some(varied)
    }

    pub fn recipe(&self, point: &Point) -> Recipe {
        let shape = &self.shapes[point.shape];
        let chosen = shape.parameters().zip(&point.choices);
        let parameters = chosen.map(|((name, choices), &at)| (name.to_owned(), choices[at].label.clone())).collect();
        Recipe { shape: shape.name.clone(), parameters }
    }

    /// The candidate that comes closest to a recipe, if its shape applies here.
    pub fn follow(&self, recipe: &Recipe) -> Option<Candidate> {
        let shape = self.shapes.iter().position(|shape| shape.name == recipe.shape)?;
        let wish = |(name, choices): (&str, &Parameter)| {
            choices.iter().position(|choice| Some(&choice.label) == recipe.parameters.get(name))
        };
        let wishes = self.shapes[shape].parameters().map(wish).collect_vec();
        self.nearest(shape, &wishes, &mut Allowance::default()).ok()?
    }

    /// Every allowed combination of values, without the cost of making its graph. It is for small spaces.
    pub fn recipes(&self) -> Result<Vec<Recipe>, FieldError> {
        let mut stack = (0..self.shapes()).rev().map(|shape| self.start(shape)).collect_vec();
        let (mut found, mut allowance) = (Vec::new(), Allowance::default());
        while let Some(partial) = stack.pop() {
            if partial.point.choices.len() == self.shapes[partial.point.shape].parameters().count() {
                found.push(self.recipe(&partial.point));
            } else {
                self.expand(partial, &mut stack, &mut allowance)?;
            }
        }
        Ok(found)
    }

    /// Every graph once, lazily.
    pub fn enumerate(&self) -> impl Iterator<Item = Result<Candidate, Omission>> {
        let mut stack = (0..self.shapes()).rev().map(|shape| self.start(shape)).collect_vec();
        let (mut seen, mut allowance) = (FxHashSet::default(), Allowance::default());
        std::iter::from_fn(move || {
            while let Some(partial) = stack.pop() {
                let shape = partial.point.shape;
                match self.expand(partial, &mut stack, &mut allowance) {
                    Ok(Some(new)) if seen.insert(blake3::hash(new.graph.to_string().as_bytes())) => {
                        allowance.add(STEPS_PER_GRAPH);
                        return Some(Ok(new));
                    }
                    Ok(_) => {}
                    Err(_) if allowance.is_spent() => {
                        stack.clear();
                        let cause = format!(
                            "too few combinations give a new graph (a listing may take {MAX_STEPS} steps, and \
                             {STEPS_PER_GRAPH} for each graph); use `when` to rule out values that change nothing"
                        );
                        let field = self.shapes[shape].graph.field.clone();
                        return Some(Err(Omission::GaveUp(FieldError { field, cause })));
                    }
                    Err(error) => return Some(Err(Omission::Invalid(error))),
                }
            }
            None
        })
    }
}
