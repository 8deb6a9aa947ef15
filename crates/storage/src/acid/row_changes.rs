//! Writes the outcome of UPDATE, DELETE or MERGE: deletions of old rows, and new rows.

use std::path::PathBuf;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Int32Type, Int64Type};
use arrow_array::{Array, ArrayRef, BooleanArray, RecordBatch, StructArray};
use arrow_select::filter::filter_record_batch;
use foldhash::HashMap;
use skep_catalog::Table;
use skep_column::datum_at;
use skep_types::{Arena, Error, Result, Settings, Value};

use super::event_file::{EventFile, EventFormat};
use super::names::{Kind, RowId};
use super::writes::Claim;
use crate::{Change, Destination, Distribution, TableWriter, Written};

/// Takes batches of: the new row's columns, unless there are only deletions; its partition keys; the old
/// row's `ROW__ID`, or NULL if there is none; whether to delete the old row; whether to insert the new one.
pub struct RowChanger {
    table: Arc<Table>,
    settings: Settings,
    inserter: TableWriter,
    /// By their partition's values: the old rows, and whether each is deleted.
    matched: HashMap<Vec<Value>, Vec<(RowId, bool)>>,
    rows: u64,
}

impl RowChanger {
    pub fn new(table: &Arc<Table>, settings: &Settings, change: &mut Change) -> Result<Self> {
        // An update may touch any number of partitions, or none.
        let mut settings = settings.clone();
        settings.set("hive.exec.max.dynamic.partitions", &usize::MAX.to_string());
        settings.set("hive.error.on.empty.partition", "false");
        let (partition, distribution) = (Vec::new(), Distribution::Together);
        let destination = Destination { table: table.clone(), partition, overwrite: false, distribution };
        let inserter = TableWriter::new(destination, &settings, change)?;
        Ok(Self { table: table.clone(), settings, inserter, matched: HashMap::default(), rows: 0 })
    }

    pub fn write(&mut self, batch: &RecordBatch, change: &mut Change) -> Result<()> {
        let [row @ .., ids, deletes, inserts] = batch.columns() else {
            return Err(Error::internal("a changed row has no id"));
        };
        let (deletes, inserts) = (deletes.as_boolean(), inserts.as_boolean());
        if let Some(ids) = ids.as_struct_opt() {
            self.note_matches(ids, &row[row.len() - self.table.partition_keys.len()..], deletes);
        }
        self.rows += (deletes.values() | inserts.values()).count_set_bits() as u64;
        if inserts.true_count() == 0 {
            return Ok(());
        }
        let inserted = filter_record_batch(batch, inserts).map_err(|cause| Error::internal(cause.to_string()))?;
        self.inserter.write(&inserted, change)
    }

    fn note_matches(&mut self, ids: &StructArray, keys: &[ArrayRef], deletes: &BooleanArray) {
        let [writes, numbers] = [0, 2].map(|at| ids.column(at).as_primitive::<Int64Type>());
        let properties = ids.column(1).as_primitive::<Int32Type>();
        let arena = Arena::new();
        let key = |at: usize| {
            let arena = &arena;
            keys.iter().map(move |key| datum_at(key, at, arena))
        };
        let old: Vec<_> = (0..ids.len()).filter(|&at| ids.is_valid(at)).collect();
        for together in old.chunk_by(|&a, &b| key(a).eq(key(b))) {
            let id = |at| RowId { write: writes.value(at), property: properties.value(at), row: numbers.value(at) };
            let matched = self.matched.entry(key(together[0]).map(Value::from).collect()).or_default();
            matched.extend(together.iter().map(|&at| (id(at), deletes.value(at))));
        }
    }

    /// Also gives the number of rows that were inserted, updated or deleted.
    pub fn finish(self, change: &mut Change) -> Result<(Written, u64)> {
        let Self { table, settings, inserter, matched, rows } = self;
        let written = inserter.finish(change)?;
        if matched.is_empty() {
            return Ok((written, rows));
        }
        let format = EventFormat::of(&table, &settings)?;
        let format =
            format.ok_or_else(|| Error::execution(format!("{} is not a transactional ORC table", table.name)))?;
        for (values, mut matched) in matched {
            matched.sort_unstable();
            let is_repeated = matched.array_windows().any(|[(id, _), (next, _)]| id == next);
            if is_repeated && settings.is_on("hive.merge.cardinality.check") {
                let message = format!(
                    "Cardinality Violation in Merge statement: a row of {} matches several source rows",
                    table.name
                );
                return Err(Error::execution(message).with_help("make the source's rows distinct in the columns of ON"));
            }
            let mut ids: Vec<_> = matched.into_iter().filter_map(|(id, deleted)| deleted.then_some(id)).collect();
            ids.dedup();
            if !ids.is_empty() {
                let folder = change.writes.snapshot.partition_folder(&table, values.into())?;
                delete(change, &table, folder, ids, &format)?;
            }
        }
        Ok((written, rows))
    }
}

fn delete(change: &mut Change, table: &Table, folder: PathBuf, ids: Vec<RowId>, format: &EventFormat) -> Result<()> {
    let directory = change.new_directory(table, &folder, Kind::DeleteDelta, Claim::Deletes(ids.clone()))?;
    let (path, write) = (directory.path(), directory.name.last);
    write_deletions(change, &path, ids.into_iter().map(|id| (id, write)).collect(), format)
}

/// Puts each deletion in the file of its row's bucket.
pub(super) fn write_deletions(
    change: &mut Change,
    directory: &std::path::Path,
    mut deletions: Vec<(RowId, i64)>,
    format: &EventFormat,
) -> Result<()> {
    deletions.sort_by_key(|&(id, _)| (id.bucket(), id));
    deletions.chunk_by(|(a, _), (b, _)| a.bucket() == b.bucket()).try_for_each(|deletions| {
        let mut file = EventFile::create(change, directory, deletions[0].0.bucket(), format)?;
        file.delete(deletions)?;
        file.finish()
    })
}
