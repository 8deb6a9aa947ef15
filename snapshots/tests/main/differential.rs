//! Generated queries give the same rows with the rules on and off, and with the cache on and off.
//!
//! `SKEP_GENERATED_QUERIES` sets how many are run. `SKEP_GENERATED_SCRIPT` names a file for their text,
//! one statement a line, so that another engine can run them too.

use skep_snapshots::Warehouse;

use crate::generator::Generator;

const QUERIES_A_WAREHOUSE: u64 = 150;

#[test]
fn settings_do_not_change_results() {
    let count = std::env::var("SKEP_GENERATED_QUERIES").map_or(QUERIES_A_WAREHOUSE, |it| it.parse().expect("a count"));
    let rounds = (0..count.div_ceil(QUERIES_A_WAREHOUSE)).map(|seed| {
        let mut generator = Generator::new(seed);
        (generator.tables(), (0..QUERIES_A_WAREHOUSE).map(|_| generator.query()).collect::<Vec<_>>())
    });
    if let Ok(path) = std::env::var("SKEP_GENERATED_SCRIPT") {
        let script: String =
            rounds.clone().map(|(tables, queries)| format!("{tables}{};\n", queries.join(";\n"))).collect();
        std::fs::write(path, script).expect("a writable script");
    }
    for (tables, queries) in rounds {
        let mut warehouse = Warehouse::with(&format!("SET skep.optimizer.verify=true; {tables}"));
        for query in queries {
            warehouse.run("SET skep.optimizer.disabled=all; SET skep.cache.enabled=false");
            let plain = warehouse.outcome(&query);
            assert!(plain.is_ok(), "{tables}{query};\n{plain:?}");
            warehouse.run("SET skep.optimizer.disabled=; SET skep.cache.enabled=true");
            assert_eq!(warehouse.outcome(&query), plain, "{tables}{query};");
        }
    }
}
