//! EXPORT TABLE: a copy of a table's files and definition, in Hive's dump format.

use std::io::Write;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use skep_catalog::{Partition, Table};
use skep_storage::{Change, list_files};
use skep_syntax::ast::{Replication, TableOrPartition};
use skep_types::{Error, Result};

use super::dump;
use crate::context::{Context, refuse};
use crate::partition::Spec;
use crate::sql;
use crate::table::with_helper_table;

pub fn export(
    context: &Context,
    source: &TableOrPartition,
    path: &str,
    replication: Option<&Replication>,
) -> Result<()> {
    if replication.is_some() {
        return Err(Error::semantic("FOR REPLICATION is not supported"));
    }
    let table = context.existing_table(&source.name)?;
    if table.view.is_some() || table.temporary {
        return refuse(10090, format!("{} is a view or a temporary table, so it cannot be exported", table.name));
    }
    let folder = PathBuf::from(context.location(path)?);
    if folder.is_file() || folder.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
        return refuse(10027, format!("Invalid path: {} is not an empty folder", folder.display()));
    }
    let spec = Spec::new(context, &table, source.partition.as_ref())?;
    let mut partitions = if source.partition.is_some() { spec.existing()? } else { spec.partitions()? };
    let data = if table.is_partitioned() { folder.clone() } else { folder.join(dump::DATA) };
    let mut change = context.storage.change();
    change.create_folder(&data);
    if table.is_transactional() {
        write_current_rows(context, &spec, &data)?;
        partitions.iter_mut().for_each(|partition| partition.storage = table.storage.clone());
        partitions
            .iter()
            .for_each(|partition| change.create_folder(&data.join(table.partition_name(&partition.values))));
    } else if table.is_partitioned() {
        let copy =
            |each: &Partition| copy_files(&mut change, each.path(), &data.join(table.partition_name(&each.values)));
        partitions.iter().try_for_each(copy)?;
    } else {
        copy_files(&mut change, table.path(), &data)?;
    }
    let (mut file, staged) = change.create_file(&folder, dump::METADATA)?;
    file.write_all(dump::write(&table, &partitions).as_bytes()).map_err(|cause| Error::file(staged, cause))?;
    change.commit(Vec::new())
}

/// Copies the data files under one folder, at any depth, directly into another.
pub fn copy_files(change: &mut Change, from: &Path, to: &Path) -> Result<()> {
    change.create_folder(to);
    list_files(from)?.iter().try_for_each(|file| change.copy_file(&file.path, to, file.name()))
}

/// A transactional table's files mean nothing without its transactions, so a dump has its rows in plain files.
fn write_current_rows(context: &Context, spec: &Spec, folder: &Path) -> Result<()> {
    let model = Table { location: folder.display().to_string(), ..Table::clone(spec.table) };
    let columns = sql::columns(spec.table.all_columns().collect_vec());
    let (source, filter) = (sql::table(&spec.table.name), spec.filter());
    with_helper_table(context, model, Vec::new(), |dump| {
        context
            .run(&format!("INSERT INTO TABLE {} SELECT {columns} FROM {source} WHERE {filter}", sql::table(dump)))
            .map(drop)
    })
}
