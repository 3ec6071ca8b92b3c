//! The format of a strategy file. These types are also its JSON Schema.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

/// A search space for spmv-tune: shapes of graph, and the values that their parameters may take.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "spmv-tune strategy file")]
#[expect(dead_code, reason = "some fields are for people and their editors")]
pub struct File {
    /// Where an editor finds this schema.
    #[serde(rename = "$schema")]
    schema: Option<String>,
    /// The version of this format: 1.
    schema_version: u32,
    description: Option<Lines>,
    /// Named expressions, such as `"small": "nnz < 1000000"`.
    #[serde(default)]
    pub define: IndexMap<String, Expression>,
    /// Named pieces of graph text. One named `leaf(lanes)` takes arguments.
    #[serde(default)]
    pub fragments: IndexMap<String, Lines>,
    /// Parameters for every shape that names them.
    #[serde(default)]
    pub parameters: Parameters,
    pub shapes: Vec<Shape>,
}

/// The values of each parameter.
pub type Parameters = IndexMap<String, Vec<Choice>>;

/// A family of graphs that differ only in their parameters.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Shape {
    pub name: String,
    #[expect(dead_code, reason = "it is for people")]
    description: Option<Lines>,
    /// The shape is searched only where this holds.
    pub when: Option<Expression>,
    /// Where this holds, the shape is tried before the others.
    pub prefer: Option<Expression>,
    /// Graph text, with `{{ expressions }}`. A node that comes out empty is dropped.
    pub graph: Lines,
    /// This shape's own parameters. They hide the file's of the same name.
    #[serde(default)]
    pub parameters: Parameters,
}

/// One value of a parameter.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields)]
#[serde(expecting = "expected a number, text, or an object with \"value\" and perhaps \"when\" and \"prefer\"")]
pub enum Choice {
    Plain(Literal),
    Guarded {
        value: Literal,
        /// The value is allowed only where this holds.
        when: Option<Expression>,
        /// The first allowed value for which this holds is the first guess. With none, the first allowed value is.
        prefer: Option<Expression>,
    },
}

/// A number, `true`, `false`, or text with `{{ expressions }}`.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a number, true, false or text")]
pub enum Literal {
    Bool(bool),
    Number(serde_json::Number),
    Text(String),
}

/// A Jinja expression with no braces around it, or a constant.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct Expression(pub Literal);

/// Text, whole or as a list of lines.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected text or a list of lines")]
pub enum Lines {
    One(String),
    Many(Vec<String>),
}

impl Literal {
    pub fn text(&self) -> String {
        match self {
            Self::Bool(flag) => flag.to_string(),
            Self::Number(number) => number.to_string(),
            Self::Text(text) => text.clone(),
        }
    }
}

impl Lines {
    pub fn text(&self) -> String {
        match self {
            Self::One(text) => text.clone(),
            Self::Many(lines) => lines.join("\n"),
        }
    }
}

#[test]
fn the_strategy_schema_is_current() {
    crate::json::assert_schema_is_current::<File>("strategies.json");
}
