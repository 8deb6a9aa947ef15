//! Text to tokens.

use logos::{FilterResult, Lexer, Logos};
use skep_types::{Error, Result, Span};

use crate::keywords::{self, is_reserved, keywords};

/// How names may be quoted: Hive's `hive.support.quoted.identifiers`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Quoting {
    /// Backticks hold a plain name or a regular expression.
    None,
    /// Backticks hold any name.
    #[default]
    Column,
    /// Double quotes hold a name too, and not a string.
    Standard,
}

impl Quoting {
    pub fn named(setting: &str) -> Self {
        match setting.to_ascii_lowercase().as_str() {
            "none" => Self::None,
            "standard" => Self::Standard,
            _ => Self::Column,
        }
    }
}

/// What the lexer could not read.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Fault {
    #[default]
    Character,
    Unclosed(&'static str),
}

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(extras = Quoting, error = Fault)]
#[logos(skip r"[\s\u{feff}]+")]
#[logos(skip(r"--[^\r\n]*", allow_greedy = true))]
pub enum Token {
    /// Becomes a keyword or a name.
    #[regex(r"[A-Za-z0-9_]+", priority = 1)]
    Word,
    #[regex(r"\$(?i:elem|key|value)\$")]
    #[token("`", |lexer| close_name(lexer, '`'))]
    Name,
    #[regex(r"[0-9]+[lLsSyY]", priority = 3)]
    #[regex(r"[0-9]+(\.[0-9]*)?([eE][+-]?[0-9]+)?([bB]?[dD])?", priority = 3)]
    #[regex(r"[0-9]+\.[0-9]+([eE][+-]?[0-9]+)?[fF]")]
    Number,
    #[token("'", |lexer| close_string(lexer, b'\''))]
    #[token("\"", double_quote)]
    String,
    #[regex(r"_[A-Za-z0-9_:.-]+[ \t\r\n]+0[xX][0-9A-Fa-f]+")]
    #[regex(r"_[A-Za-z0-9_:.-]+[ \t\r\n]*'", |lexer| close_string(lexer, b'\''))]
    EncodedString,
    #[token("/*", comment)]
    Hint,
    /// Another spelling of NOT.
    #[token("!")]
    Bang,
    #[token("(")]
    Open,
    #[token(")")]
    Close,
    #[token("[")]
    OpenBracket,
    #[token("]")]
    CloseBracket,
    #[token(",")]
    Comma,
    #[token(".")]
    Dot,
    #[token(":")]
    Colon,
    #[token(";")]
    Semicolon,
    #[token("?")]
    Question,
    #[token("=")]
    #[token("==")]
    Equal,
    #[token("<=>")]
    NullSafeEqual,
    #[token("<>")]
    #[token("!=")]
    NotEqual,
    #[token("<")]
    Less,
    #[token("<=")]
    LessOrEqual,
    #[token(">")]
    Greater,
    #[token(">=")]
    GreaterOrEqual,
    #[token("+")]
    Plus,
    #[token("-")]
    Minus,
    #[token("*")]
    Star,
    #[token("/")]
    Slash,
    #[token("%")]
    Percent,
    #[token("&")]
    Ampersand,
    #[token("|")]
    Bar,
    #[token("||")]
    DoubleBar,
    #[token("^")]
    Caret,
    #[token("~")]
    Tilde,

    // The rest come from `lookahead`, or frame the input.
    OpenQuery,
    OpenOrder,
    OpenInterval,
    ColumnComma,
    StartStatement,
    StartExpression,
    End,
}

fn close_string(lexer: &mut Lexer<Token>, quote: u8) -> Result<(), Fault> {
    let mut bytes = lexer.remainder().bytes().enumerate();
    while let Some((index, byte)) = bytes.next() {
        if byte == quote {
            lexer.bump(index + 1);
            return Ok(());
        } else if byte == b'\\' {
            bytes.next();
        }
    }
    Err(Fault::Unclosed("string"))
}

/// Inside a quoted name, a doubled quote stands for itself.
fn close_name(lexer: &mut Lexer<Token>, quote: char) -> Result<(), Fault> {
    loop {
        lexer.bump(lexer.remainder().find(quote).ok_or(Fault::Unclosed("quoted name"))? + 1);
        if !lexer.remainder().starts_with(quote) {
            return Ok(());
        }
        lexer.bump(1);
    }
}

fn double_quote(lexer: &mut Lexer<Token>) -> Result<(), Fault> {
    if lexer.extras == Quoting::Standard { close_name(lexer, '"') } else { close_string(lexer, b'"') }
}

/// Skips a comment, which may hold others, but keeps a hint.
fn comment(lexer: &mut Lexer<Token>) -> FilterResult<(), Fault> {
    let rest = lexer.remainder().as_bytes();
    let (mut depth, mut length) = (1, 0);
    while depth > 0 {
        match rest.get(length..length + 2) {
            Some(b"/*") => (depth, length) = (depth + 1, length + 2),
            Some(b"*/") => (depth, length) = (depth - 1, length + 2),
            Some(_) => length += 1,
            None => return FilterResult::Error(Fault::Unclosed("comment")),
        }
    }
    lexer.bump(length);
    if rest[0] == b'+' { FilterResult::Emit(()) } else { FilterResult::Skip }
}

