//! Runs LALRPOP's tables over the tokens.
//!
//! Most of Hive's keywords are also names. Writing that into the grammar would make it ambiguous and its tables
//! huge. So when a token has two readings, this driver tries both on the tables, without building anything, and
//! takes the one that gets further through the next few tokens.

use lalrpop_util::ParseError;
use lalrpop_util::state_machine::{ParseResult, ParserAction, ParserDefinition, SimulatedReduce};
use skep_types::{Error, Span};

use crate::build::{Builder, Failure};
use crate::diagnosis;
use crate::lexer::{Lexeme, Terminal};

/// How many tokens a reading is tried on. A tie goes to the first reading.
const HORIZON: usize = 4;

pub trait Tables: ParserDefinition<Location = u32, Token = Terminal, Error = Error> {}

impl<T: ParserDefinition<Location = u32, Token = Terminal, Error = Error>> Tables for T {}

/// Stands in for LALRPOP's own driver: see `build.rs`.
pub fn drive<T: Tables>(
    builder: &Builder,
    mut tables: T,
    tokens: impl Iterator<Item = Result<(u32, Terminal, u32), Failure>>,
) -> ParseResult<T> {
    let lexemes =
        tokens.map(|token| token.map(|(start, terminal, end)| Lexeme { terminal, span: Span { start, end } }));
    let mut lexemes = lexemes.collect::<Result<Vec<_>, _>>()?;
    let mut states = vec![tables.start_state()];
    let mut symbols: Vec<(u32, T::Symbol, u32)> = Vec::new();
    let mut place = 0;
    loop {
        if place < lexemes.len() {
            lexemes[place].terminal = choose_reading(&tables, &states, &lexemes[place..]);
        }
        let next = lexemes.get(place).map(|lexeme| (lexeme, tables.token_to_index(&lexeme.terminal)));
        loop {
            let state = states[states.len() - 1];
            let action = match next {
                Some((_, Some(index))) => tables.action(state, index),
                Some((_, None)) => return Err(unexpected(builder, &tables, &lexemes, place)),
                None => tables.eof_action(state),
            };
            if let (Some(target), Some((lexeme, Some(index)))) = (action.as_shift(), next) {
                states.push(target);
                symbols.push((lexeme.span.start, tables.token_to_symbol(index, lexeme.terminal), lexeme.span.end));
                break;
            }
            let Some(rule) = action.as_reduce() else { return Err(unexpected(builder, &tables, &lexemes, place)) };
            if let SimulatedReduce::Reduce { states_to_pop, .. } = tables.simulate_reduce(rule) {
                let end = symbols.last().map_or(0, |symbol| symbol.2);
                let mut parts = symbols[symbols.len() - states_to_pop..].iter();
                let start = parts.find(|symbol| symbol.0 < symbol.2).map_or(end, |symbol| symbol.0);
                builder.enter(Span { start, end });
            }
            if let Some(result) = tables.reduce(rule, None, &mut states, &mut symbols) {
                return result;
            }
            builder.check_depth()?;
            // A rule that opens with an empty part would otherwise start where the token before it ends.
            if let Some(symbol) = symbols.last_mut() {
                symbol.0 = builder.span().start;
            }
        }
        place += 1;
    }
}

/// A stack of states that shares its bottom with the parser's.
struct Trial<'a, T: Tables> {
    shared: &'a [T::StateIndex],
    own: Vec<T::StateIndex>,
}

impl<T: Tables> Trial<'_, T> {
    fn top(&self) -> T::StateIndex {
        *self.own.last().unwrap_or_else(|| &self.shared[self.shared.len() - 1])
    }

    /// The stack after the terminal, if the grammar allows it here.
    fn after(&self, tables: &T, terminal: Terminal) -> Option<Self> {
        let index = tables.token_to_index(&terminal)?;
        if tables.action(self.top(), index).is_error() {
            return None;
        }
        let mut trial = Self { shared: self.shared, own: self.own.clone() };
        trial.advance(tables, index).then_some(trial)
    }

    fn advance(&mut self, tables: &T, terminal: T::TokenIndex) -> bool {
        loop {
            let action = tables.action(self.top(), terminal);
            if let Some(target) = action.as_shift() {
                self.own.push(target);
                return true;
            }
            let Some(SimulatedReduce::Reduce { states_to_pop, nonterminal_produced }) =
                action.as_reduce().map(|rule| tables.simulate_reduce(rule))
            else {
                return false;
            };
            self.shared = &self.shared[..self.shared.len() - states_to_pop.saturating_sub(self.own.len())];
            self.own.truncate(self.own.len().saturating_sub(states_to_pop));
            self.own.push(tables.goto(self.top(), nonterminal_produced));
        }
    }

    /// How many of the tokens the grammar allows, in their best readings.
    fn reach(&self, tables: &T, lexemes: &[Lexeme]) -> usize {
        let Some((first, rest)) = lexemes.split_first() else { return 0 };
        let readings = [Some(first.terminal), first.second_reading()].into_iter().flatten();
        let trials = readings.filter_map(|terminal| self.after(tables, terminal));
        trials.map(|trial| 1 + trial.reach(tables, rest)).max().unwrap_or(0)
    }
}

fn choose_reading<T: Tables>(tables: &T, states: &[T::StateIndex], lexemes: &[Lexeme]) -> Terminal {
    let first = lexemes[0].terminal;
    let Some(second) = lexemes[0].second_reading() else { return first };
    let now = Trial::<T> { shared: states, own: Vec::new() };
    let Some(with_first) = now.after(tables, first) else { return second };
    let Some(with_second) = now.after(tables, second) else { return first };
    let ahead = &lexemes[1..lexemes.len().min(HORIZON)];
    if with_first.reach(tables, ahead) >= with_second.reach(tables, ahead) { first } else { second }
}

fn unexpected<T: Tables>(builder: &Builder, tables: &T, lexemes: &[Lexeme], place: usize) -> Failure {
    // Reductions made on seeing the bad token hide some choices, so replay the tokens before it.
    let expected_at = |place: usize| {
        let mut replay = Trial::<T> { shared: &[], own: vec![tables.start_state()] };
        for index in lexemes[..place].iter().filter_map(|lexeme| tables.token_to_index(&lexeme.terminal)) {
            replay.advance(tables, index);
        }
        tables.expected_tokens_from_states(&replay.own)
    };
    let place = place.min(lexemes.len() - 1);
    ParseError::User { error: diagnosis::unexpected(builder.text(), lexemes, place, &expected_at) }
}
