//! A decision tree over a matrix's features, whose leaves rank the choices of a menu.

use indexmap::IndexMap;
use minijinja::{Environment, UndefinedBehavior};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};

use crate::json::{self, JsonError};
use crate::search::{Recipe, Variables};

const SCHEMA_VERSION: u32 = 1;

#[derive(Debug, Deserialize)]
pub struct Model {
    /// What the tree may ask about: expressions over the variables of a strategy file.
    pub inputs: IndexMap<String, String>,
    pub tree: Node,
}

#[derive(Debug, Deserialize)]
#[serde(untagged)]
pub enum Node {
    Question {
        #[serde(rename = "if")]
        input: String,
        below: f64,
        then: Box<Node>,
        #[serde(rename = "else")]
        otherwise: Box<Node>,
    },
    /// The best first.
    Ranking(#[serde(deserialize_with = "recipes")] Vec<Recipe>),
}

fn recipes<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Recipe>, D::Error> {
    let parse = |text: &String| Recipe::parse(text).ok_or_else(|| D::Error::custom(format!("{text:?} is no choice")));
    Vec::deserialize(deserializer)?.iter().map(parse).collect()
}

impl Model {
    pub fn parse(text: &str) -> Result<Self, JsonError> {
        json::parse(text, SCHEMA_VERSION)
    }

    /// Panics if the tree asks about an input that is not a number.
    pub fn ranking(&self, variables: &Variables) -> &[Recipe] {
        let (scope, mut jinja) = (variables.scope(), Environment::empty());
        jinja.set_undefined_behavior(UndefinedBehavior::Strict);
        let mut node = &self.tree;
        loop {
            match node {
                Node::Ranking(ranking) => return ranking,
                Node::Question { input, below, then, otherwise } => {
                    let value = jinja.compile_expression(&self.inputs[input]).and_then(|it| it.eval(&scope));
                    let value = value.and_then(f64::try_from).expect("a model's input is a number");
                    node = if value < *below { then } else { otherwise };
                }
            }
        }
    }
}
