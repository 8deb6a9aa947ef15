//! The checks of strict mode that only the optimized plan can settle.

use std::sync::Arc;

use skep_catalog::Table;
use skep_plan::{Plan, Query};
use skep_types::{Error, Result, Settings};

use crate::code::Code;

const PARTITION_FILTER: &str = "hive.strict.checks.no.partition.filter";
const CARTESIAN_PRODUCT: &str = "hive.strict.checks.cartesian.product";

/// Refuses a scan of every partition and a join with no equality, where the settings forbid them.
pub fn check_strict_plan(optimized: &Query, tables: &[Arc<Table>], settings: &Settings) -> Result<()> {
    let (filters, products) = (settings.is_strict(PARTITION_FILTER), settings.is_strict(CARTESIAN_PRODUCT));
    if !filters && !products {
        return Ok(());
    }
    optimized.plan.walk().try_for_each(|plan| match plan {
        Plan::Scan(scan)
            if filters && scan.partition_filters.is_empty() && tables[scan.table.0 as usize].is_partitioned() =>
        {
            let error = Code::NoPartitionFilter.error(format!("the query reads every partition of {}", scan.name));
            Err(allowed_by(error, PARTITION_FILTER))
        }
        Plan::Join(join) if products && join.keys.is_empty() && !is_one_row(&join.left) && !is_one_row(&join.right) => {
            Err(allowed_by(Error::semantic("a join with no equality is a cartesian product"), CARTESIAN_PRODUCT))
        }
        _ => Ok(()),
    })
}

/// Says how to switch off the check that gave an error.
pub(crate) fn allowed_by(error: Error, check: &str) -> Error {
    error
        .with_help(format!("to allow it, set {check}=false with hive.mapred.mode unset, or hive.mapred.mode=nonstrict"))
}

fn is_one_row(mut plan: &Plan) -> bool {
    loop {
        match plan {
            Plan::Aggregate { keys, .. } => return keys.is_empty(),
            Plan::Values { rows, .. } => return rows.len() <= 1,
            Plan::Limit { count: Some(0 | 1), .. } | Plan::Sort { limit: Some(0 | 1), .. } => return true,
            Plan::Project { input, .. } | Plan::Filter { input, .. } => plan = input,
            _ => return false,
        }
    }
}
