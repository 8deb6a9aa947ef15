//! A value in registers, and its conversions to and from a datum.

use cranelift_codegen::ir::types::{F64, I64, I128};
use cranelift_codegen::ir::{InstBuilder, InstructionData, MemFlagsData, Type, Value};
use skep_types::{DataType, Datum};

use super::Emitter;
use crate::layout::words_of;
use crate::{Kind, Shape};

/// Where `null` is set, an integer, float or code is arbitrary. A reference is always a true datum.
#[derive(Clone)]
pub(crate) struct Val {
    pub(super) kind: Kind,
    pub(super) value: Value,
    pub(super) null: Option<Value>,
}

impl Val {
    pub(crate) fn shape(&self) -> Shape {
        Shape { kind: self.kind.clone(), nullable: self.null.is_some() }
    }
}

pub(super) fn register_type(kind: &Kind) -> Type {
    match kind {
        Kind::Float => F64,
        _ if kind.is_word() => I64,
        _ => I128,
    }
}

impl Emitter<'_> {
    pub(super) fn boolean(&mut self, flag: Value, null: Option<Value>) -> Val {
        Val { kind: Kind::BOOLEAN, value: self.b.ins().uextend(I64, flag), null }
    }

    pub(super) fn literal(&mut self, literal: &skep_types::Value, data_type: &DataType) -> Val {
        match *literal {
            skep_types::Value::Null => match Kind::of(data_type, true) {
                Kind::Int { .. } => self.null_of(Kind::Int { min: 0, max: 0 }),
                kind => self.null_of(kind),
            },
            skep_types::Value::Int(value) => self.integer_literal(value),
            skep_types::Value::Float(value) => {
                Val { kind: Kind::Float, value: self.b.ins().f64const(value), null: None }
            }
            _ => {
                let [pointer, high] = words_of(self.pool.datum(literal));
                let datum = [self.address(pointer as usize), self.word(high as i64)];
                self.unpack(datum, &Shape { kind: Kind::Reference { stable: true }, nullable: false })
            }
        }
    }

    pub(super) fn integer_literal(&mut self, value: i128) -> Val {
        let kind = Kind::Int { min: value, max: value };
        Val { value: self.integer(register_type(&kind), value), kind, null: None }
    }

    pub(super) fn null_of(&mut self, kind: Kind) -> Val {
        let value = match kind {
            Kind::Float => self.b.ins().f64const(0.0),
            Kind::Reference { .. } => self.integer(I128, Datum::NULL.as_wide()),
            _ => self.integer(register_type(&kind), 0),
        };
        Val { kind, value, null: Some(self.flag(true)) }
    }

    /// The value, made NULL where `absent` is set.
    pub(super) fn null_if(&mut self, mut value: Val, absent: Option<Value>) -> Val {
        if value.kind.is_reference() {
            value.value = self.replace_if(value.value, absent, Datum::NULL.as_wide());
        }
        value.null = self.either(value.null, absent);
        value
    }

    /// Whether the value is NULL whatever the row.
    pub(crate) fn is_always_null(&self, value: &Val) -> bool {
        let definition = value.null.and_then(|null| self.b.func.dfg.value_def(null).inst());
        definition.is_some_and(
            |at| matches!(self.b.func.dfg.insts[at], InstructionData::UnaryImm { imm, .. } if imm.bits() != 0),
        )
    }

    pub(super) fn is_null(&mut self, value: &Val) -> Value {
        value.null.unwrap_or_else(|| self.flag(false))
    }

    pub(super) fn float_bits(&mut self, float: Value) -> Value {
        self.b.ins().bitcast(I64, MemFlagsData::new(), float)
    }

    /// A string's code as a reference into its dictionary. Other values stay as they are.
    pub(super) fn decoded(&mut self, value: &Val) -> Val {
        let Kind::Code(dictionary) = &value.kind else { return value.clone() };
        self.pool.keep(dictionary.clone());
        let code = self.replace_if(value.value, value.null, 0);
        let offsets = self.constant_element(dictionary.offsets().as_ptr() as usize, code, size_of::<i64>());
        let (start, end) = (self.load(offsets, 0), self.load(offsets, size_of::<i64>()));
        let pointer = self.constant_element(dictionary.bytes().as_ptr() as usize, start, 1);
        let length = self.b.ins().isub(end, start);
        let high = self.b.ins().bor_imm_s(length, Datum::BYTES_TAG as i64);
        let string = self.unpack([pointer, high], &Shape { kind: Kind::Reference { stable: true }, nullable: false });
        self.null_if(string, value.null)
    }

    /// The value in the registers of a kind that covers its own.
    pub(super) fn convert(&mut self, value: &Val, kind: &Kind) -> Val {
        if self.is_always_null(value) {
            return self.null_of(kind.clone());
        }
        let value = if kind.is_reference() { self.decoded(value) } else { value.clone() };
        Val { kind: kind.clone(), value: self.resize(value.value, register_type(kind)), null: value.null }
    }

    /// The two words of the value's datum.
    pub(super) fn pack(&mut self, value: &Val) -> [Value; 2] {
        let value = self.decoded(value);
        let (low, high) = match register_type(&value.kind) {
            F64 => (self.float_bits(value.value), self.word(Datum::FLOAT_TAG as i64)),
            I64 => (value.value, self.b.ins().sshr_imm_s(value.value, 63)),
            _ => self.b.ins().isplit(value.value),
        };
        let null = value.null.filter(|_| !value.kind.is_reference());
        [self.replace_if(low, null, 0), self.replace_if(high, null, Datum::NULL_TAG.into())]
    }

    /// A value from two words that `pack` or a function gave. A code is held as an integer.
    pub(super) fn unpack(&mut self, [low, high]: [Value; 2], shape: &Shape) -> Val {
        let value = match register_type(&shape.kind) {
            F64 => self.b.ins().bitcast(F64, MemFlagsData::new(), low),
            I64 => low,
            _ => self.b.ins().iconcat(low, high),
        };
        Val { kind: shape.kind.clone(), value, null: shape.nullable.then(|| self.is(high, Datum::NULL_TAG)) }
    }
}
