//! Generated queries give the same rows with the rules, the cache and materialized views on and off.
//!
//! `SKEP_GENERATED_QUERIES` sets how many are run. `SKEP_GENERATED_SCRIPT` names a file for their text,
//! one statement a line, so that another engine can run them too.

use skep_snapshots::Warehouse;

use crate::generator::Generator;

const QUERIES_A_WAREHOUSE: u64 = 150;

fn query_count() -> u64 {
    std::env::var("SKEP_GENERATED_QUERIES").map_or(QUERIES_A_WAREHOUSE, |count| count.parse().expect("a count"))
}

#[test]
fn settings_do_not_change_results() {
    let rounds = (0..query_count().div_ceil(QUERIES_A_WAREHOUSE)).map(|seed| {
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

#[test]
fn views_and_eager_aggregates_do_not_change_results() {
    const FACTS: &str = "
        CREATE TABLE facts STORED AS ORC AS
        SELECT nullif(pos % 97, 5) AS k, nullif(pos % 11, 3) AS a, nullif(pos % 5, 2) AS b, nullif(pos % 7 % 5, 4) AS c
        FROM (SELECT posexplode(split(space(30000), ' '))) n";
    let mut traces = String::new();
    for seed in 0..query_count().div_ceil(QUERIES_A_WAREHOUSE) {
        let mut generator = Generator::new(seed);
        let mut setup = format!("SET skep.optimizer.verify=true; {} {FACTS};", generator.tables());
        setup.extend((0..6).map(|view| format!("\nCREATE MATERIALIZED VIEW v{view} AS {};", generator.summary(true))));
        let mut warehouse = Warehouse::with(&setup).cached();
        for query in (0..QUERIES_A_WAREHOUSE / 2).map(|_| generator.summary(false)) {
            warehouse.run("SET skep.optimizer.disabled=all; SET hive.materializedview.rewriting=false");
            let plain = warehouse.outcome(&query);
            assert!(plain.is_ok(), "{query};\n{plain:?}");
            for change in ["SET skep.optimizer.disabled=", "SET hive.materializedview.rewriting=true"] {
                warehouse.run(change);
                assert_eq!(warehouse.outcome(&query), plain, "{setup}\n{change};\n{query};");
            }
            if seed == 0 {
                traces += &warehouse.run(&format!("EXPLAIN RULES {query}"));
            }
        }
    }
    for sign in [" is used", "eager_aggregation", "dependent_keys"] {
        assert!(traces.contains(sign), "no query shows '{sign}'");
    }
}
