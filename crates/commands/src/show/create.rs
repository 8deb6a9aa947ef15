//! SHOW CREATE: the statement that makes a table, view or database again.

use std::path::Path;

use itertools::Itertools;
use skep_catalog::{
    BasicStatistics, Column, Constraint, ConstraintKind, Database, Properties, StorageDescriptor, Table, TableKind,
};
use skep_storage::layout::uri;

use crate::context::Context;
use crate::sql;

pub fn database(database: &Database) -> String {
    let mut parts = vec![format!("CREATE DATABASE {}", sql::name(&database.name))];
    parts.extend(database.comment.as_ref().map(|comment| format!("COMMENT\n  {}", sql::text(comment))));
    parts.push(location("LOCATION", &database.location));
    parts.extend(database.managed_location.as_ref().map(|managed| location("MANAGEDLOCATION", managed)));
    parts.extend(properties("WITH DBPROPERTIES (", &database.properties));
    parts.join("\n")
}

pub fn table(context: &Context, table: &Table, qualified: bool) -> String {
    let is_elsewhere = qualified || table.name.database != context.database;
    let name = if is_elsewhere { sql::table(&table.name) } else { sql::name(&table.name.table) };
    let temporary = if table.temporary { "TEMPORARY " } else { "" };
    let mut parts = vec![match table.kind {
        TableKind::View => format!("CREATE {temporary}VIEW {name}{}", view_columns(table)),
        TableKind::MaterializedView => {
            let rewrites = table.view.as_ref().is_some_and(|view| view.rewrite_enabled);
            format!("CREATE MATERIALIZED VIEW {name}{}", if rewrites { "" } else { " DISABLE REWRITE" })
        }
        kind => {
            let is_apart = |each: &&Constraint| !is_on_column(each);
            let columns = table.columns().iter().map(|each| column(table, each));
            let items = columns.chain(table.constraints.iter().filter(is_apart).map(constraint)).join(", \n  ");
            format!(
                "CREATE {temporary}{}TABLE {name}(\n  {items})",
                if kind == TableKind::External { "EXTERNAL " } else { "" }
            )
        }
    }];
    parts.extend(table.property("comment").map(|comment| format!("COMMENT {}", sql::text(comment))));
    if table.is_partitioned() {
        parts.push(match table.view {
            Some(_) => format!("PARTITIONED ON ({})", sql::columns(&table.partition_keys)),
            None => format!(
                "PARTITIONED BY ( \n  {})",
                table.partition_keys.iter().map(|key| column(table, key)).join(", \n  ")
            ),
        });
    }
    if !table.is_view() {
        parts.extend(storage(&table.storage));
        parts.extend(
            (!table.temporary || table.kind == TableKind::External).then(|| location("LOCATION", &table.location)),
        );
    }
    let mut shown = table.properties.clone();
    shown.retain(|name, _| {
        !["comment", "EXTERNAL"].iter().chain(&BasicStatistics::PROPERTIES).any(|hidden| hidden == name)
    });
    if table.is_view() {
        shown.remove("transient_lastDdlTime");
    }
    parts.extend(properties("TBLPROPERTIES (", &shown));
    match &table.view {
        Some(view) => format!("{} AS {}", parts.join("\n"), view.expanded_text),
        None => parts.join("\n"),
    }
}

fn location(keyword: &str, location: &str) -> String {
    format!("{keyword}\n  {}", sql::text(&uri(Path::new(location))))
}

fn properties(opening: &str, properties: &Properties) -> Option<String> {
    let mut pairs = properties.iter().map(|(name, value)| format!("{}={}", sql::text(name), sql::text(value)));
    (!properties.is_empty()).then(|| format!("{opening}\n  {})", pairs.join(", \n  ")))
}

fn comment(column: &Column) -> String {
    column.comment.as_ref().map(|comment| format!(" COMMENT {}", sql::text(comment))).unwrap_or_default()
}

/// A view's query names its columns, so they are listed only to carry comments.
fn view_columns(view: &Table) -> String {
    if view.all_columns().all(|column| column.comment.is_none()) {
        return String::new();
    }
    format!(" ({})", view.all_columns().map(|column| sql::name(&column.name) + &comment(column)).join(", "))
}

fn is_on_column(constraint: &Constraint) -> bool {
    matches!(constraint.kind, ConstraintKind::NotNull | ConstraintKind::Default(_))
}

fn column(table: &Table, column: &Column) -> String {
    let own = table.constraints.iter().filter(|each| is_on_column(each) && each.columns.contains(&column.name));
    let own = own.map(|each| format!(" {}", constraint(each))).join("");
    format!("{} {}{own}{}", sql::name(&column.name), sql::data_type(&column.data_type), comment(column))
}

pub fn constraint(constraint: &Constraint) -> String {
    let list = |names: &[String]| names.iter().map(|name| sql::name(name)).join(", ");
    let columns = list(&constraint.columns);
    let body = match &constraint.kind {
        ConstraintKind::PrimaryKey => format!("PRIMARY KEY ({columns})"),
        ConstraintKind::Unique => format!("UNIQUE ({columns})"),
        ConstraintKind::ForeignKey { parent, parent_columns } => {
            format!("FOREIGN KEY ({columns}) REFERENCES {}({})", sql::table(parent), list(parent_columns))
        }
        ConstraintKind::NotNull => "NOT NULL".to_owned(),
        ConstraintKind::Default(value) => format!("DEFAULT {value}"),
        ConstraintKind::Check(condition) => format!("CHECK ({condition})"),
    };
    let (enable, rely) =
        (if constraint.enabled { "ENABLE" } else { "DISABLE" }, if constraint.rely { "RELY" } else { "NORELY" });
    format!("CONSTRAINT {} {body} {enable} {rely}", sql::name(&constraint.name))
}

fn storage(storage: &StorageDescriptor) -> Vec<String> {
    let mut parts = Vec::new();
    if let Some(buckets) = &storage.buckets {
        parts.push(format!(
            "CLUSTERED BY ( \n  {}) ",
            buckets.columns.iter().map(|name| sql::bare_name(name)).join(", \n  ")
        ));
        if !buckets.sorted_by.is_empty() {
            let mut order = buckets
                .sorted_by
                .iter()
                .map(|by| sql::bare_name(&by.name) + if by.ascending { " ASC" } else { " DESC" });
            parts.push(format!("SORTED BY ( \n  {}) ", order.join(", \n  ")));
        }
        parts.push(format!("INTO {} BUCKETS", buckets.count));
    }
    if let Some(skew) = &storage.skew {
        let mut values =
            skew.values.iter().map(|values| format!("({})", values.iter().map(|value| sql::text(value)).join(",")));
        parts.push(format!(
            "SKEWED BY ({})\n  ON ({})",
            skew.columns.iter().map(|name| sql::bare_name(name)).join(","),
            values.join(",")
        ));
        parts.extend(skew.stored_as_directories.then(|| "  STORED AS DIRECTORIES".to_owned()));
    }
    parts.push(format!("ROW FORMAT SERDE \n  {} ", sql::text(&storage.serde)));
    let mut shown = storage.serde_properties.clone();
    shown.retain(|name, value| (name.as_str(), value.as_str()) != ("serialization.format", "1"));
    parts.extend(properties("WITH SERDEPROPERTIES ( ", &shown).map(|clause| clause + " "));
    let (input, output) = (sql::text(&storage.input_format), sql::text(&storage.output_format));
    parts.push(format!("STORED AS INPUTFORMAT \n  {input} \nOUTPUTFORMAT \n  {output}"));
    parts
}
