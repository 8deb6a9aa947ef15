//! TPC-H's tables: generated as text, and loaded into ORC as a user would.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use rayon::prelude::*;
use skep::types::{Error, Result};
use skep::{Rows, Session};
use tpchgen::generators::*;

pub const TABLE_COUNT: usize = 8;

/// So that all cores generate, and a file holds about 50 MB of `lineitem`.
const PARTS_PER_SCALE: f64 = 16.0;

struct Table {
    name: &'static str,
    columns: &'static str,
    /// Writes one of some parts at a scale.
    generate: fn(&Path, f64, i32, i32) -> io::Result<()>,
    scales: bool,
}

const TABLES: [Table; TABLE_COUNT] = [
    Table {
        name: "region",
        columns: "r_regionkey INT, r_name STRING, r_comment STRING",
        generate: |path, scale, part, parts| write_rows(path, RegionGenerator::new(scale, part, parts).iter()),
        scales: false,
    },
    Table {
        name: "nation",
        columns: "n_nationkey INT, n_name STRING, n_regionkey INT, n_comment STRING",
        generate: |path, scale, part, parts| write_rows(path, NationGenerator::new(scale, part, parts).iter()),
        scales: false,
    },
    Table {
        name: "supplier",
        columns: "s_suppkey BIGINT, s_name STRING, s_address STRING, s_nationkey INT, s_phone STRING, \
            s_acctbal DECIMAL(15,2), s_comment STRING",
        generate: |path, scale, part, parts| write_rows(path, SupplierGenerator::new(scale, part, parts).iter()),
        scales: true,
    },
    Table {
        name: "customer",
        columns: "c_custkey BIGINT, c_name STRING, c_address STRING, c_nationkey INT, c_phone STRING, \
            c_acctbal DECIMAL(15,2), c_mktsegment STRING, c_comment STRING",
        generate: |path, scale, part, parts| write_rows(path, CustomerGenerator::new(scale, part, parts).iter()),
        scales: true,
    },
    Table {
        name: "part",
        columns: "p_partkey BIGINT, p_name STRING, p_mfgr STRING, p_brand STRING, p_type STRING, p_size INT, \
            p_container STRING, p_retailprice DECIMAL(15,2), p_comment STRING",
        generate: |path, scale, part, parts| write_rows(path, PartGenerator::new(scale, part, parts).iter()),
        scales: true,
    },
    Table {
        name: "partsupp",
        columns: "ps_partkey BIGINT, ps_suppkey BIGINT, ps_availqty INT, ps_supplycost DECIMAL(15,2), ps_comment STRING",
        generate: |path, scale, part, parts| write_rows(path, PartSuppGenerator::new(scale, part, parts).iter()),
        scales: true,
    },
    Table {
        name: "orders",
        columns: "o_orderkey BIGINT, o_custkey BIGINT, o_orderstatus STRING, o_totalprice DECIMAL(15,2), \
            o_orderdate DATE, o_orderpriority STRING, o_clerk STRING, o_shippriority INT, o_comment STRING",
        generate: |path, scale, part, parts| write_rows(path, OrderGenerator::new(scale, part, parts).iter()),
        scales: true,
    },
    Table {
        name: "lineitem",
        columns: "l_orderkey BIGINT, l_partkey BIGINT, l_suppkey BIGINT, l_linenumber INT, l_quantity DECIMAL(15,2), \
            l_extendedprice DECIMAL(15,2), l_discount DECIMAL(15,2), l_tax DECIMAL(15,2), l_returnflag STRING, \
            l_linestatus STRING, l_shipdate DATE, l_commitdate DATE, l_receiptdate DATE, l_shipinstruct STRING, \
            l_shipmode STRING, l_comment STRING",
        generate: |path, scale, part, parts| write_rows(path, LineItemGenerator::new(scale, part, parts).iter()),
        scales: true,
    },
];

fn write_rows(path: &Path, mut rows: impl Iterator<Item: Display>) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 20, File::create(path)?);
    rows.try_for_each(|row| writeln!(out, "{row}"))?;
    out.flush()
}

/// Makes the tables that the current database lacks, and gives the number of rows that went into them.
///
/// The text goes through the `scratch` folder. `progress` hears of each table as its turn comes.
pub fn load(session: &mut Session, scale: f64, scratch: &Path, progress: &dyn Fn(&str)) -> Result<u64> {
    let existing = session.query("SHOW TABLES")?.text();
    let mut loaded = 0;
    for Table { name, columns, generate, scales } in TABLES {
        if existing.lines().any(|table| table == name) {
            continue;
        }
        progress(name);
        let folder = scratch.join(name);
        let parts = if scales { (scale * PARTS_PER_SCALE).ceil() as i32 } else { 1 };
        let write_part = |part| generate(&folder.join(format!("{part:06}")), scale, part, parts);
        let generated = fs::create_dir(&folder).and_then(|()| (1..=parts).into_par_iter().try_for_each(write_part));
        generated.map_err(|cause| Error::file(&folder, cause))?;

        let location = folder.to_string_lossy().replace('\\', "\\\\").replace('\'', "\\'");
        session.query(&format!(
            "CREATE TEMPORARY EXTERNAL TABLE {name}_text ({columns}) \
             ROW FORMAT DELIMITED FIELDS TERMINATED BY '|' LOCATION '{location}'"
        ))?;
        let copy = format!("CREATE TABLE {name} STORED AS ORC AS SELECT * FROM {name}_text");
        loaded += session.execute(&copy, &mut Rows::default())?.rows_written.unwrap_or(0);
        session.query(&format!("DROP TABLE {name}_text"))?;
        fs::remove_dir_all(&folder).map_err(|cause| Error::file(&folder, cause))?;
    }
    Ok(loaded)
}
