//! The time of each stage: parsing, planning, compiling, and the kernels.

use std::time::Duration;

use criterion::{Criterion, criterion_group, criterion_main};
use skep::{Outcome, Rows};
use skep_benches::{KERNELS, wide_join};
use skep_snapshots::Warehouse;

const SCALE: f64 = 0.1;

fn stages(criterion: &mut Criterion) {
    let mut warehouse = Warehouse::with_tpch(SCALE);
    let tpch: Vec<_> = (1..=22).map(|number| skep_tpch::query(number, SCALE)).collect();
    criterion.bench_function("parsing/tpch", |bencher| {
        bencher.iter(|| tpch.iter().map(|query| warehouse.session.parse(query).unwrap()).collect::<Vec<_>>());
    });

    // A statement reports the time of its own stages, so each is measured as part of a real run.
    let mut measure = |name: &str, queries: &[String], part: fn(Outcome) -> Duration| {
        criterion.bench_function(name, |bencher| {
            bencher.iter_custom(|rounds| {
                let all = (0..rounds).flat_map(|_| queries);
                all.map(|query| part(warehouse.session.execute(query, &mut Rows::default()).unwrap())).sum()
            });
        });
    };
    measure("planning/constant", &["SELECT 1 + 1".into()], |outcome| outcome.planning);
    measure("planning/tpch", &tpch, |outcome| outcome.planning);
    measure("planning/chain_of_60", &[wide_join(60, |table| table - 1)], |outcome| outcome.planning);
    measure("planning/star_of_60", &[wide_join(60, |_| 0)], |outcome| outcome.planning);
    measure("compiling/tpch", &tpch, |outcome| outcome.compiling);
    for (name, query) in KERNELS {
        let running = |outcome: Outcome| outcome.total.saturating_sub(outcome.planning + outcome.compiling);
        measure(&format!("kernels/{name}"), &[query.into()], running);
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default().sample_size(10).warm_up_time(Duration::from_millis(500)).measurement_time(Duration::from_secs(2));
    targets = stages
}
criterion_main!(benches);
