//! CASE and COALESCE, and the meeting of paths that each give values.

use cranelift_codegen::ir::types::I8;
use cranelift_codegen::ir::{Block, InstBuilder};
use skep_plan::Expr;
use skep_types::Result;

use super::Emitter;
use super::expression::is_cheap;
use super::value::{Val, register_type};
use crate::Shape;

/// A choice among up to this many cheap results computes them all, and does not branch.
const MOST_SELECTS: usize = 4;

/// A path that waits in its own block until the shapes of all the paths are known.
pub(super) struct Arm {
    block: Block,
    outcomes: Vec<Val>,
}

impl Emitter<'_> {
    pub(super) fn case(&mut self, branches: &[(Expr, Expr)], otherwise: &Expr) -> Result<Val> {
        let all_cheap = branches.iter().all(|(when, then)| is_cheap(when) && is_cheap(then)) && is_cheap(otherwise);
        if all_cheap && branches.len() <= MOST_SELECTS {
            let mut result = self.value(otherwise)?;
            for (when, then) in branches.iter().rev() {
                let (holds, then) = (self.condition(when)?, self.value(then)?);
                let shape = self.common_shape(&[&then, &result]);
                let (yes, no) = (self.reshape(&then, &shape), self.reshape(&result, &shape));
                let null = yes.null.zip(no.null).map(|(yes, no)| self.b.ins().select(holds, yes, no));
                result = Val { kind: shape.kind, value: self.b.ins().select(holds, yes.value, no.value), null };
            }
            return Ok(result);
        }
        let arms = self.branch(|emitter| {
            let mut arms = Vec::new();
            for (when, then) in branches {
                let rest = emitter.b.create_block();
                let holds = emitter.condition(when)?;
                emitter.leave_unless(holds, rest, &[]);
                arms.push(emitter.arm(std::slice::from_ref(then))?);
                emitter.b.switch_to_block(rest);
            }
            arms.push(emitter.arm(std::slice::from_ref(otherwise))?);
            Ok(arms)
        })?;
        Ok(self.meet(&arms).remove(0))
    }

    pub(super) fn coalesce(&mut self, operands: &[Expr]) -> Result<Val> {
        let arms = self.branch(|emitter| {
            let mut arms = Vec::new();
            for (at, operand) in operands.iter().enumerate() {
                let (mut outcome, block) = (emitter.value(operand)?, emitter.b.create_block());
                let null = outcome.null.take_if(|_| at + 1 < operands.len());
                arms.push(Arm { block, outcomes: vec![outcome] });
                match null {
                    Some(null) => emitter.leave_unless(null, block, &[]),
                    None => {
                        emitter.jump(block, &[]);
                        break;
                    }
                }
            }
            Ok(arms)
        })?;
        Ok(self.meet(&arms).remove(0))
    }

    /// A shape that covers the values. One that is always NULL takes the others' kind, rather than widening it.
    fn common_shape(&self, values: &[&Val]) -> Shape {
        let shapes = values.iter().filter(|value| !self.is_always_null(value)).map(|value| value.shape());
        let kind = shapes.reduce(|all, shape| all.union(&shape)).map_or_else(|| values[0].kind.clone(), |all| all.kind);
        Shape { kind, nullable: values.iter().any(|value| value.null.is_some()) }
    }

    /// The value in the registers of a shape, with a NULL flag exactly if the shape has one.
    fn reshape(&mut self, value: &Val, shape: &Shape) -> Val {
        let mut value = self.convert(value, &shape.kind);
        value.null = shape.nullable.then(|| self.is_null(&value));
        value
    }

    /// Ends the current path with these results.
    pub(super) fn arm(&mut self, results: &[Expr]) -> Result<Arm> {
        let outcomes = self.branch(|emitter| emitter.values(results))?;
        let block = self.b.create_block();
        self.jump(block, &[]);
        Ok(Arm { block, outcomes })
    }

    /// Joins the paths, and goes on with whichever results were computed.
    pub(super) fn meet(&mut self, arms: &[Arm]) -> Vec<Val> {
        let width = arms.first().map_or(0, |arm| arm.outcomes.len());
        let shapes: Vec<_> = (0..width)
            .map(|at| self.common_shape(&arms.iter().map(|arm| &arm.outcomes[at]).collect::<Vec<_>>()))
            .collect();
        let meeting = self.b.create_block();
        for arm in arms {
            self.b.switch_to_block(arm.block);
            let values = arm.outcomes.iter().zip(&shapes).map(|(outcome, shape)| self.reshape(outcome, shape));
            let passed: Vec<_> = values.flat_map(|value| [Some(value.value), value.null]).flatten().collect();
            self.jump(meeting, &passed);
        }
        let results = shapes.into_iter().map(|Shape { kind, nullable }| Val {
            value: self.b.append_block_param(meeting, register_type(&kind)),
            null: nullable.then(|| self.b.append_block_param(meeting, I8)),
            kind,
        });
        let results = results.collect();
        self.b.switch_to_block(meeting);
        results
    }
}