/// A terminal of the grammar.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Terminal {
    Plain(Token),
    /// By its place in [`keywords`].
    Keyword(u16),
}

#[derive(Clone, Copy, Debug)]
pub struct Lexeme {
    pub terminal: Terminal,
    pub span: Span,
}

impl Lexeme {
    pub fn is(&self, token: Token) -> bool {
        self.terminal == Terminal::Plain(token)
    }

    pub fn keyword(&self) -> Option<&'static str> {
        match self.terminal {
            Terminal::Keyword(index) => Some(keywords()[usize::from(index)]),
            Terminal::Plain(_) => None,
        }
    }

    /// How to read the token where its first reading does not fit.
    pub fn second_reading(&self) -> Option<Terminal> {
        Some(Terminal::Plain(match self.terminal {
            Terminal::Plain(Token::OpenQuery | Token::OpenOrder | Token::OpenInterval) => Token::Open,
            Terminal::Plain(Token::ColumnComma) => Token::Comma,
            _ => self.keyword().filter(|word| !is_reserved(word) && !word.contains(' ')).map(|_| Token::Name)?,
        }))
    }
}

pub fn slice(text: &str, span: Span) -> &str {
    &text[span.start as usize..span.end as usize]
}

/// The text's tokens, with keywords and phrases recognised and adjacent strings joined.
pub fn tokenize(text: &str, quoting: Quoting) -> Result<Vec<Lexeme>> {
    let tokens = scan(text, quoting)?;
    let mut lexemes: Vec<Lexeme> = Vec::with_capacity(tokens.len() + 2);
    let mut rest = &tokens[..];
    while let Some(&(token, mut span)) = rest.first() {
        let previous = lexemes.last();
        let next = rest.get(1).map(|&(token, _)| token);
        let mut length = 1;
        let terminal = match token {
            Token::Word if previous.is_some_and(|last| last.is(Token::Dot)) || next == Some(Token::Colon) => {
                Some(Terminal::Plain(Token::Name))
            }
            Token::Word => {
                let words = rest.iter().take_while(|(token, _)| *token == Token::Word);
                let found = keywords::longest_match(words.map(|&(_, span)| slice(text, span)));
                length = found.map_or(1, |(_, length)| length);
                Some(found.map_or(Terminal::Plain(Token::Name), |(index, _)| Terminal::Keyword(index)))
            }
            Token::Bang => keywords::longest_match(["not"].into_iter()).map(|(index, _)| Terminal::Keyword(index)),
            Token::String => {
                length = rest.iter().take_while(|(token, _)| *token == Token::String).count();
                Some(Terminal::Plain(token))
            }
            Token::Dot if next == Some(Token::Number) && starts_fraction(previous, span, rest[1].1) => {
                length = 2;
                Some(Terminal::Plain(Token::Number))
            }
            Token::Hint if !previous.is_some_and(|last| last.is(token) || last.keyword() == Some("SELECT")) => None,
            Token::Semicolon if rest.len() == 1 => None,
            _ => Some(Terminal::Plain(token)),
        };
        span.end = rest[length - 1].1.end;
        lexemes.extend(terminal.map(|terminal| Lexeme { terminal, span }));
        rest = &rest[length..];
    }
    Ok(lexemes)
}

/// Whether a dot and the digits after it are a number such as `.5`.
fn starts_fraction(previous: Option<&Lexeme>, dot: Span, digits: Span) -> bool {
    dot.end == digits.start && !previous.is_some_and(|last| last.is(Token::Name) && last.span.end == dot.start)
}

fn scan(text: &str, quoting: Quoting) -> Result<Vec<(Token, Span)>> {
    if u32::try_from(text.len()).is_err() {
        return Err(Error::parse("a statement may not be longer than 4 GB"));
    }
    let mut tokens = Vec::new();
    for (token, range) in Token::lexer_with_extras(text, quoting).spanned() {
        let span = Span { start: range.start as u32, end: range.end as u32 };
        let first = text[range.start..].chars().next().unwrap_or_default();
        let token = match token {
            Ok(Token::String) if first == '"' && quoting == Quoting::Standard => Token::Name,
            Ok(Token::Name) if first == '`' && quoting == Quoting::None && !is_regex(slice(text, span)) => {
                let help = "set hive.support.quoted.identifiers=column to allow any name";
                return Err(Error::parse("backticks must hold a plain name or a pattern").at(span).with_help(help));
            }
            Ok(token) => token,
            Err(Fault::Unclosed(what)) => return Err(Error::parse(format!("this {what} is never closed")).at(span)),
            Err(Fault::Character) => {
                let span = Span { end: span.start + first.len_utf8() as u32, ..span };
                let error = Error::parse(format!("unexpected character {first:?}")).at(span);
                return Err(match first {
                    '$' if text[range.start..].starts_with("${") => error.with_help("this variable is not set"),
                    '‘' | '’' | '“' | '”' => error.with_help("use straight quotes"),
                    _ if first.is_alphabetic() => error.with_help("put the name in backticks"),
                    _ => error,
                });
            }
        };
        tokens.push((token, span));
    }
    Ok(tokens)
}

fn is_regex(quoted: &str) -> bool {
    quoted.chars().all(|c| c.is_ascii_alphanumeric() || "`_+*?-.()[]{}^|$!".contains(c))
}
