//! What DESCRIBE FORMATTED and DESCRIBE EXTENDED add after the columns.

use std::fmt::Display;

use itertools::Itertools;
use jiff::tz::TimeZone;
use skep_catalog::{Column, Constraint, ConstraintKind, Partition, Properties, StorageDescriptor, Table, TableKind};
use skep_storage::layout::uri;

use super::sheet::{Sheet, yes_or_no};
use crate::sql;

/// As Java prints a map.
pub fn braced(properties: &Properties) -> String {
    format!("{{{}}}", properties.iter().map(|(name, value)| format!("{name}={value}")).join(", "))
}

/// As Java prints a list.
fn bracketed(items: impl IntoIterator<Item = impl Display>) -> String {
    format!("[{}]", items.into_iter().join(", "))
}

fn time(seconds: i64) -> String {
    let at = jiff::Timestamp::from_second(seconds).unwrap_or_default();
    at.to_zoned_datetime(TimeZone::system()).strftime("%a %b %d %T %Z %Y").to_string()
}

/// The number of buckets, their columns and their order.
fn bucketing(storage: &StorageDescriptor) -> (i64, String, String) {
    let buckets = storage.buckets.as_ref();
    let order = buckets.into_iter().flat_map(|buckets| &buckets.sorted_by);
    (
        buckets.map_or(-1, |buckets| buckets.count.into()),
        bracketed(buckets.into_iter().flat_map(|buckets| &buckets.columns)),
        bracketed(order.map(|sort| format!("Order(col:{}, order:{})", sort.name, u8::from(sort.ascending)))),
    )
}

pub fn formatted(sheet: &mut Sheet, table: &Table, partition: Option<&Partition>) {
    match partition {
        Some(partition) => partition_section(sheet, table, partition),
        None => table_section(sheet, table),
    }
    if partition.is_none() || !table.is_view() {
        storage_section(sheet, partition.map_or(&table.storage, |partition| &partition.storage));
    }
    if let (Some(view), None) = (&table.view, partition) {
        sheet.section(if table.is_view() { "View Information" } else { "Materialized View Information" });
        sheet.field("Original Query:", &view.original_text);
        sheet.field("Expanded Query:", &view.expanded_text);
        if table.kind == TableKind::MaterializedView {
            sheet.field("Rewrite Enabled:", yes_or_no(view.rewrite_enabled));
            sheet.section("Materialized View Source table information");
            sheet.row(&["Table name"]);
            view.sources.iter().sorted().for_each(|source| sheet.row(&[&source.to_string()]));
        }
    }
    constraint_sections(sheet, table);
}

fn table_section(sheet: &mut Sheet, table: &Table) {
    sheet.section("Detailed Table Information");
    sheet.field("Database:", &table.name.database);
    sheet.field("OwnerType:", &table.owner.kind);
    sheet.field("Owner:", &table.owner.name);
    sheet.field("CreateTime:", time(table.create_time));
    sheet.field("LastAccessTime:", "UNKNOWN");
    sheet.field("Retention:", 0);
    if !table.is_view() {
        sheet.field("Location:", uri(table.path()));
    }
    sheet.field("Table Type:", table.kind);
    sheet.properties("Table Parameters:", &table.properties);
}

fn partition_section(sheet: &mut Sheet, table: &Table, partition: &Partition) {
    sheet.section("Detailed Partition Information");
    sheet.field("Partition Value:", bracketed(&partition.values));
    sheet.field("Database:", &table.name.database);
    sheet.field("Table:", &table.name.table);
    sheet.field("CreateTime:", time(partition.create_time));
    sheet.field("LastAccessTime:", "UNKNOWN");
    sheet.field("Location:", if table.is_view() { "null".to_owned() } else { uri(partition.path()) });
    sheet.properties("Partition Parameters:", &partition.properties);
}

fn storage_section(sheet: &mut Sheet, storage: &StorageDescriptor) {
    let (count, columns, order) = bucketing(storage);
    sheet.section("Storage Information");
    sheet.field("SerDe Library:", if storage.serde.is_empty() { "null" } else { &storage.serde });
    sheet.field("InputFormat:", &storage.input_format);
    sheet.field("OutputFormat:", &storage.output_format);
    sheet.field("Compressed:", "No");
    sheet.field("Num Buckets:", count);
    sheet.field("Bucket Columns:", columns);
    sheet.field("Sort Columns:", order);
    if let Some(skew) = &storage.skew {
        if skew.stored_as_directories {
            sheet.field("Stored As SubDirectories:", "Yes");
        }
        sheet.field("Skewed Columns:", bracketed(skew.columns.iter().sorted()));
        sheet.field("Skewed Values:", bracketed(skew.values.iter().sorted().map(bracketed)));
        if !skew.locations.is_empty() {
            let locations = skew.locations.iter().map(|(values, location)| (bracketed(values), location.clone()));
            sheet.field("Skewed Value to Path:", braced(&locations.collect()));
        }
    }
    sheet.properties("Storage Desc Params:", &storage.serde_properties);
}

