//! Expressions: the dispatch on their kind, and three-valued logic.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I8;
use cranelift_codegen::ir::{Block, InstBuilder, Value};
use skep_plan::{Expr, ExprKind, recurse};
use skep_types::{DataType, Datum, Error, Result};

use super::Emitter;
use super::value::Val;
use crate::{Format, Shape, Slot};

/// The most nodes that are worth computing needlessly to save a branch.
const CHEAP_NODES: usize = 24;

/// Whether an expression is a few instructions that cannot fail.
pub(super) fn is_cheap(expr: &Expr) -> bool {
    expr.walk().enumerate().all(|(seen, node)| {
        seen < CHEAP_NODES
            && match &node.kind {
                ExprKind::Call(function, _) => function.intrinsic().is_some(),
                ExprKind::Cast(operand) => operand.data_type.is_numeric() && node.data_type.is_numeric(),
                _ => true,
            }
    })
}

impl Emitter<'_> {
    pub(crate) fn value(&mut self, expr: &Expr) -> Result<Val> {
        recurse(|| match &expr.kind {
            ExprKind::Column(id) => self.once(expr, |emitter| emitter.column(*id)),
            ExprKind::Literal(literal) => Ok(self.literal(literal, &expr.data_type)),
            ExprKind::Cast(operand) => self.cast(expr, operand),
            ExprKind::Call(function, arguments) => match function.intrinsic() {
                Some(operator) => self.arithmetic(operator, arguments, &expr.data_type),
                None => self.function(expr, function, arguments),
            },
            ExprKind::Compare(comparison, left, right) => self.comparison(*comparison, left, right),
            ExprKind::In(operand, list) => self.membership(operand, list),
            ExprKind::And(operands) => self.connective(operands, false),
            ExprKind::Or(operands) => self.connective(operands, true),
            ExprKind::Not(operand) => {
                let mut value = self.value(operand)?;
                (value.value, value.kind) = (self.not(value.value), crate::Kind::BOOLEAN);
                Ok(value)
            }
            ExprKind::IsNull(operand) => {
                let value = self.value(operand)?;
                let is_null = self.is_null(&value);
                Ok(self.boolean(is_null, None))
            }
            ExprKind::Case(branches, otherwise) => self.case(branches, otherwise),
            ExprKind::Coalesce(operands) => self.coalesce(operands),
            ExprKind::Field(operand, position) => self.field(operand, *position, &expr.data_type),
            ExprKind::Subquery(_) => Err(Error::internal("a subquery was not turned into a join")),
        })
    }

    pub(super) fn values(&mut self, expressions: &[Expr]) -> Result<Vec<Val>> {
        expressions.iter().map(|expr| self.value(expr)).collect()
    }

    /// Whether a boolean is `wanted`, rather than the opposite or NULL.
    pub(super) fn holds(&mut self, boolean: &Val, wanted: bool) -> Value {
        let flag = self.b.ins().icmp_imm_s(if wanted { IntCC::NotEqual } else { IntCC::Equal }, boolean.value, 0);
        self.unless(flag, boolean.null)
    }

    /// Whether a predicate is true, rather than false or NULL.
    pub(super) fn condition(&mut self, predicate: &Expr) -> Result<Value> {
        let value = self.value(predicate)?;
        Ok(self.holds(&value, true))
    }

    /// Goes on if a predicate is true, and otherwise jumps.
    pub(super) fn require(&mut self, predicate: &Expr, otherwise: Block) -> Result<()> {
        let conjuncts = if is_cheap(predicate) { vec![predicate] } else { predicate.conjuncts() };
        for conjunct in conjuncts {
            let holds = self.condition(conjunct)?;
            self.leave_unless(holds, otherwise, &[]);
        }
        Ok(())
    }

    /// AND, which one false operand decides, or OR, which a true one does.
    fn connective(&mut self, operands: &[Expr], decisive: bool) -> Result<Val> {
        let (done, [was_decided, was_unknown]) = self.block([I8, I8]);
        let mut unknown = None;
        let mut decided = self.flag(false);
        self.branch(|emitter| {
            for (at, operand) in operands.iter().enumerate() {
                if at > 0 && !is_cheap(operand) {
                    emitter.leave_if(decided, done, &[decided, decided]);
                }
                let value = emitter.value(operand)?;
                let decides = emitter.holds(&value, decisive);
                decided = emitter.b.ins().bor(decided, decides);
                unknown = emitter.either(unknown, value.null);
            }
            Ok(())
        })?;
        let is_unknown = unknown.unwrap_or(decided);
        self.enter(done, &[decided, is_unknown]);
        let null = unknown.map(|_| self.unless(was_unknown, Some(was_decided)));
        let flag = if decisive { was_decided } else { self.not(was_decided) };
        Ok(self.boolean(flag, null))
    }

    fn field(&mut self, operand: &Expr, position: usize, data_type: &DataType) -> Result<Val> {
        static NULL: Datum<'static> = Datum::NULL;
        let parent = self.value(operand)?;
        let [fields, _] = self.pack(&parent);
        let mut address = self.add_constant(fields, (position * size_of::<Datum<'_>>()) as i64);
        if let Some(null) = parent.null {
            let nothing = self.address(&raw const NULL as usize);
            address = self.b.ins().select(null, nothing, address);
        }
        let shape = Shape::of(data_type, parent.kind.is_stable());
        Ok(self.load_slot(address, &Slot { offset: 0, format: Format::Datum, shape }))
    }
}
