//! Runs the example in each function's declaration.

use skep::Session;

/// The query that an example stands for, and its rows in sorted order. `docs/functions.md` explains the form.
fn expand(example: &str) -> (String, Vec<String>) {
    let (head, source) =
        match example.split_once(" FROM (").and_then(|(head, rest)| Some((head, rest.split_once(')')?))) {
            Some((head, (values, rest))) => (head, format!(" FROM (SELECT explode(array({values})) AS x) t{rest}")),
            None => (example, String::new()),
        };
    let (expression, rows) = head.split_once(" gives ").unwrap_or((head, "true"));
    let mut rows: Vec<_> = rows.split("; ").map(|row| row.replace(", ", "\t")).collect();
    rows.sort();
    (format!("SELECT {expression}{source}"), rows)
}

#[test]
fn every_example_holds() {
    let folder = tempfile::tempdir().unwrap();
    let mut session = Session::open(folder.path()).unwrap();
    let mut faults = Vec::new();
    for example in skep_functions::declarations().flat_map(|declaration| declaration.examples) {
        let (query, expected) = expand(example);
        let text = session.query(&query).map_or_else(|error| error.to_string(), |rows| rows.text());
        let mut rows: Vec<_> = text.lines().collect();
        rows.sort();
        if rows != expected {
            faults.push(format!("{query} gave {rows:?}"));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
