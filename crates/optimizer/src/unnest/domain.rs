//! Decorrelates any subquery, after Neumann and Kemper's "Unnesting Arbitrary Queries".
//!
//! The *domain* is the distinct values of the outer columns that the subquery reads. The subquery is rewritten to
//! run for all of them at once, and each of its rows carries the values that it is for.

use skep_plan::{ColumnId, Columns, Comparison, Expr, ExprKind, JoinKind, Plan, SortKey, WindowCall, recurse};
use skep_types::{DataType, Result, Value};

use super::Unnester;
use crate::aggregate_calls::or_result_of_no_rows;
use crate::copy::{expose, pass_through};
use crate::rules::sides_open_to_filters;

/// Returns the conditions that match each outer row to the inner rows that are for it.
pub(super) fn decorrelate(
    unnester: &mut Unnester,
    outer: &mut Plan,
    inner: &mut Plan,
    correlated: &[ColumnId],
) -> Result<Vec<Expr>> {
    let mut domain = Domain { unnester, outer, correlated };
    let carried = domain.push(inner)?;
    Ok(domain.same(correlated, &carried))
}

struct Domain<'a, 'b> {
    unnester: &'a mut Unnester<'b>,
    outer: &'a mut Plan,
    correlated: &'a [ColumnId],
}

impl Domain<'_, '_> {
    /// A new copy of the domain, and its columns.
    fn values(&mut self) -> Result<(Plan, Vec<ColumnId>)> {
        let (copy, renaming) = self.unnester.duplicate(self.outer)?;
        let ids: Vec<_> = self.correlated.iter().map(|id| renaming[id]).collect();
        Ok((Plan::Aggregate { input: Box::new(copy), keys: self.kept(&ids), aggregates: Vec::new() }, ids))
    }

    fn kept(&self, ids: &[ColumnId]) -> Vec<(ColumnId, Expr)> {
        pass_through(ids.iter().copied(), self.unnester.columns)
    }

    fn references(&self, ids: &[ColumnId]) -> impl Iterator<Item = Expr> + use<> {
        self.kept(ids).into_iter().map(|(_, reference)| reference)
    }

    fn same(&self, these: &[ColumnId], those: &[ColumnId]) -> Vec<Expr> {
        let pairs = self.references(these).zip(self.references(those));
        pairs.map(|(this, that)| Expr::compare(Comparison::NullSafeEqual, this, that)).collect()
    }

    fn is_read_by(&self, plan: &Plan) -> bool {
        let free = plan.free_columns();
        self.correlated.iter().any(|id| free.contains(id))
    }

