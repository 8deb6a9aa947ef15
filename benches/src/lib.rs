//! The queries of the benchmarks, which are in `benches/stages.rs`. Run them with `cargo bench -p skep-benches`.

/// Each is named for the kind of kernel that takes most of its time, over TPC-H's tables.
pub const KERNELS: [(&str, &str); 6] = [
    ("filter", "SELECT count(*) FROM lineitem WHERE l_quantity < 24 AND l_discount > 0.05"),
    ("like", "SELECT count(*) FROM lineitem WHERE l_comment LIKE '%final%deposits%'"),
    ("few_groups", "SELECT l_shipmode, sum(l_extendedprice * (1 - l_discount)) FROM lineitem GROUP BY l_shipmode"),
    ("many_groups", "SELECT max(n) FROM (SELECT count(*) AS n FROM lineitem GROUP BY l_partkey, l_suppkey) g"),
    ("join", "SELECT sum(l_quantity * o_totalprice) FROM lineitem JOIN orders ON l_orderkey = o_orderkey"),
    ("top_n", "SELECT l_orderkey FROM lineitem ORDER BY l_extendedprice DESC LIMIT 10"),
];

/// A join of `tables` copies of `nation`, each to the one that `parent` names.
pub fn wide_join(tables: usize, parent: fn(usize) -> usize) -> String {
    let join = |table| format!(" JOIN nation n{table} ON n{table}.n_nationkey = n{}.n_regionkey", parent(table));
    format!("SELECT count(*) FROM nation n0{}", (1..tables).map(join).collect::<String>())
}