/// The position and title of a constraint's section.
fn section_of(constraint: &Constraint) -> (u8, &'static str) {
    match constraint.kind {
        ConstraintKind::PrimaryKey => (0, "Primary Key"),
        ConstraintKind::ForeignKey { .. } => (1, "Foreign Keys"),
        ConstraintKind::Unique => (2, "Unique Constraints"),
        ConstraintKind::NotNull => (3, "Not Null Constraints"),
        ConstraintKind::Default(_) => (4, "Default Constraints"),
        ConstraintKind::Check(_) => (5, "Check Constraints"),
    }
}

fn constraint_sections(sheet: &mut Sheet, table: &Table) {
    if !table.constraints.is_empty() {
        sheet.section("Constraints");
    }
    let sorted = table.constraints.iter().sorted_by_key(|constraint| (section_of(constraint), &constraint.name));
    for ((_, title), constraints) in &sorted.chunk_by(|constraint| section_of(constraint)) {
        sheet.section(title);
        sheet.field("Table:", &table.name);
        constraints.for_each(|constraint| constraint_rows(sheet, constraint));
    }
}

fn constraint_rows(sheet: &mut Sheet, constraint: &Constraint) {
    sheet.field("Constraint Name:", &constraint.name);
    let whole_table = constraint.columns.is_empty().then_some("null");
    for (position, column) in constraint.columns.iter().map(String::as_str).chain(whole_table).enumerate() {
        let (named, sequence) = (format!("Column Name:{column}"), format!("Key Sequence:{}", position + 1));
        match &constraint.kind {
            ConstraintKind::PrimaryKey | ConstraintKind::NotNull => sheet.field("Column Name:", column),
            ConstraintKind::Unique => sheet.row(&[&named, &sequence]),
            ConstraintKind::Default(value) => sheet.row(&[&named, &format!("Default Value:{value}")]),
            ConstraintKind::Check(condition) => sheet.row(&[&named, &format!("Check Value:{condition}")]),
            ConstraintKind::ForeignKey { parent, parent_columns } => {
                sheet.row(&[&format!("Parent Column Name:{parent}.{}", parent_columns[position]), &named, &sequence]);
            }
        }
    }
    if constraint.kind != ConstraintKind::PrimaryKey {
        sheet.row(&[]);
    }
}

/// The metastore's record on one line, as Thrift prints it.
pub fn extended(sheet: &mut Sheet, table: &Table, partition: Option<&Partition>) {
    let (database, name) = (&table.name.database, &table.name.table);
    let location = |path| if table.is_view() { "null".to_owned() } else { uri(path) };
    let (title, record) = if let Some(partition) = partition {
        let record = format!(
            "Partition(values:{}, dbName:{database}, tableName:{name}, createTime:{}, lastAccessTime:0, sd:{}, parameters:{})",
            bracketed(&partition.values),
            partition.create_time,
            storage_record(&partition.storage, &location(partition.path())),
            braced(&partition.properties),
        );
        ("Detailed Partition Information", record)
    } else {
        let (original, expanded) =
            table.view.as_ref().map_or(("null", "null"), |view| (&view.original_text, &view.expanded_text));
        let record = format!(
            "Table(tableName:{name}, dbName:{database}, owner:{}, createTime:{}, lastAccessTime:0, retention:0, sd:{}, \
             partitionKeys:{}, parameters:{}, viewOriginalText:{original}, viewExpandedText:{expanded}, tableType:{}, temporary:{})",
            table.owner.name,
            table.create_time,
            storage_record(&table.storage, &location(table.path())),
            column_records(&table.partition_keys),
            braced(&table.properties),
            table.kind,
            table.temporary,
        );
        ("Detailed Table Information", record)
    };
    sheet.row(&[]);
    sheet.field(title, sql::escape(&record, '"'));
    if !table.constraints.is_empty() {
        sheet.field("Constraints", table.constraints.iter().map(super::create::constraint).join("\n"));
    }
}

fn column_records(columns: &[Column]) -> String {
    bracketed(columns.iter().map(|Column { name, data_type, comment }| {
        format!("FieldSchema(name:{name}, type:{data_type}, comment:{})", comment.as_deref().unwrap_or("null"))
    }))
}

fn storage_record(storage: &StorageDescriptor, location: &str) -> String {
    let StorageDescriptor { input_format, output_format, serde, skew, .. } = storage;
    let (count, columns, order) = bucketing(storage);
    format!(
        "StorageDescriptor(cols:{}, location:{location}, inputFormat:{input_format}, outputFormat:{output_format}, compressed:false, \
         numBuckets:{count}, serdeInfo:SerDeInfo(name:null, serializationLib:{serde}, parameters:{}), bucketCols:{columns}, \
         sortCols:{order}, parameters:{{}}, skewedInfo:SkewedInfo(skewedColNames:{}, skewedColValues:{}), storedAsSubDirectories:{})",
        column_records(&storage.columns),
        braced(&storage.serde_properties),
        bracketed(skew.iter().flat_map(|skew| &skew.columns)),
        bracketed(skew.iter().flat_map(|skew| &skew.values).map(bracketed)),
        skew.as_ref().is_some_and(|skew| skew.stored_as_directories),
    )
}
