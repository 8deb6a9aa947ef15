//! `skep bench`: generates a benchmark's data, loads it, and times its queries.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use clap::{Args, Subcommand, value_parser};
use comfy_table::CellAlignment;
use skep::types::{Error, Result};
use skep::{Outcome, Rows, Session};

use crate::activity::progress_bar;
use crate::printer::new_table;
use crate::runner::time;

#[derive(Subcommand)]
pub enum Benchmark {
    /// The 22 queries of TPC-H, on ORC tables
    Tpch(Options),
}

#[derive(Args)]
pub struct Options {
    /// The scale factor: about this many gigabytes of text
    #[arg(long, default_value_t = 1.0, value_parser = scale)]
    scale: f64,
    /// Run only these queries
    #[arg(long, value_name = "N,N", value_delimiter = ',', value_parser = value_parser!(u8).range(1..=22))]
    only: Vec<u8>,
    /// How often to run each query. The first run reads the files, and the second fills the column cache
    #[arg(long, default_value_t = 4, value_parser = value_parser!(u32).range(1..))]
    runs: u32,
    /// Keep the tables in this warehouse, and use those that are there [default: a temporary one]
    #[arg(long, value_name = "DIR")]
    warehouse: Option<PathBuf>,
    /// The database for the tables [default: tpch_ and the scale]
    #[arg(long, value_name = "NAME")]
    database: Option<String>,
}

fn scale(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|scale| (0.001..=10_000.0).contains(scale)).ok_or("expected a number from 0.001 to 10000")
}

pub fn run(Benchmark::Tpch(options): Benchmark) -> Result<()> {
    let scratch = tempfile::tempdir().map_err(|cause| Error::file(std::env::temp_dir(), cause))?;
    let mut session = Session::open(&options.warehouse.unwrap_or_else(|| scratch.path().join("warehouse")))?;
    let database = options.database.unwrap_or_else(|| format!("tpch_{}", options.scale).replace('.', "_"));
    let database = format!("`{}`", database.replace('`', "``"));
    session.query(&format!("CREATE DATABASE IF NOT EXISTS {database}"))?;
    session.query(&format!("USE {database}"))?;

    let started = Instant::now();
    let bar = progress_bar(skep_tpch::TABLE_COUNT as u64);
    let rows = skep_tpch::load(&mut session, options.scale, scratch.path(), &|table| {
        bar.set_message(format!("loading {table}"));
        bar.inc(1);
    })?;
    bar.finish_and_clear();
    if rows > 0 {
        println!("Generated and loaded {} rows in {}", indicatif::HumanCount(rows), time(started.elapsed()));
    }

    let numbers = if options.only.is_empty() { (1..=22).collect() } else { options.only };
    let mut table = new_table(["query", "rows", "first run", "best run", "of which planning", "and compiling"]);
    let mut totals = [Duration::ZERO; 4];
    let bar = progress_bar(numbers.len() as u64);
    for number in bar.wrap_iter(numbers.into_iter()) {
        bar.set_message(format!("query {number}"));
        let query = skep_tpch::query(number, options.scale);
        let (rows, first) = measure(&mut session, &query)?;
        let mut best = first;
        for _ in 1..options.runs {
            best = std::cmp::min_by_key(best, measure(&mut session, &query)?.1, |outcome| outcome.total);
        }
        let times = [first.total, best.total, best.planning, best.compiling];
        totals = std::array::from_fn(|column| totals[column] + times[column]);
        table.add_row([number.to_string(), rows.to_string()].into_iter().chain(times.map(time)));
    }
    bar.finish_and_clear();
    table.add_row(["all".to_owned(), String::new()].into_iter().chain(totals.map(time)));
    table.column_iter_mut().for_each(|column| column.set_cell_alignment(CellAlignment::Right));
    println!("{table}");
    Ok(())
}

/// The query's row count and its cost.
fn measure(session: &mut Session, query: &str) -> Result<(usize, Outcome)> {
    let mut rows = Rows::default();
    let outcome = session.execute(query, &mut rows)?;
    Ok((rows.batches.iter().map(|batch| batch.num_rows()).sum(), outcome))
}
