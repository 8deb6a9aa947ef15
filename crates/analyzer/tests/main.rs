//! The shapes of plans that speed depends on. What queries mean is tested in SQL, under `tests/queries`.

use std::cell::Cell;
use std::sync::Arc;

use itertools::Itertools;
use skep_analyzer::{Analyzed, Analyzer, Catalog, Macro, SystemRows};
use skep_catalog::{Column, StorageDescriptor, Table, TableName};
use skep_functions::Environment;
use skep_plan::{Evaluator, Expr, ExprKind, Plan};
use skep_syntax::Quoting;
use skep_types::{DataType, DecimalType, Error, Result, Value};

/// Has the one table `t`, and counts the times that it is asked to compile constants.
#[derive(Default)]
struct Surroundings {
    evaluations: Cell<usize>,
}

impl Catalog for Surroundings {
    fn table(&self, database: &str, name: &str) -> Result<Option<Arc<Table>>> {
        let columns = [("small", "smallint"), ("price", "decimal(15,2)"), ("day", "date"), ("label", "char(8)")];
        let columns = columns.map(|(name, data_type)| Column::new(name, data_type.parse().unwrap())).to_vec();
        let storage = StorageDescriptor { columns, ..StorageDescriptor::default() };
        Ok((name == "t").then(|| Arc::new(Table::new(TableName::new(database, name), storage))))
    }

    fn table_names(&self, _: &str) -> Result<Vec<String>> {
        Ok(vec!["t".to_owned()])
    }

    fn files(&self, pattern: &str) -> Result<Arc<Table>> {
        Err(Error::file(pattern, "no such file"))
    }

    fn system_table(&self, _: &str, _: &str) -> Result<Option<SystemRows>> {
        Ok(None)
    }

    fn macro_named(&self, _: &str) -> Option<Arc<Macro>> {
        None
    }
}

impl Evaluator for Surroundings {
    fn evaluate(&self, _: &[Expr]) -> Result<Vec<Value>> {
        self.evaluations.set(self.evaluations.get() + 1);
        Err(Error::internal("there is no runtime here"))
    }
}

fn try_analyze(sql: &str) -> Result<Analyzed> {
    let surroundings = Surroundings::default();
    let query = skep_syntax::parse_query(sql, Quoting::default())?;
    let analyzed = Analyzer::new(&surroundings, &surroundings, &Environment::default()).query(&query)?;
    analyzed.query.verify()?;
    assert_eq!(surroundings.evaluations.get(), 0, "constants were compiled");
    Ok(analyzed)
}

fn analyze(sql: &str) -> Plan {
    try_analyze(sql).unwrap().query.plan
}

fn predicate(condition: &str) -> Expr {
    let plan = analyze(&format!("SELECT 1 FROM t WHERE {condition}"));
    let filter = plan.walk().find(|plan| matches!(plan, Plan::Filter { .. })).unwrap();
    filter.expressions()[0].clone()
}

fn has_cast(expr: &Expr) -> bool {
    expr.any(&|expr| matches!(expr.kind, ExprKind::Cast(_)))
}

#[test]
fn a_constant_takes_the_type_of_its_column_when_that_is_exact() {
    let exact = [
        "small = 5",
        "'7' < small",
        "price < 24",
        "price BETWEEN 0.05 AND 0.07",
        "day >= '1994-01-01'",
        "day < DATE '1998-12-01' - INTERVAL '90' DAY",
        "label IN ('MAIL', 'SHIP')",
        "small IN (1, 2.0, '3')",
    ];
    for condition in exact {
        assert!(!has_cast(&predicate(condition)), "{condition}");
    }
    for condition in ["small < 70000", "price < 0.055", "day < TIMESTAMP '1998-12-01 00:00:01'"] {
        assert!(has_cast(&predicate(condition)), "{condition}");
    }
}

#[test]
fn a_decimal_constant_is_never_rounded_into_its_column() {
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..500 {
        let digits = random.u32(1..=18);
        let thousandths = random.i128(0..10i128.pow(digits));
        let test = predicate(&format!("price < {}.{:03}", thousandths / 1000, thousandths % 1000));
        let ExprKind::Compare(_, _, constant) = &test.kind else { panic!("{test:?}") };
        let DataType::Decimal(DecimalType { scale, .. }) = constant.data_type else { panic!("{test:?}") };
        let value = constant.as_literal().and_then(Value::as_int).unwrap();
        assert_eq!(value * 10i128.pow(3 - u32::from(scale)), thousandths);
        assert_eq!(has_cast(&test), thousandths % 10 != 0, "{thousandths}");
    }
}

#[test]
fn an_average_shares_its_sum_and_count() {
    let plan = analyze("SELECT sum(price), avg(price), count(price), count(1), count(*) FROM t");
    let Some(Plan::Aggregate { aggregates, .. }) = plan.walk().nth(1) else { panic!("{plan:?}") };
    let calls = aggregates.iter().map(|(_, call)| (call.function.name(), call.arguments.len())).collect_vec();
    assert_eq!(calls, [("sum", 1), ("count", 1), ("count", 0)]);
}

#[test]
fn long_lists_are_data() {
    let list = predicate(&format!("small IN ({})", (0..10_000).join(", ")));
    assert!(matches!(&list.kind, ExprKind::In(_, values) if values.len() == 10_000));
    let rows = (0..20_000).map(|row| format!("(-{row}, upper('x'), DATE '2026-01-01')")).join(", ");
    assert!(matches!(analyze(&format!("VALUES {rows}")), Plan::Values { rows, .. } if rows.len() == 20_000));
}

#[test]
fn a_long_union_is_one_operator() {
    let plan = analyze(&(0..1_000).map(|branch| format!("SELECT {branch} FROM t")).join(" UNION ALL "));
    assert!(matches!(plan, Plan::Union { inputs, .. } if inputs.len() == 1_000));
}

#[test]
fn a_common_table_is_planned_once() {
    let levels = (1..40).map(|level| format!("c{level} AS (SELECT x.small FROM c{0} x, c{0} y)", level - 1));
    let plan = analyze(&format!("WITH c0 AS (SELECT * FROM t), {} SELECT * FROM c39", levels.format(", ")));
    assert_eq!(plan.walk().filter(|plan| matches!(plan, Plan::Scan(_))).count(), 1);
}

#[test]
fn a_chain_of_common_tables_past_the_limit_is_refused() {
    let levels = (1..2_000).map(|level| format!("c{level} AS (SELECT * FROM c{})", level - 1));
    let error =
        try_analyze(&format!("WITH c0 AS (SELECT 1), {} SELECT * FROM c1999", levels.format(", "))).unwrap_err();
    assert!(error.message().contains("nested more than"), "{error}");
}
