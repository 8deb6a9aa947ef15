//! RENAME TO. A managed table in its usual folder takes its files along.

use std::sync::Arc;

use skep_catalog::{Change, ConstraintKind, Table, TableKind};
use skep_storage::check_not_shared;
use skep_syntax::ast::ObjectName;
use skep_types::{Error, Result};

use crate::context::Context;
use crate::table::{is_free, usual_location};

pub fn rename(context: &Context, old: &Arc<Table>, name: &ObjectName) -> Result<()> {
    let mut new = Table { name: context.table_name(name), ..Table::clone(old) };
    if new.name == old.name {
        return Ok(());
    }
    is_free(context, name, old.temporary, false)?;
    super::mark_modified(context, &mut new.properties);
    let (mut files, mut changes) = (context.storage.change(), Vec::new());
    let is_managed = matches!(old.kind, TableKind::Managed | TableKind::MaterializedView) && !old.temporary;
    if is_managed && old.location == usual_location(context, old)? {
        new.location = usual_location(context, &new)?;
        check_not_shared(context.catalog, [old.path()], |other| other.id == old.id)?;
        files.rename(old.path(), new.path())?;
        let mut partitions = context.catalog.partitions(old, &[])?;
        for partition in &mut partitions {
            if let Ok(inside) = partition.path().strip_prefix(old.path()) {
                partition.location = new.path().join(inside).display().to_string();
            }
        }
        changes.push(Change::PutPartitions { table: old.clone(), partitions });
    }
    let new_name = new.name.clone();
    let follow = |table: &mut Table| {
        for constraint in &mut table.constraints {
            match &mut constraint.kind {
                ConstraintKind::ForeignKey { parent, .. } if *parent == old.name => parent.clone_from(&new_name),
                _ => {}
            }
        }
    };
    follow(&mut new);
    changes.push(Change::AlterTable { old: old.clone(), new: Arc::new(new) });
    for other in context.catalog.all_tables()?.into_iter().filter(|other| other.id != old.id && !old.temporary) {
        if other.kind == TableKind::MaterializedView && other.view.iter().any(|view| view.sources.contains(&old.name)) {
            return Err(Error::semantic(format!("{} is used by the materialized view {}", old.name, other.name)));
        }
        let mut followed = Table::clone(&other);
        follow(&mut followed);
        if followed.constraints != other.constraints {
            changes.push(Change::AlterTable { old: other, new: Arc::new(followed) });
        }
    }
    files.commit(changes)
}
