//! Casts, and the folding of constants where a type or a plan depends on their value.

use skep_plan::{Expr, ExprKind};
use skep_syntax::ast;
use skep_types::{Arena, DataType, Error, Result, Value, coercion};

use super::text_literal;
use crate::binder::Binder;
use crate::code::Code;

const STRICT_TIMESTAMPS: &str = "hive.strict.timestamp.conversion";

/// Whether an expression has one value for the whole query, which no table decides.
pub(crate) fn is_constant(expr: &Expr) -> bool {
    !expr.any(&|expr| match &expr.kind {
        ExprKind::Column(_) | ExprKind::Subquery(_) => true,
        ExprKind::Call(function, _) => !function.is_deterministic(),
        _ => false,
    })
}

/// The type that `common` makes of all the types, or else the first two that it cannot reconcile.
pub(crate) fn uniform<'t>(
    types: impl IntoIterator<Item = &'t DataType>,
    common: fn(&DataType, &DataType) -> Option<DataType>,
) -> Result<DataType, (DataType, DataType)> {
    types.into_iter().try_fold(DataType::Void, |so_far, next| match (&so_far, next) {
        (DataType::Void, _) => Ok(next.clone()),
        (_, DataType::Void) => Ok(so_far),
        _ if so_far == *next => Ok(so_far),
        _ => common(&so_far, next).ok_or((so_far, next.clone())),
    })
}

pub(super) fn is_temporal(data_type: &DataType) -> bool {
    matches!(data_type, DataType::Date | DataType::Timestamp | DataType::TimestampLocal)
}

impl Binder<'_> {
    /// A cast that is known to be allowed. A literal stays a literal.
    pub fn cast(&self, expr: Expr, to: &DataType) -> Expr {
        match &expr.kind {
            _ if expr.data_type == *to => expr,
            ExprKind::Literal(value) => Expr::literal(self.cast_value(value, &expr.data_type, to), to.clone()),
            ExprKind::Column(_) if expr.data_type == DataType::Void => Expr::null(to.clone()),
            _ => expr.cast(to),
        }
    }

    pub fn cast_value(&self, value: &Value, from: &DataType, to: &DataType) -> Value {
        if value.is_null() || from == to {
            return value.clone();
        }
        let arena = Arena::new();
        skep_types::cast(value.datum(&arena), from, to, &self.environment().zone, &arena).into()
    }

    /// A cast that the user asked for, which may be refused.
    pub fn convert(&self, expr: Expr, to: &DataType) -> Result<Expr> {
        self.check_cast(&expr.data_type, to)?;
        Ok(self.cast(expr, to))
    }

    pub fn check_cast(&self, from: &DataType, to: &DataType) -> Result<()> {
        if from == to || *from == DataType::Void {
            return Ok(());
        }
        if !coercion::can_cast(from, to) {
            return Err(Code::WrongArguments.error(format!("{from} cannot be cast to {to}")));
        }
        let to_number = is_temporal(from) && (to.is_integer() || to.is_floating() || *to == DataType::Boolean);
        let from_number = from.is_numeric() && *to == DataType::Timestamp;
        if (to_number || from_number) && self.settings().is_on(STRICT_TIMESTAMPS) {
            return Err(Code::WrongArguments
                .error(format!("a cast from {from} to {to} is prohibited"))
                .with_help(format!("use unix_timestamp or from_unixtime, or set {STRICT_TIMESTAMPS}=false")));
        }
        Ok(())
    }

    pub(super) fn explicit_cast(&mut self, operand: &ast::Expr, to: &DataType, format: Option<&str>) -> Result<Expr> {
        let operand = self.expr(operand)?;
        let Some(format) = format else { return self.convert(operand, to) };
        let formatted =
            self.scalar("cast_format", vec![operand, text_literal(format), text_literal(&to.to_string())])?;
        Ok(self.cast(formatted, to))
    }

    pub fn value_of(&self, constant: &Expr) -> Result<Value> {
        match constant.as_literal() {
            Some(value) => Ok(value.clone()),
            None => Ok(self.analyzer.evaluator.evaluate(std::slice::from_ref(constant))?.pop().unwrap_or_default()),
        }
    }

    /// Turns the constants among `exprs` into literals. One that fails is left to fail if it is ever run.
    pub fn fold<'e>(&self, exprs: impl IntoIterator<Item = &'e mut Expr>) {
        let unfolded = |expr: &&mut Expr| expr.as_literal().is_none() && is_constant(expr);
        let places: Vec<_> = exprs.into_iter().filter(unfolded).collect();
        if places.is_empty() {
            return;
        }
        let constants: Vec<_> = places.iter().map(|place| (**place).clone()).collect();
        if let Ok(values) = self.analyzer.evaluator.evaluate(&constants) {
            places.into_iter().zip(values).for_each(|(place, value)| place.kind = ExprKind::Literal(value));
        }
    }

    /// The value of an argument that must be a constant whole number.
    pub(super) fn constant_integer(&self, expr: &Expr, what: &str) -> Result<i64, Error> {
        let value = if expr.data_type.is_integer() && is_constant(expr) { self.value_of(expr)?.as_int() } else { None };
        value
            .map(|value| value as i64)
            .ok_or_else(|| Code::ArgumentType.error(format!("{what} must be a constant integer")))
    }
}
