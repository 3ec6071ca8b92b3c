//! The templates in `kernels/`, which pick and join the primitives.

use std::sync::LazyLock;

use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use serde::Serialize;

/// Every source starts with it.
pub const SCALAR_HEADER: &str = include_str!("../../kernels/scalar.cuh");
/// Follows in a source whose values have a stored type.
pub const STORED_HEADER: &str = include_str!("../../kernels/stored.cuh");

static TEMPLATES: LazyLock<Environment> = LazyLock::new(|| {
    let mut templates = Environment::new();
    templates.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build().expect("valid syntax"));
    templates.set_undefined_behavior(UndefinedBehavior::Strict);
    templates.add_template("program", include_str!("../../kernels/program.cu.j2")).expect("the template parses");
    templates.add_template("primitives", include_str!("../../kernels/primitives.cu.j2")).expect("the template parses");
    templates
        .add_template("precompiled", include_str!("../../kernels/precompiled.cu.j2"))
        .expect("the template parses");
    templates.add_template("update", include_str!("../../kernels/update.cu.j2")).expect("the template parses");
    templates
});

pub fn render(name: &str, context: &impl Serialize) -> String {
    let text = TEMPLATES.get_template(name).and_then(|template| template.render(Serde(context)));
    text.expect("the templates render any layout")
}
