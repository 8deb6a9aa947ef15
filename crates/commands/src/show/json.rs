//! The answers of SHOW and DESCRIBE when `hive.ddl.output.format` is `json`.

use itertools::Itertools;
use serde_json::{Value as Json, json};
use skep_catalog::{Column, Database, parse_partition_name};
use skep_storage::layout::uri;
use skep_types::{Error, Result};

use super::lines;
use crate::context::{Context, Outcome};

pub fn is_wanted(context: &Context) -> bool {
    context.settings.get("hive.ddl.output.format").is_some_and(|format| format.eq_ignore_ascii_case("json"))
}

pub fn refuse_if_wanted(context: &Context) -> Result<()> {
    if is_wanted(context) {
        return Err(Error::semantic("this statement has no JSON form").with_help("SET hive.ddl.output.format=text"));
    }
    Ok(())
}

fn answer(json: Json) -> Outcome {
    lines(&["json"], [json.to_string()])
}

/// One object, with the items as its only member.
pub fn list(member: &str, items: impl IntoIterator<Item = impl Into<Json>>) -> Outcome {
    answer(json!({ member: Json::from_iter(items) }))
}

pub fn partition(name: String) -> Json {
    let pairs = parse_partition_name(&name).unwrap_or_default();
    json!({
        "name": pairs.iter().map(|(key, value)| format!("{key}='{value}'")).join(","),
        "values": Json::from_iter(pairs.iter().map(|(key, value)| json!({"columnName": key, "columnValue": value}))),
    })
}

pub fn column(column: &Column) -> Json {
    without_nulls(json!({"name": column.name, "type": column.data_type.to_string(), "comment": column.comment}))
}

pub fn database(database: &Database, extended: bool) -> Outcome {
    answer(without_nulls(json!({
        "database": database.name,
        "comment": database.comment,
        "location": uri(database.location.as_ref()),
        "managedLocation": database.managed_location.as_ref().map(|location| uri(location.as_ref())),
        "owner": database.owner.name,
        "ownerType": database.owner.kind,
        "params": Some(&database.properties).filter(|properties| extended && !properties.is_empty()),
    })))
}

fn without_nulls(mut object: Json) -> Json {
    if let Json::Object(members) = &mut object {
        members.retain(|_, value| !value.is_null());
    }
    object
}
