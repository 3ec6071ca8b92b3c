//! Imports run one way: down the table of docs/contributing/architecture.md.

use std::fs;
use std::path::Path;

use itertools::Itertools;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
/// These tie the others together, or serve only tests.
const FREE: [&str; 5] = ["lib", "main", "fuzzing", "testing", "tests"];

/// The first word of each path that follows `crate::`, or of each in a list there.
fn imports(source: &str) -> impl Iterator<Item = &str> {
    let lists = source.split("crate::").skip(1).map(|rest| match rest.strip_prefix('{') {
        Some(list) => list.split('}').next().unwrap().split(',').collect(),
        None => vec![rest],
    });
    lists.flatten().filter_map(|path| path.trim_start().split(|c: char| !c.is_alphanumeric() && c != '_').next())
}

#[test]
fn a_module_imports_only_those_above_it_in_the_architectures_table() {
    let manual = fs::read_to_string(format!("{ROOT}/docs/contributing/architecture.md")).unwrap();
    let rows = manual.lines().skip_while(|line| !line.starts_with("| Module")).map_while(|line| line.split('|').nth(1));
    let order = rows.flat_map(|cell| cell.split('`').skip(1).step_by(2)).collect_vec();
    // A helper that the table leaves out comes before all that it lists.
    let rank = |module: &str| order.iter().position(|listed| *listed == module);

    let (root, mut upwards, mut checked) = (Path::new(ROOT).join("src"), Vec::new(), 0);
    for file in walkdir::WalkDir::new(&root).into_iter().map(|file| file.unwrap().into_path()) {
        let path = file.strip_prefix(&root).unwrap().with_extension("");
        let steps = path.iter().map(|step| step.to_str().unwrap()).collect_vec();
        if file.extension().is_some_and(|it| it == "rs") && !steps.iter().any(|step| FREE.contains(step)) {
            let source = fs::read_to_string(&file).unwrap();
            for import in imports(&source).filter(|import| !FREE.contains(import)) {
                upwards.extend((rank(import) > rank(steps[0])).then(|| format!("{} imports {import}", path.display())));
                checked += 1;
            }
        }
    }
    assert!(order.len() > 10 && checked > 100, "{checked} imports were found, and the modules {order:?}");
    assert!(upwards.is_empty(), "{upwards:#?}");
}
