//! The files of an export.

use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result, bail};
use itertools::chain;
use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use serde_json::Value;

use super::Direction;
use super::Request;
use super::manifest::{Manifest, STAMP};
use crate::files::FileSet;
use crate::json;
use crate::matrix::{Pattern, StoredType};

/// Marks a folder as an export, and tells a later one which files it may replace or remove.
const MANIFEST: &str = "export.json";
const MATRIX: &str = "matrix.bin";
const SAMPLE: &str = "check.bin";

/// `NAME` stands for the export's name.
const TEMPLATES: [(&str, &str); 5] = [
    ("README.md", include_str!("files/README.md.j2")),
    ("CMakeLists.txt", include_str!("files/CMakeLists.txt.j2")),
    ("NAME.h", include_str!("files/spmv.h.j2")),
    ("NAME.cu", include_str!("files/spmv.cu.j2")),
    ("check.cpp", include_str!("files/check.cpp.j2")),
];
const COPIES: [(&str, &str); 3] = [
    ("replay.h", include_str!("files/replay.h")),
    ("NAME.py", include_str!("files/spmv.py")),
    ("check.py", include_str!("files/check.py")),
];

type Writer<'a> = Box<dyn Fn(&mut dyn Write) -> io::Result<()> + 'a>;

fn text<'a>(text: impl AsRef<str> + 'a) -> Writer<'a> {
    Box::new(move |out| out.write_all(text.as_ref().as_bytes()))
}

pub(super) fn write(
    out: &Path,
    request: &Request,
    pattern: Pattern,
    stored: Option<StoredType>,
    directions: &[Direction],
) -> Result<()> {
    let (manifest, contents) = Manifest::new(request, pattern, stored, directions);
    let mut templates = Environment::new();
    let syntax = SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).keep_trailing_newline(true).build();
    templates.set_syntax(syntax?);
    templates.set_undefined_behavior(UndefinedBehavior::Strict);
    // Quoted and escaped, it is one line of plain text, whatever it holds.
    templates.add_filter("quoted", |text: &str| format!("{text:?}"));

    // The manifest comes first, so that an export that was cut short can be made again.
    let mut all = vec![(MANIFEST.to_owned(), text(serde_json::to_string_pretty(&manifest)? + "\n"))];
    for (file, template) in TEMPLATES {
        all.push((file.replace("NAME", &manifest.name), text(templates.render_str(template, Serde(&manifest))?)));
    }
    all.extend(COPIES.map(|(file, copy)| (file.replace("NAME", &manifest.name), text(copy))));
    all.extend(manifest.programs().map(|program| (kernel_file(&program.name), text(program.source))));
    all.push((MATRIX.into(), Box::new(|out| contents.write(out))));
    all.push((
        SAMPLE.into(),
        Box::new(|out| directions.iter().try_for_each(|direction| out.write_all(&direction.sample))),
    ));

    let earlier = earlier_files(out).unwrap_or_default();
    if let Some((file, _)) = all.iter().find(|(file, _)| !earlier.contains(file) && out.join(file).exists()) {
        bail!("{} is not part of an earlier export, and would be lost; choose another --out", out.join(file).display());
    }
    let mut set = FileSet::default();
    for (file, write) in &all {
        let path = out.join(file);
        set.write(&path, write).with_context(|| format!("cannot write {}", path.display()))?;
    }
    for stale in earlier.iter().filter(|old| all.iter().all(|(new, _)| new != *old)) {
        set.remove(out.join(stale));
    }
    set.commit().with_context(|| format!("cannot replace the files in {}", out.display()))
}

fn kernel_file(program: &str) -> String {
    format!("kernels/{program}.cu")
}

/// The files of the export that is in a folder, if one is.
fn earlier_files(folder: &Path) -> Option<Vec<String>> {
    let manifest = json::document(&json::read_text(&folder.join(MANIFEST)).ok()?).ok()?;
    manifest["stamp"].as_str().filter(|stamp| stamp.starts_with(STAMP))?;
    let name = name_of(&manifest)?;
    let named = chain!(TEMPLATES, COPIES).map(|(file, _)| file.replace("NAME", name));
    let programs = manifest["sides"].as_array()?.iter().flat_map(|direction| {
        let for_vectors = direction["vector_products"].as_array().into_iter().flatten();
        chain!([&direction["product"], &direction["update"]], for_vectors)
    });
    Some(
        chain!([MANIFEST, MATRIX, SAMPLE].map(String::from), named, programs.filter_map(name_of).map(kernel_file))
            .collect(),
    )
}

/// Only an identifier counts, so that an edited manifest names no file elsewhere.
fn name_of(entry: &Value) -> Option<&str> {
    entry["name"].as_str().filter(|name| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'))
}
