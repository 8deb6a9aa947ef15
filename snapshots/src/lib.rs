//! A scratch warehouse for the snapshots and the benchmarks. The snapshots are the `.snap` files here;
//! run with `INSTA_UPDATE=always` to rewrite them.

use skep::Session;
use tempfile::TempDir;

/// Its methods panic when a statement fails.
pub struct Warehouse {
    pub session: Session,
    folder: TempDir,
}

impl Warehouse {
    /// A new warehouse, after the statements of `script`.
    pub fn with(script: &str) -> Self {
        let folder = TempDir::new().expect("a scratch folder");
        let session = Session::open(&folder.path().join("warehouse")).expect("a new warehouse");
        let mut warehouse = Self { session, folder };
        warehouse.run("SET hive.local.time.zone=UTC");
        warehouse.run(script);
        warehouse
    }

    pub fn with_tpch(scale: f64) -> Self {
        let mut warehouse = Self::with("");
        skep_tpch::load(&mut warehouse.session, scale, warehouse.folder.path(), &|_| {}).expect("TPC-H's tables");
        warehouse.cached()
    }

    /// Puts every column in the cache, which takes two scans.
    pub fn cached(mut self) -> Self {
        for table in self.run("SHOW TABLES").lines().flat_map(|table| [table; 2]) {
            self.session.query(&format!("SELECT * FROM {table}")).expect("a readable table");
        }
        self
    }

    /// What the statements of `script` print.
    pub fn run(&mut self, script: &str) -> String {
        let run = |piece: skep::syntax::Piece| match self.session.query(&piece.text) {
            Ok(rows) => rows.text(),
            Err(error) => panic!("{}\n{error}", piece.text),
        };
        skep::syntax::split(script).into_iter().map(run).collect()
    }

    /// A query's rows in sorted order, or its error.
    pub fn outcome(&mut self, sql: &str) -> Result<Vec<String>, String> {
        let text = self.session.query(sql).map_err(|error| error.to_string())?.text();
        let mut rows: Vec<_> = text.lines().map(String::from).collect();
        rows.sort();
        Ok(rows)
    }
}
