//! Compiles a file's fields, and gives each shape the names that it uses, in an order in which they can be worked out.

use std::sync::Arc;

use indexmap::IndexMap;
use itertools::Itertools;

use super::file::{self, Expression, File};
use super::limits::{MAX_NAMES, MAX_SHAPES};
use super::{FieldError, Formula, Jinja};
use crate::search::Variables;

/// A strategy file that is ready to be applied to any matrix.
#[derive(Clone, Debug)]
pub struct CompiledStrategies {
    pub jinja: Arc<Jinja>,
    pub shapes: Vec<GraphShape>,
}

/// One of a file's `shapes`: a family of graphs that differ only in their parameters.
#[derive(Clone, Debug)]
pub struct GraphShape {
    pub name: String,
    /// The definitions that `when` and `prefer` need.
    pub preamble: Vec<(String, Step)>,
    pub when: Option<Formula>,
    pub prefer: Option<Formula>,
    /// The names that `graph` needs, each after those that it needs itself.
    pub steps: Vec<(String, Step)>,
    pub graph: Formula,
}

/// What gives a name its value.
#[derive(Clone, Debug)]
pub enum Step {
    /// A definition or a fragment.
    Derived(Formula),
    Parameter(Parameter),
}

pub type Parameter = Arc<[Choice]>;

#[derive(Debug)]
pub struct Choice {
    /// The value as the file spells it, which is its name on any matrix.
    pub label: String,
    pub value: Formula,
    pub when: Option<Formula>,
    pub prefer: Option<Formula>,
}

type Names = IndexMap<String, Step>;

impl GraphShape {
    pub fn parameters(&self) -> impl Iterator<Item = (&str, &Parameter)> {
        self.steps.iter().filter_map(|(name, step)| match step {
            Step::Parameter(choices) => Some((name.as_str(), choices)),
            Step::Derived(_) => None,
        })
    }
}

impl Step {
    fn formulas(&self) -> Vec<&Formula> {
        match self {
            Self::Derived(formula) => vec![formula],
            Self::Parameter(choices) => choices
                .iter()
                .flat_map(|choice| [&choice.value].into_iter().chain(&choice.when).chain(&choice.prefer))
                .collect(),
        }
    }
}

pub fn compile(file: &File) -> Result<CompiledStrategies, FieldError> {
    if file.shapes.is_empty() {
        return Err(field_error("shapes", "list at least one shape"));
    }
    if file.shapes.len() > MAX_SHAPES {
        return Err(field_error("shapes", format!("list at most {MAX_SHAPES} shapes; let parameters vary the rest")));
    }
    let mut jinja = Jinja::new();
    let (macros, fragments): (Vec<_>, Vec<_>) = file.fragments.iter().partition(|(name, _)| name.contains('('));
    for (signature, body) in macros {
        jinja.add_macro(format!("fragments.{signature}"), signature, &body.text())?;
    }
    let mut shared = parameters(&mut jinja, "parameters", &file.parameters)?;
    for (name, Expression(source)) in &file.define {
        let formula = jinja.expression(format!("define.{name}"), &source.text())?;
        declare(&mut shared, name, formula.field.clone(), Step::Derived(formula))?;
    }
    for (name, body) in fragments {
        let formula = jinja.template(format!("fragments.{name}"), &body.text())?;
        declare(&mut shared, name, formula.field.clone(), Step::Derived(formula))?;
    }
    if let Some((index, twin)) = file.shapes.iter().enumerate().duplicates_by(|(_, shape)| &shape.name).next() {
        return Err(field_error(format!("shapes[{index}].name"), format!("two shapes are named {:?}", twin.name)));
    }
    let shapes = file.shapes.iter().enumerate();
    let shapes = shapes.map(|(index, source)| shape(&mut jinja, &format!("shapes[{index}]"), source, &shared));
    let shapes = shapes.try_collect()?;
    Ok(CompiledStrategies { jinja: Arc::new(jinja), shapes })
}