    /// Has the expressions read `carried` in place of the outer columns.
    fn redirect<'e>(&self, exprs: impl IntoIterator<Item = &'e mut Expr>, carried: &[ColumnId]) {
        let position = |id| self.correlated.iter().position(|outer| *outer == id);
        for expr in exprs {
            expr.substitute(&|id| Some(self.unnester.columns.reference(carried[position(id)?])));
        }
    }

    /// Rewrites `plan` to run for the whole domain. Returns the columns that carry the domain's values.
    fn push(&mut self, plan: &mut Plan) -> Result<Vec<ColumnId>> {
        if !self.is_read_by(plan) {
            let (values, carried) = self.values()?;
            *plan = plan.take().join(JoinKind::Inner, values, None);
            return Ok(carried);
        }
        match plan {
            Plan::Join(_) => return recurse(|| self.push_into_join(plan)),
            Plan::Union { columns, inputs } => {
                for (input, given) in inputs {
                    given.extend(recurse(|| self.push(input))?);
                }
                let carried: Vec<_> = self.correlated.iter().map(|id| self.unnester.columns.add_like(*id)).collect();
                columns.extend(&carried);
                return Ok(carried);
            }
            _ => {}
        }
        let mut order = match plan {
            Plan::Limit { input, .. } => take_order(input, self.unnester.columns),
            _ => Vec::new(),
        };
        let mut carried = Vec::new();
        for input in plan.inputs_mut() {
            carried = recurse(|| self.push(input))?;
        }
        self.redirect(plan.expressions_mut().into_iter().chain(order.iter_mut().map(|key| &mut key.expr)), &carried);
        match plan {
            Plan::Project { columns, .. } => columns.extend(self.kept(&carried)),
            Plan::Window { partition, .. } => partition.extend(self.references(&carried)),
            Plan::Aggregate { keys, .. } => {
                let had_keys = !keys.is_empty();
                keys.extend(self.kept(&carried));
                if !had_keys {
                    return self.add_empty_groups(plan, &carried);
                }
            }
            Plan::Sort { input, limit: None, .. } => *plan = input.take(),
            Plan::Sort { input, keys, limit } => {
                *plan = self.first_rows(input.take(), &carried, std::mem::take(keys), 0, *limit);
            }
            Plan::Limit { input, offset, count } => {
                *plan = self.first_rows(input.take(), &carried, order, *offset, *count);
            }
            _ => {}
        }
        Ok(carried)
    }

    fn push_into_join(&mut self, plan: &mut Plan) -> Result<Vec<ColumnId>> {
        let Plan::Join(join) = plan else { return Ok(Vec::new()) };
        let (left_is_open, right_is_open) = sides_open_to_filters(join.kind);
        let carried = if left_is_open && !self.is_read_by(&join.right) {
            self.push(&mut join.left)?
        } else if right_is_open && !self.is_read_by(&join.left) {
            self.push(&mut join.right)?
        } else {
            let (left, right) = (self.push(&mut join.left)?, self.push(&mut join.right)?);
            join.condition = Some(Expr::and(self.same(&left, &right).into_iter().chain(join.condition.take())));
            if join.kind == JoinKind::Full {
                self.redirect(plan.expressions_mut(), &left);
                return Ok(self.either(plan, &left, &right));
            }
            if left_is_open { left } else { right }
        };
        self.redirect(plan.expressions_mut(), &carried);
        Ok(carried)
    }

    /// A full join's row has the domain's values on whichever side is not padding.
    fn either(&mut self, plan: &mut Plan, left: &[ColumnId], right: &[ColumnId]) -> Vec<ColumnId> {
        let mut entries = self.kept(&plan.output());
        let carried: Vec<_> = left.iter().map(|id| self.unnester.columns.add_like(*id)).collect();
        for (id, (left, right)) in carried.iter().zip(self.references(left).zip(self.references(right))) {
            let data_type = left.data_type.clone();
            entries.push((*id, Expr::new(ExprKind::Coalesce(vec![left, right]), data_type)));
        }
        *plan = plan.take().project(entries);
        carried
    }

    /// An aggregate that had no keys gives a row even for the values of the domain that have no input.
    fn add_empty_groups(&mut self, plan: &mut Plan, grouped: &[ColumnId]) -> Result<Vec<ColumnId>> {
        let (values, carried) = self.values()?;
        let mut entries = self.kept(&carried);
        if let Plan::Aggregate { aggregates, .. } = plan {
            for (id, call) in aggregates {
                let padded = self.unnester.columns.add_like(*id);
                let result = or_result_of_no_rows(self.unnester.columns.reference(padded), call)?;
                entries.push((std::mem::replace(id, padded), result));
            }
        }
        let condition = Expr::and(self.same(&carried, grouped));
        *plan = values.join(JoinKind::Left, plan.take(), Some(condition)).project(entries);
        Ok(carried)
    }

    /// A limit for each value of the domain.
    fn first_rows(
        &mut self,
        input: Plan,
        by: &[ColumnId],
        order: Vec<SortKey>,
        offset: u64,
        count: Option<u64>,
    ) -> Plan {
        let id = self.unnester.columns.add("row_number", DataType::Int);
        let number = self.unnester.columns.reference(id);
        let bound = |comparison, rows: u64| {
            let rows = Value::Int(rows.min(i32::MAX as u64).into());
            Expr::compare(comparison, number.clone(), Expr::literal(rows, DataType::Int))
        };
        let after = (offset > 0).then(|| bound(Comparison::Greater, offset));
        let within = count.map(|count| bound(Comparison::LessOrEqual, offset.saturating_add(count)));
        let (partition, calls) = (self.references(by).collect(), vec![(id, WindowCall::RowNumber)]);
        Plan::Window { input: Box::new(input), partition, order, calls }
            .filter(Expr::and(after.into_iter().chain(within)))
    }
}

/// Takes the sort from under a limit and returns its keys, which the limit's input then gives.
fn take_order(input: &mut Plan, names: &Columns) -> Vec<SortKey> {
    match input {
        Plan::Sort { input: sorted, keys, limit: None } => {
            let keys = std::mem::take(keys);
            *input = sorted.take();
            keys
        }
        Plan::Filter { input, .. } => recurse(|| take_order(input, names)),
        Plan::Project { input, columns } => {
            let keys = recurse(|| take_order(input, names));
            expose(columns, input, keys.iter().map(|key| &key.expr), names);
            keys
        }
        _ => Vec::new(),
    }
}
