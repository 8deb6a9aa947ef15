//! The attributes that declare a function. They are for `skep-functions` alone.
//!
//! The function's doc comment is its description. An attribute takes:
//!
//! - `example = "..."`, any number of times: a condition that holds, or a query whose one value is true;
//! - `name = "..."`, when the Rust name will not do, and `synonyms = "a b"`;
//! - `takes = "x[, digits]"` for the arguments in its usage line, or `usage = "a + b"` for all of it;
//! - `volatile`, when equal arguments may give different results;
//! - `internal`, when only the analyzer calls it.
//!
//! A *plain* scalar function has typed parameters, which `plain` lists, and gives NULL when an argument is
//! NULL. Any other function is a *binder*: it takes `&mut Call`, checks the arguments and returns its body.

mod plain;

use proc_macro::TokenStream;
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::{Expr, ExprLit, ItemFn, Lit, LitStr, Meta};

#[proc_macro_attribute]
pub fn scalar(options: TokenStream, item: TokenStream) -> TokenStream {
    declare("Scalar", options, item)
}

#[proc_macro_attribute]
pub fn aggregate(options: TokenStream, item: TokenStream) -> TokenStream {
    declare("Aggregate", options, item)
}

#[proc_macro_attribute]
pub fn table(options: TokenStream, item: TokenStream) -> TokenStream {
    declare("Table", options, item)
}

#[derive(Default)]
struct Options {
    name: Option<String>,
    synonyms: String,
    takes: Option<String>,
    usage: Option<String>,
    examples: Vec<String>,
    volatile: bool,
    internal: bool,
}

fn declare(kind: &str, attribute: TokenStream, item: TokenStream) -> TokenStream {
    let mut options = Options::default();
    let parser = syn::meta::parser(|meta| {
        let text = || Ok::<_, syn::Error>(meta.value()?.parse::<LitStr>()?.value());
        match meta.path.require_ident()?.to_string().as_str() {
            "name" => options.name = Some(text()?),
            "synonyms" => options.synonyms = text()?,
            "takes" => options.takes = Some(text()?),
            "usage" => options.usage = Some(text()?),
            "example" => options.examples.push(text()?),
            "volatile" => options.volatile = true,
            "internal" => options.internal = true,
            _ => return Err(meta.error("unknown option")),
        }
        Ok(())
    });
    syn::parse_macro_input!(attribute with parser);
    let function = syn::parse_macro_input!(item as ItemFn);
    expand(kind, options, &function).unwrap_or_else(syn::Error::into_compile_error).into()
}

fn expand(kind: &str, options: Options, function: &ItemFn) -> syn::Result<proc_macro2::TokenStream> {
    let Options { name, synonyms, takes, usage, examples, volatile, internal } = options;
    let ident = &function.sig.ident;
    if examples.is_empty() && !internal {
        return Err(syn::Error::new_spanned(ident, "a function needs an example"));
    }
    let (bind, parameters) = plain::binder(&function.sig)?.unwrap_or_else(|| (quote!(#ident), String::new()));
    let name = name.unwrap_or_else(|| ident.unraw().to_string());
    let usage = usage.unwrap_or_else(|| format!("{name}({})", takes.unwrap_or(parameters)));
    let (kind, synonyms, description) = (format_ident!("{kind}"), synonyms.split_whitespace(), description(function));
    Ok(quote! {
        #[inline]
        #function

        const _: () = {
            #[linkme::distributed_slice(crate::declaration::DECLARATIONS)]
            static DECLARATION: crate::Declaration = crate::Declaration {
                names: &[#name, #(#synonyms),*],
                kind: crate::Kind::#kind,
                usage: #usage,
                description: #description,
                examples: &[#(#examples),*],
                module: module_path!(),
                volatile: #volatile,
                internal: #internal,
                bind: Some(#bind),
            };
        };
    })
}

/// The doc comment, on one line.
fn description(function: &ItemFn) -> String {
    let lines = function.attrs.iter().filter_map(|attribute| match &attribute.meta {
        Meta::NameValue(doc) if doc.path.is_ident("doc") => match &doc.value {
            Expr::Lit(ExprLit { lit: Lit::Str(line), .. }) => Some(line.value().trim().to_owned()),
            _ => None,
        },
        _ => None,
    });
    lines.collect::<Vec<_>>().join(" ")
}
