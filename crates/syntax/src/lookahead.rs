//! Marks the punctuation whose role depends on tokens that are too far ahead for the grammar to see.
//!
//! A mark is only a first reading: where it does not fit, the parser takes the plain token.

use crate::lexer::{Lexeme, Terminal, Token};

const INTERVAL_UNITS: [&str; 6] = ["YEAR", "MONTH", "DAY", "HOUR", "MINUTE", "SECOND"];

pub fn mark(lexemes: &mut Vec<Lexeme>) {
    mark_lateral_views(lexemes);
    mark_parentheses(lexemes);
    mark_described_function(lexemes);
}

fn is_one_of(lexeme: Option<&Lexeme>, words: &[&str]) -> bool {
    lexeme.and_then(Lexeme::keyword).is_some_and(|word| words.contains(&word))
}

/// A comma before LATERAL means nothing. One after a view's column continues the columns if it can, and else joins.
fn mark_lateral_views(lexemes: &mut Vec<Lexeme>) {
    let Some(first) = lexemes.iter().position(|lexeme| lexeme.keyword() == Some("LATERAL")) else { return };
    for lexeme in lexemes[first..].iter_mut().filter(|lexeme| lexeme.is(Token::Comma)) {
        lexeme.terminal = Terminal::Plain(Token::ColumnComma);
    }
    lexemes.dedup_by(|next, previous| {
        let is_idle =
            next.keyword() == Some("LATERAL") && (previous.is(Token::Comma) || previous.is(Token::ColumnComma));
        if is_idle {
            *previous = *next;
        }
        is_idle
    });
}

fn mark_parentheses(lexemes: &mut [Lexeme]) {
    let mut opens = Vec::new();
    // For each opening parenthesis, the place of its closing one.
    let mut closes = vec![0; lexemes.len()];
    for index in 0..lexemes.len() {
        if lexemes[index].is(Token::Open) {
            opens.push(index);
        } else if lexemes[index].is(Token::Close)
            && let Some(open) = opens.pop()
        {
            closes[open] = index;
            lexemes[open].terminal = Terminal::Plain(role(lexemes, open, &closes));
        }
    }
    // An unclosed one is an error, which should be reported at the end and not at its SELECT.
    for open in opens.into_iter().rev() {
        lexemes[open].terminal = Terminal::Plain(role(lexemes, open, &closes));
    }
}

/// The role of an opening parenthesis, once those inside it have theirs.
fn role(lexemes: &[Lexeme], open: usize, closes: &[usize]) -> Token {
    let is = |index: usize, token| lexemes.get(index).is_some_and(|lexeme| lexeme.is(token));
    let first = lexemes.get(open + 1);
    let continues_query = |index: usize| {
        let words = ["UNION", "INTERSECT", "EXCEPT", "MINUS", "ORDER", "CLUSTER", "DISTRIBUTE", "SORT", "LIMIT"];
        is(index, Token::Close) || is_one_of(lexemes.get(index), &words)
    };
    let starts_script = is_one_of(first, &["MAP", "REDUCE"])
        && ![Token::Open, Token::OpenQuery, Token::OpenInterval].into_iter().any(|token| is(open + 2, token));
    let is_unit = |word: &str| INTERVAL_UNITS.iter().any(|unit| word.starts_with(unit));

    if is_one_of(first, &["SELECT", "WITH", "FROM", "VALUES"])
        || starts_script
        || is(open + 1, Token::OpenQuery) && continues_query(closes[open + 1] + 1)
    {
        Token::OpenQuery
    } else if open >= 2 && is_one_of(lexemes.get(open - 2), &["SORT"]) && holds_order(lexemes, open, closes) {
        Token::OpenOrder
    } else if closes[open] == open + 2 && lexemes.get(open + 3).and_then(Lexeme::keyword).is_some_and(is_unit) {
        Token::OpenInterval
    } else {
        Token::Open
    }
}

/// Whether the parentheses hold a list of sort keys, as in `SORT BY (a DESC, b)`, and not just an expression.
fn holds_order(lexemes: &[Lexeme], open: usize, closes: &[usize]) -> bool {
    let mut index = open + 1;
    while index < closes[open] {
        let lexeme = &lexemes[index];
        if lexeme.is(Token::Comma)
            || lexeme.is(Token::ColumnComma)
            || is_one_of(Some(lexeme), &["ASC", "DESC", "NULLS"])
        {
            return true;
        }
        index = index.max(closes[index]) + 1;
    }
    false
}

/// `DESCRIBE FUNCTION` takes operators and reserved words as names.
fn mark_described_function(lexemes: &mut [Lexeme]) {
    if let [describe, function, .., name] = lexemes
        && is_one_of(Some(describe), &["DESCRIBE", "DESC"])
        && function.keyword() == Some("FUNCTION")
        && !name.is(Token::String)
    {
        name.terminal = Terminal::Plain(Token::Name);
    }
}