fn shape(jinja: &mut Jinja, field: &str, source: &file::Shape, shared: &Names) -> Result<GraphShape, FieldError> {
    let own = parameters(jinja, &format!("{field}.parameters"), &source.parameters)?;
    let when = condition(jinja, format!("{field}.when"), source.when.as_ref())?;
    let prefer = condition(jinja, format!("{field}.prefer"), source.prefer.as_ref())?;
    let graph = jinja.template(format!("{field}.graph"), &source.graph.text())?;

    let mut preamble = Dependencies::new(&own, shared);
    for condition in when.iter().chain(&prefer) {
        preamble.add_needs_of(condition)?;
        if let Some((name, _)) = preamble.steps.iter().find(|(_, step)| matches!(step, Step::Parameter(_))) {
            let cause = format!("a shape's condition cannot use the parameter `{name}`");
            return Err(field_error(&condition.field, cause));
        }
    }
    let mut used = Dependencies::new(&own, shared);
    used.add_needs_of(&graph)?;
    if let Some(unused) = own.keys().find(|&name| !used.steps.contains_key(name)) {
        return Err(field_error(format!("{field}.parameters.{unused}"), "the graph does not use this parameter"));
    }
    // Once more, now that it is known which names are used: parameters keep the file's order where they can.
    let mut ordered = Dependencies::new(&own, shared);
    for name in own.keys().chain(shared.keys()).filter(|&name| used.steps.contains_key(name)) {
        ordered.add(name, &graph.field)?;
    }
    let [preamble, steps] = [preamble, ordered].map(|found| found.steps.into_iter().collect());
    Ok(GraphShape { name: source.name.clone(), preamble, when, prefer, steps, graph })
}

/// A depth-first walk that lists each name after those that it needs.
struct Dependencies<'a> {
    /// A shape's names, which hide the file's.
    own: &'a Names,
    shared: &'a Names,
    /// The names whose needs are being followed.
    open: Vec<&'a str>,
    steps: Names,
}

impl<'a> Dependencies<'a> {
    fn new(own: &'a Names, shared: &'a Names) -> Self {
        Self { own, shared, open: Vec::new(), steps: Names::new() }
    }

    fn add_needs_of(&mut self, formula: &'a Formula) -> Result<(), FieldError> {
        formula.names.iter().try_for_each(|name| self.add(name, &formula.field))
    }

    /// `field` is the one that uses the name.
    fn add(&mut self, name: &'a String, field: &str) -> Result<(), FieldError> {
        if self.steps.contains_key(name) {
            return Ok(());
        }
        // The file's own names come first, so that a variable added later breaks no file.
        let Some(step) = self.own.get(name).or(self.shared.get(name)) else {
            if Variables::names().contains(name) {
                return Ok(());
            }
            let known = self.own.keys().chain(self.shared.keys()).chain(Variables::names()).unique().join(", ");
            return Err(field_error(field, format!("`{name}` is not defined; the names here are {known}")));
        };
        if self.open.contains(&name.as_str()) {
            return Err(field_error(field, format!("`{name}` needs itself: {} > {name}", self.open.join(" > "))));
        }
        if self.open.len() + self.steps.len() == MAX_NAMES {
            let cause = format!("a shape may use {MAX_NAMES} definitions, fragments and parameters");
            return Err(field_error(field, cause));
        }
        self.open.push(name);
        for formula in step.formulas() {
            self.add_needs_of(formula)?;
        }
        self.open.pop();
        self.steps.insert(name.clone(), step.clone());
        Ok(())
    }
}

fn parameters(jinja: &mut Jinja, field: &str, source: &file::Parameters) -> Result<Names, FieldError> {
    let mut names = Names::new();
    for (name, choices) in source {
        let field = format!("{field}.{name}");
        if choices.is_empty() {
            return Err(field_error(field, "list at least one value"));
        }
        let choices = choices.iter().enumerate().map(|(at, source)| choice(jinja, &format!("{field}[{at}]"), source));
        let parameter = Step::Parameter(choices.try_collect()?);
        declare(&mut names, name, field, parameter)?;
    }
    Ok(names)
}

fn choice(jinja: &mut Jinja, field: &str, source: &file::Choice) -> Result<Choice, FieldError> {
    let (value, when, prefer) = match source {
        file::Choice::Plain(value) => (value, None, None),
        file::Choice::Guarded { value, when, prefer } => (value, when.as_ref(), prefer.as_ref()),
    };
    Ok(Choice {
        label: value.text(),
        value: jinja.template(field.to_owned(), &value.text())?,
        when: condition(jinja, format!("{field}.when"), when)?,
        prefer: condition(jinja, format!("{field}.prefer"), prefer)?,
    })
}

fn condition(jinja: &mut Jinja, field: String, source: Option<&Expression>) -> Result<Option<Formula>, FieldError> {
    source.map(|Expression(source)| jinja.expression(field, &source.text())).transpose()
}

fn declare(names: &mut Names, name: &String, field: String, step: Step) -> Result<(), FieldError> {
    let is_word = name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    if !is_word || !name.starts_with(|first: char| !first.is_ascii_digit()) {
        Err(field_error(field, "a name is made of letters, digits and `_`"))
    } else if names.insert(name.clone(), step).is_some() {
        Err(field_error(field, format!("`{name}` is defined twice")))
    } else {
        Ok(())
    }
}

fn field_error(field: impl Into<String>, cause: impl Into<String>) -> FieldError {
    FieldError { field: field.into(), cause: cause.into() }
}
