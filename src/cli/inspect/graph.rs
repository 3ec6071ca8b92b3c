//! `inspect --graph`: a graph applied to a matrix, as a tree, as Graphviz or as CUDA.

use indicatif::HumanBytes;
use serde::Serialize;

use crate::backend::cuda::LEAST_SHARED_BYTES;
use crate::codegen::{Variant, emit};
use crate::graph::Graph;
use crate::layout::Layout;
use crate::matrix::Vectors;
use crate::report::tree::{Facts, Node};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// Each part's rows, entries, padding, bytes and reduction
    #[default]
    Tree,
    /// The same tree, for Graphviz
    Dot,
    /// The generated kernels
    Cuda,
}

/// What a graph makes of a matrix.
#[derive(Serialize)]
pub struct Applied {
    graph: Graph,
    bytes: usize,
    deterministic: bool,
    parts: Vec<Facts>,
}

impl Applied {
    pub fn new(graph: &Graph, Layout { outline, data, .. }: &Layout) -> Self {
        let parts = Facts::all(outline);
        Self { graph: graph.clone(), bytes: data.bytes(), deterministic: outline.is_deterministic(), parts }
    }

    pub fn render(&self, layout: &Layout, vectors: Vectors, format: Format) -> String {
        let (tree, mut text) = (Node::tree(&self.graph, &self.parts), String::new());
        match format {
            Format::Cuda => {
                let (outline, schedule) = (&layout.outline, &self.graph.schedule);
                return emit(outline, schedule, &Variant::new(outline, schedule, vectors, LEAST_SHARED_BYTES)).source;
            }
            Format::Dot => {
                text += "digraph {\n  rankdir=LR\n  node [shape=box]\n";
                dot(&tree, "n", &mut text);
                text += "}";
            }
            Format::Tree => {
                lines(&tree, "", &mut text);
                let description = self.graph.describe_along(&layout.outline.paths());
                text += &format!("\n{description}\nThe layout takes {}.", HumanBytes(self.bytes as u64));
            }
        }
        text
    }
}

fn lines(node: &Node, indent: &str, text: &mut String) {
    *text += &(node.text().replace('\n', &format!("\n{indent}")) + "\n");
    for (number, child) in (1..).zip(&node.children) {
        let (twig, trunk) = if number == node.children.len() { ("└─ ", "   ") } else { ("├─ ", "│  ") };
        *text += &format!("{indent}{twig}");
        lines(child, &format!("{indent}{trunk}"), text);
    }
}

/// A label holds only nodes and numbers, so none needs escaping.
fn dot(node: &Node, name: &str, text: &mut String) {
    *text += &format!("  {name} [label=\"{}\"]\n", node.text().replace(" > ", "\n").replace('\n', "\\n"));
    for (number, child) in node.children.iter().enumerate() {
        *text += &format!("  {name} -> {name}_{number}\n");
        dot(child, &format!("{name}_{number}"), text);
    }
}
