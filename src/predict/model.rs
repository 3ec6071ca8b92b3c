//! Rules that score the choices of a menu by a matrix's features.

use std::sync::LazyLock;

use indexmap::IndexMap;
use itertools::Itertools;
use minijinja::{Environment, Expression, UndefinedBehavior, Value};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};

use crate::json::{self, JsonError};
use crate::search::{Recipe, Variables};

const SCHEMA_VERSION: u32 = 1;

#[derive(Deserialize)]
pub struct Model {
    /// What a rule may ask about, from the variables of a strategy file.
    inputs: IndexMap<String, Formula>,
    pub rules: Vec<Rule>,
}

/// Where its condition holds, it adds to the score of the choices that it names.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    #[serde(rename = "if")]
    condition: Option<Formula>,
    /// With none, choices of any shape.
    pub shape: Option<String>,
    /// A choice must have one of these, if there are any.
    #[serde(default)]
    pub settings: Vec<String>,
    score: f64,
}

struct Formula(Expression<'static, 'static>);

impl<'de> Deserialize<'de> for Formula {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        static JINJA: LazyLock<Environment> = LazyLock::new(|| {
            let mut jinja = Environment::empty();
            jinja.set_undefined_behavior(UndefinedBehavior::Strict);
            jinja
        });
        JINJA.compile_expression_owned(String::deserialize(deserializer)?).map(Self).map_err(D::Error::custom)
    }
}

impl Formula {
    fn value(&self, scope: &Value) -> Value {
        self.0.eval(scope).expect("a model's formula names only what it is given")
    }
}

/// The pieces of a choice's name, as `lane=8` and `unroll=4` of `slices; lane=8; kernel=block=256,unroll=4`.
pub fn settings_of(choice: &Recipe) -> Vec<String> {
    choice.to_string().split("; ").skip(1).flat_map(|parameter| parameter.split(',')).map_into().collect()
}

impl Model {
    pub fn parse(text: &str) -> Result<Self, JsonError> {
        json::parse(text, SCHEMA_VERSION)
    }

    /// The choices, the best first. Those with equal scores are in the order of their names, as in training.
    pub fn ranked(&self, choices: Vec<Recipe>, variables: &Variables) -> Vec<Recipe> {
        let scope = Value::from(variables.scope());
        let inputs = Value::from_pairs(self.inputs.iter().map(|(name, input)| (name.as_str(), input.value(&scope))));
        let holds = |rule: &&Rule| rule.condition.as_ref().is_none_or(|condition| condition.value(&inputs).is_true());
        let rules = self.rules.iter().filter(holds).collect_vec();
        let score = |choice: &Recipe| -> f64 {
            let settings = settings_of(choice);
            rules.iter().filter(|rule| rule.names(&choice.shape, &settings)).map(|rule| rule.score).sum()
        };
        let mut scored = choices.into_iter().map(|choice| (score(&choice), choice.to_string(), choice)).collect_vec();
        scored.sort_by(|a, b| b.0.total_cmp(&a.0).then_with(|| a.1.cmp(&b.1)));
        scored.into_iter().map(|(.., choice)| choice).collect()
    }
}

impl Rule {
    fn names(&self, shape: &str, settings: &[String]) -> bool {
        self.shape.as_ref().is_none_or(|own| own == shape)
            && (self.settings.is_empty() || self.settings.iter().any(|own| settings.contains(own)))
    }
}
