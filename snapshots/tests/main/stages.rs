//! One query at every stage, and TPC-H's plans.

use skep_snapshots::Warehouse;

use crate::snapshot;

const TABLES: &str = "
    CREATE TABLE shops STORED AS ORC AS
        SELECT pos AS shop, concat('region ', pos % 4) AS region FROM (SELECT posexplode(split(space(39), ' '))) n;
    CREATE TABLE orders STORED AS ORC AS
        SELECT pos % 40 AS shop, pos % 100 AS amount FROM (SELECT posexplode(split(space(4999), ' '))) n;
";

const QUERY: &str = "SELECT region, sum(amount) AS total
FROM shops JOIN orders ON shops.shop = orders.shop
WHERE amount >= 10 * 9
GROUP BY region";

/// The text without the numbers of the IR's values and blocks, which shift with any change before them.
fn unnumbered(text: &str) -> String {
    let mut kept = String::new();
    for character in text.chars() {
        if !(character.is_ascii_digit() && (kept.ends_with(" v") || kept.ends_with(" block"))) {
            kept.push(character);
        }
    }
    kept
}

#[test]
fn one_query_at_every_stage() {
    let mut warehouse = Warehouse::with(TABLES).cached();
    let stages = warehouse.session.stages(QUERY).unwrap();
    let rewrites = warehouse.run(&format!("EXPLAIN RULES {QUERY}"));
    // The calling convention is all that the IR says of the machine.
    let intermediate = stages.intermediate.replace("apple_aarch64", "system_v");
    let listings = [
        ("1_text", QUERY),
        ("2_syntax", &stages.syntax),
        ("3_analyzed", &stages.analyzed),
        ("4_rewrites", &rewrites),
        ("5_optimized", &stages.optimized),
        ("6_pipelines", &stages.pipelines),
        ("7_cranelift", &intermediate),
    ];
    listings.iter().for_each(|(name, text)| snapshot("stages", name, text));

    let guide = include_str!("../../../docs/compiler.md");
    for listing in guide.split("```text\n").skip(1).filter_map(|rest| rest.split("\n```").next()) {
        assert!(
            listings.iter().any(|(_, text)| unnumbered(text).contains(&unnumbered(listing))),
            "docs/compiler.md is out of date:\n{listing}"
        );
    }
}

#[test]
fn tpch_plans() {
    const SCALE: f64 = 0.01;
    let mut warehouse = Warehouse::with_tpch(SCALE);
    warehouse.run("SET skep.optimizer.verify=true");
    for number in 1..=22 {
        let plan = warehouse.run(&format!("EXPLAIN CBO {}", skep_tpch::query(number, SCALE)));
        snapshot("tpch", &format!("q{number:02}"), &plan);
    }
}
