//! CREATE VIEW, ALTER VIEW AS, and the definition of a materialized view.

use std::sync::Arc;

use itertools::Itertools;
use skep_catalog::{Change, Column, StorageDescriptor, Table, TableKind, View};
use skep_syntax::ast::{CreateMaterializedView, CreateView, Ident, ObjectName, Query};
use skep_types::{Error, Result};

use crate::context::{Context, refuse};
use crate::table::{self, check_table, column_position, is_free, new_table, touch};

pub fn create(context: &Context, create: &CreateView) -> Result<()> {
    if create.or_replace && create.if_not_exists {
        return Err(Error::semantic("CREATE VIEW takes OR REPLACE or IF NOT EXISTS, not both"));
    }
    let is_new = is_free(context, &create.name, create.temporary, create.if_not_exists || create.or_replace)?;
    if !is_new && create.if_not_exists {
        return Ok(());
    }
    let name = context.table_name(&create.name);
    let old = if create.temporary { context.catalog.table(&name)? } else { context.catalog.stored_table(&name)? };
    let old = old.filter(|_| !is_new);
    let mut view = match &old {
        Some(old) => replaceable(old)?,
        None => {
            let StorageDescriptor { input_format, output_format, .. } =
                table::with_format(context.settings, "textfile")?;
            let storage = StorageDescriptor { input_format, output_format, ..StorageDescriptor::default() };
            Table { kind: TableKind::View, temporary: create.temporary, ..new_table(context, name, storage) }
        }
    };
    set_query(context, &mut view, &create.query, &create.columns)?;
    split_partition_keys(&mut view, &create.partitioned_on)?;
    view.properties.extend(create.properties.iter().cloned());
    view.properties.extend(create.comment.iter().map(|comment| ("comment".to_owned(), comment.clone())));
    save(context, old, view)
}

pub fn replace_query(context: &Context, name: &ObjectName, query: &Query) -> Result<()> {
    let old = context.existing_table(name).map_err(|error| error.with_code(10216))?;
    let mut view = replaceable(&old)?;
    set_query(context, &mut view, query, &[])?;
    save(context, Some(old), view)
}

/// The table that will hold a materialized view, checked but not saved. Nothing if IF NOT EXISTS finds one.
pub fn define_materialized_view(context: &Context, create: &CreateMaterializedView) -> Result<Option<Table>> {
    if !is_free(context, &create.name, false, create.if_not_exists)? {
        return Ok(None);
    }
    let (row_format, file_format) = (create.storage.row_format.as_ref(), create.storage.file_format.as_ref());
    let storage = if row_format.is_some() || file_format.is_some() {
        table::storage_descriptor(context.settings, row_format, file_format)?
    } else {
        table::with_format(context.settings, context.settings.get("hive.materializedview.fileformat").unwrap_or("orc"))?
    };
    let mut view = new_table(context, context.table_name(&create.name), storage);
    view.kind = TableKind::MaterializedView;
    set_query(context, &mut view, &create.query, &[])?;
    view.view.iter_mut().for_each(|definition| definition.rewrite_enabled = create.rewrite);
    table::move_to_partition_keys(&mut view, &create.partitioned_on)?;
    view.properties.insert("bucketing_version".to_owned(), "2".to_owned());
    view.properties.extend(create.storage.properties.iter().cloned());
    view.properties.extend(create.comment.iter().map(|comment| ("comment".to_owned(), comment.clone())));
    set_arrangement(&mut view, create)?;
    table::transactional::normalize(&mut view);
    table::finish_definition(context, &mut view, create.storage.location.as_deref(), true)?;
    Ok(Some(view))
}

/// Records CLUSTERED, DISTRIBUTED and SORTED ON in the properties where Hive keeps them.
fn set_arrangement(view: &mut Table, create: &CreateMaterializedView) -> Result<()> {
    if create.distributed_on.is_empty() != create.sorted_on.is_empty() {
        return Err(Error::semantic("DISTRIBUTED ON and SORTED ON go together"));
    }
    let lists = [("distribute", &create.distributed_on), ("sort", &create.sorted_on)];
    for (what, names) in lists.map(|(what, names)| (what, if names.is_empty() { &create.clustered_on } else { names }))
    {
        names.iter().try_for_each(|name| column_position(view.columns(), name).map(drop))?;
        if !names.is_empty() {
            let list = serde_json::Value::from_iter(names.iter().map(|name| name.name.as_str()));
            view.properties.insert(format!("materializedview.{what}.columns"), list.to_string());
        }
    }
    Ok(())
}

fn replaceable(old: &Table) -> Result<Table> {
    match old.kind {
        TableKind::View => Ok(old.clone()),
        TableKind::MaterializedView => refuse(10401, format!("{} is a materialized view, not a view", old.name)),
        _ => refuse(10218, format!("{} is a table, not a view", old.name)),
    }
}

fn set_query(context: &Context, view: &mut Table, query: &Query, named: &[(Ident, Option<String>)]) -> Result<()> {
    let analyzed =
        context.queries.analyze_view(query, &view.name, &named.iter().map(|(name, _)| name.clone()).collect_vec())?;
    if !named.is_empty() && named.len() != analyzed.fields.len() {
        return refuse(
            10089,
            format!("the view names {} columns, and its query has {}", named.len(), analyzed.fields.len()),
        );
    }
    for name in &analyzed.sources {
        let Some(source) = context.catalog.table(name)? else { continue };
        let reason = match source.kind {
            _ if source.name == view.name => "itself",
            _ if source.temporary && !view.temporary => "a temporary table",
            TableKind::MaterializedView if !view.temporary => "a materialized view",
            _ => continue,
        };
        return Err(Error::semantic(format!("the view {} cannot read {reason}: {name}", view.name)).at(query.span));
    }
    let columns = analyzed.fields.into_iter().enumerate().map(|(position, field)| match named.get(position) {
        Some((name, comment)) => {
            Column { name: name.name.clone(), data_type: field.data_type, comment: comment.clone() }
        }
        None => Column::new(field.name.to_lowercase(), field.data_type),
    });
    Arc::make_mut(&mut view.storage).columns = columns.collect();
    view.partition_keys.clear();
    view.view = Some(View {
        original_text: context.source(query.span).to_owned(),
        expanded_text: analyzed.expanded_text,
        database: context.database.to_owned(),
        sources: analyzed.sources.into_iter().unique().collect(),
        rewrite_enabled: false,
    });
    Ok(())
}

fn split_partition_keys(view: &mut Table, names: &[Ident]) -> Result<()> {
    let first_key = view.columns().len().saturating_sub(names.len());
    if !view.columns()[first_key..].iter().map(|column| &column.name).eq(names.iter().map(|name| &name.name)) {
        return refuse(10093, "PARTITIONED ON must list the view's last columns, in order");
    }
    if first_key == 0 {
        return refuse(10092, "a view needs at least one column that is not a partition column");
    }
    view.partition_keys = Arc::make_mut(&mut view.storage).columns.split_off(first_key);
    Ok(())
}

fn save(context: &Context, old: Option<Arc<Table>>, mut view: Table) -> Result<()> {
    check_table(&view)?;
    touch(&mut view.properties);
    let Some(old) = old else { return context.catalog.commit([Change::CreateTable(Arc::new(view))]) };
    if old.partition_keys != view.partition_keys && !context.catalog.partition_values(&old, &[])?.is_empty() {
        return refuse(10217, format!("{} has partitions, so its partition columns cannot change", old.name));
    }
    context.catalog.commit([Change::AlterTable { old, new: Arc::new(view) }])
}
