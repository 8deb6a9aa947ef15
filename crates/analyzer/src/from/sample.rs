//! TABLESAMPLE.

use skep_catalog::Table;
use skep_plan::{Comparison, Expr, Plan, ScanField};
use skep_syntax::ast::{self, Sample};
use skep_types::{DataType, Error, Result, Value};

use crate::binder::Binder;
use crate::block::Clause;
use crate::code::Code;
use crate::expr::integer_literal;
use crate::scope::Scope;

impl Binder<'_> {
    pub(super) fn sampled(
        &mut self,
        (plan, mut scope): (Plan, Scope),
        table: Option<&Table>,
        sample: Option<&Sample>,
    ) -> Result<(Plan, Scope)> {
        let plan = match sample {
            None => plan,
            Some(Sample::Rows(count)) => Plan::Limit { input: Box::new(plan), offset: 0, count: Some(*count) },
            Some(Sample::Percent(percent)) => plan.filter(self.by_chance(*percent)?),
            Some(Sample::Bytes(length)) => self.leading_bytes(plan, *length)?,
            Some(Sample::Bucket { number, count, on }) => {
                if !(1..=*count).contains(number) || *count > i32::MAX as u64 {
                    return Err(Code::BucketOutOfRange.error(format!("there is no bucket {number} out of {count}")));
                }
                let keys = self.bucket_keys(&mut scope, table, on)?;
                let version = table.map_or(2, Table::bucketing_version);
                let hash = self.scalar(if version == 2 { "murmur_hash" } else { "hash" }, keys)?;
                let positive = self.scalar("&", vec![hash, integer_literal(i32::MAX, DataType::Int)])?;
                let bucket = self.scalar("%", vec![positive, integer_literal(*count, DataType::Int)])?;
                plan.filter(self.compare(Comparison::Equal, bucket, integer_literal(number - 1, DataType::Int))?)
            }
        };
        Ok((plan, scope))
    }

    fn bucket_keys(&mut self, scope: &mut Scope, table: Option<&Table>, on: &[ast::Expr]) -> Result<Vec<Expr>> {
        if !on.is_empty() {
            return self.within(scope, Clause::From, |binder| binder.exprs(on));
        }
        let Some((table, buckets)) = table.and_then(|table| Some((table, table.storage.buckets.as_ref()?))) else {
            let error = Code::NotBucketed.error("the table has no buckets to sample");
            return Err(error.with_help("say what to hash, as in TABLESAMPLE (BUCKET 1 OUT OF 4 ON id)"));
        };
        let ids: Vec<_> = scope.ids().collect();
        let key = |name: &String| table.columns().iter().position(|column| column.name.eq_ignore_ascii_case(name));
        Ok(buckets.columns.iter().filter_map(key).map(|position| self.columns.reference(ids[position])).collect())
    }

    fn by_chance(&mut self, percent: f64) -> Result<Expr> {
        if !(0.0..=100.0).contains(&percent) {
            return Err(Error::semantic("a sample's percentage must be from 0 to 100"));
        }
        let seed: i64 = self.settings().number("hive.sample.seednumber")?.unwrap_or(0);
        let chance = self.scalar("rand", vec![integer_literal(seed, DataType::BigInt)])?;
        self.compare(Comparison::Less, chance, Expr::literal(Value::Float(percent / 100.0), DataType::Double))
    }

    /// The rows that start within the first `length` bytes of their file.
    fn leading_bytes(&mut self, plan: Plan, length: u64) -> Result<Plan> {
        let Plan::Scan(mut scan) = plan else {
            return Err(Error::semantic("only a table can be sampled by length"));
        };
        let known = scan.columns.iter().find(|(_, field)| *field == ScanField::BlockOffset).map(|(id, _)| *id);
        let offset = known.unwrap_or_else(|| {
            let id = self.columns.add("block__offset__inside__file", DataType::BigInt);
            scan.columns.push((id, ScanField::BlockOffset));
            id
        });
        let length = integer_literal(length.min(i64::MAX as u64), DataType::BigInt);
        Ok(Plan::Scan(scan).filter(Expr::compare(Comparison::LessOrEqual, self.columns.reference(offset), length)))
    }
}
