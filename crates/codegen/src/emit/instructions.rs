//! Short forms of the instruction sequences that every part uses.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I64, I128};
use cranelift_codegen::ir::{AbiParam, Block, BlockArg, InstBuilder, MemFlagsData, Signature, Type, Value};

use super::Emitter;
use crate::abi::{MIX_FACTOR, MIX_SEED};

pub(super) const UNCHECKED: MemFlagsData = MemFlagsData::new().with_notrap();

fn arguments(values: &[Value]) -> Vec<BlockArg> {
    values.iter().map(|&value| value.into()).collect()
}

impl Emitter<'_> {
    pub(super) fn word(&mut self, value: i64) -> Value {
        self.b.ins().iconst(I64, value)
    }

    pub(super) fn flag(&mut self, value: bool) -> Value {
        self.b.ins().iconst(I8, i64::from(value))
    }

    /// An integer constant of one or two words.
    pub(super) fn integer(&mut self, width: Type, value: i128) -> Value {
        let low = self.word(value as i64);
        if width != I128 {
            return low;
        }
        let high = self.word((value >> 64) as i64);
        self.b.ins().iconcat(low, high)
    }

    pub(super) fn address(&mut self, address: usize) -> Value {
        self.references.addresses.push(address);
        self.word(address as i64)
    }

    pub(super) fn type_of(&self, value: Value) -> Type {
        self.b.func.dfg.value_type(value)
    }

    pub(super) fn resize(&mut self, value: Value, width: Type) -> Value {
        match (self.type_of(value), width) {
            (I64, I128) => self.b.ins().sextend(I128, value),
            (I128, I64) => self.b.ins().isplit(value).0,
            _ => value,
        }
    }

    pub(super) fn add_constant(&mut self, value: Value, constant: i64) -> Value {
        if constant == 0 { value } else { self.b.ins().iadd_imm_s(value, constant) }
    }

    pub(super) fn times_constant(&mut self, value: Value, factor: u64) -> Value {
        match factor {
            1 => value,
            _ if factor.is_power_of_two() => self.b.ins().ishl_imm_s(value, i64::from(factor.ilog2())),
            _ => self.b.ins().imul_imm_s(value, factor as i64),
        }
    }

    pub(super) fn is(&mut self, value: Value, constant: u64) -> Value {
        self.b.ins().icmp_imm_s(IntCC::Equal, value, constant as i64)
    }

    pub(super) fn not(&mut self, flag: Value) -> Value {
        self.b.ins().bxor_imm_s(flag, 1)
    }

    pub(super) fn either(&mut self, first: Option<Value>, second: Option<Value>) -> Option<Value> {
        match (first, second) {
            (Some(first), Some(second)) => Some(self.b.ins().bor(first, second)),
            _ => first.or(second),
        }
    }

    /// `flag`, but false where `veto` is set.
    pub(super) fn unless(&mut self, flag: Value, veto: Option<Value>) -> Value {
        veto.map_or(flag, |veto| {
            let allowed = self.not(veto);
            self.b.ins().band(flag, allowed)
        })
    }

    /// `value`, but `constant` where `when` is set.
    pub(super) fn replace_if(&mut self, value: Value, when: Option<Value>, constant: i128) -> Value {
        when.map_or(value, |when| {
            let constant = self.integer(self.type_of(value), constant);
            self.b.ins().select(when, constant, value)
        })
    }

    /// Whether an integer lies outside two constants, in one comparison.
    pub(super) fn outside(&mut self, value: Value, min: i128, max: i128) -> Value {
        let width = self.type_of(value);
        let (min, span) = (self.integer(width, min), self.integer(width, max.wrapping_sub(min)));
        let offset = self.b.ins().isub(value, min);
        self.b.ins().icmp(IntCC::UnsignedGreaterThan, offset, span)
    }

    /// Folds a word into a hash.
    pub(super) fn mix(&mut self, hash: Option<Value>, word: Value) -> Value {
        let hash = hash.unwrap_or_else(|| self.word(MIX_SEED as i64));
        let (input, factor) = (self.b.ins().bxor(hash, word), self.word(MIX_FACTOR as i64));
        let (low, high) = (self.b.ins().imul(input, factor), self.b.ins().umulhi(input, factor));
        self.b.ins().bxor(low, high)
    }

    pub(super) fn element(&mut self, base: Value, index: Value, size: usize) -> Value {
        let offset = self.times_constant(index, size as u64);
        self.b.ins().iadd(base, offset)
    }

    pub(super) fn constant_element(&mut self, base: usize, index: Value, size: usize) -> Value {
        let base = self.address(base);
        self.element(base, index, size)
    }

    pub(super) fn load(&mut self, address: Value, offset: usize) -> Value {
        self.b.ins().load(I64, UNCHECKED, address, offset as i32)
    }

    /// Loads a word that is always readable and never changes, so that it can move out of loops.
    pub(super) fn load_invariant(&mut self, address: Value, offset: usize) -> Value {
        self.b.ins().load(I64, UNCHECKED.with_readonly().with_can_move(), address, offset as i32)
    }

    pub(super) fn load_flag(&mut self, address: Value) -> Value {
        self.b.ins().load(I8, UNCHECKED, address, 0)
    }

    pub(super) fn load_unsigned(&mut self, address: Value, offset: usize, width: usize) -> Value {
        let offset = offset as i32;
        match width {
            1 => self.b.ins().uload8(I64, UNCHECKED, address, offset),
            2 => self.b.ins().uload16(I64, UNCHECKED, address, offset),
            4 => self.b.ins().uload32(UNCHECKED, address, offset),
            _ => self.b.ins().load(I64, UNCHECKED, address, offset),
        }
    }

    pub(super) fn store(&mut self, value: Value, address: Value, offset: usize) {
        self.b.ins().store(UNCHECKED, value, address, offset as i32);
    }

    pub(super) fn block<const N: usize>(&mut self, parameters: [Type; N]) -> (Block, [Value; N]) {
        let block = self.b.create_block();
        (block, parameters.map(|parameter| self.b.append_block_param(block, parameter)))
    }

    pub(super) fn jump(&mut self, to: Block, values: &[Value]) {
        self.b.ins().jump(to, &arguments(values));
    }

    /// Jumps to a block and goes on writing there.
    pub(super) fn enter(&mut self, block: Block, values: &[Value]) {
        self.jump(block, values);
        self.b.switch_to_block(block);
    }

    /// Jumps away if `condition` is not zero, and otherwise goes on.
    pub(super) fn leave_if(&mut self, condition: Value, to: Block, values: &[Value]) {
        let stay = self.b.create_block();
        self.b.ins().brif(condition, to, &arguments(values), stay, &[]);
        self.b.switch_to_block(stay);
    }

    pub(super) fn leave_unless(&mut self, condition: Value, to: Block, values: &[Value]) {
        let stay = self.b.create_block();
        self.b.ins().brif(condition, stay, &[], to, &arguments(values));
        self.b.switch_to_block(stay);
    }

    /// Marks the current block as seldom run.
    pub(super) fn rarely(&mut self) {
        if let Some(block) = self.b.current_block() {
            self.b.set_cold_block(block);
        }
    }

    /// Calls a C function whose parameters and `N` results are all words.
    pub(super) fn call_through<const N: usize>(&mut self, function: Value, words: &[Value]) -> [Value; N] {
        let mut signature = Signature::new(self.b.func.signature.call_conv);
        signature.params = vec![AbiParam::new(I64); words.len()];
        signature.returns = vec![AbiParam::new(I64); N];
        let signature = self.b.import_signature(signature);
        let call = self.b.ins().call_indirect(signature, function, words);
        std::array::from_fn(|at| self.b.inst_results(call)[at])
    }

    pub(super) fn call_rust<const N: usize>(&mut self, function: *const (), words: &[Value]) -> [Value; N] {
        let function = self.address(function as usize);
        self.call_through(function, words)
    }
}
